package fields

import (
	"slices"
)

// merger lays a manifest over a stored object. Its results share values with both, and change neither.
type merger struct {
	*Change
	// removable has the managers whose fields are removed when the manifest does not state them.
	removable role
	// beyondApply says that a server-side apply would come to another result.
	beyondApply bool
}

// place is one field: its value in the manifest, in the stored object, and in that object when it was last intact.
type place struct {
	stated, stored, intact any
	owners                 *owners
}

func (p place) field(name string) place {
	return place{fieldOf(p.stated, name), fieldOf(p.stored, name), fieldOf(p.intact, name), p.owners.field(name)}
}

func (m *merger) merge(p place) any {
	switch stated := p.stated.(type) {
	case map[string]any:
		stored, isMap := p.stored.(map[string]any)
		// An empty map that nave has applied looks atomic too, whatever webhooks have put into it.
		if isMap && (!p.owners.atomic() || (len(stated) == 0 && !m.Revised && p.owners.here&nave != 0)) {
			m.noteEmptied(len(stated), p)
			return m.mergeMap(p, stated, stored)
		}
	case []any:
		if stored, isList := p.stored.([]any); isList && p.owners.list().byItem {
			m.noteEmptied(len(stated), p)
			return m.mergeList(p, stated, stored)
		}
	}
	return p.stated
}

// An apply that takes the last field out of a map or a list leaves null in its place.
func (m *merger) noteEmptied(stated int, p place) {
	for _, child := range p.owners.children {
		m.beyondApply = m.beyondApply || (stated == 0 && child.within&applied != 0)
	}
}

func (m *merger) mergeMap(p place, stated, stored map[string]any) map[string]any {
	merged := make(map[string]any, len(stored))
	for name := range stated {
		merged[name] = m.merge(p.field(name))
	}
	for name := range stored {
		if _, isStated := stated[name]; isStated {
			continue
		}
		if rest, stays := m.unstated(p.field(name), false); stays {
			merged[name] = rest
		}
	}
	for _, name := range slices.Concat(m.substitutedFields(p), m.outdated(p, merged)) {
		if _, stays := merged[name]; stays {
			delete(merged, name)
			m.beyondApply = true
		}
	}
	return merged
}

// mergeList returns the manifest's items, sorted as in the manifest. Any other item that stays comes after the same item as
// before.
func (m *merger) mergeList(p place, stated, stored []any) []any {
	l := p.owners.list()
	intact, _ := p.intact.([]any)
	pairs, earlier := l.pair(stated, stored), l.pair(stored, intact)
	at := func(j int) place {
		return place{stored: stored[j], intact: itemAt(intact, earlier[j]), owners: l.item(stored[j])}
	}
	substitutes := m.substitutedItems(l, stated, stored, intact)
	m.beyondApply = m.beyondApply || len(substitutes) > 0

	following, leader := map[int][]any{}, none
	for j, i := range inverse(pairs, len(stored)) {
		switch {
		case i != none:
			leader = i
		case slices.Contains(substitutes, j):
			leader = min(leader+1, len(stated)-1)
		default:
			if rest, stays := m.unstated(at(j), true); stays {
				following[leader] = append(following[leader], rest)
			}
		}
	}
	merged := append([]any{}, following[none]...)
	for i, item := range stated {
		if pairs[i] != none && !slices.Contains(substitutes, pairs[i]) {
			counterpart := at(pairs[i])
			counterpart.stated = item
			item = m.merge(counterpart)
		}
		merged = append(append(merged, item), following[i]...)
	}
	return merged
}

// unstated returns what stays of a field or an item that the manifest does not state. As in an apply, a default is removed
// together with the last of nave's fields beside it.
func (m *merger) unstated(p place, isItem bool) (rest any, stays bool) {
	o := p.owners
	items, isList := p.stored.([]any)
	switch {
	case isList && len(items) == 0 && m.Revised && (o.within&others == 0 || o.within&(formerly|controller) == formerly):
		// An apply manages a list by its items, and so never an empty one.
		m.beyondApply = true
		return nil, false
	case o.within&m.removable == 0:
		return p.stored, true
	case isItem && o.here&m.removable != 0 && !m.theirs(o.here):
		m.beyondApply = m.beyondApply || o.here&^formerly != applied
		return nil, false
	case m.holdsAdditions(p):
		m.beyondApply = true
	case !o.some(m.theirs):
		m.beyondApply = m.beyondApply || o.within&^formerly != applied
		return nil, false
	case o.atomic():
		return p.stored, true
	}
	switch stored := p.stored.(type) {
	case map[string]any:
		rest := m.mergeMap(p, nil, stored)
		return rest, len(rest) > 0 || m.theirs(o.here)
	case []any:
		rest := m.mergeList(p, nil, stored)
		return rest, len(rest) > 0 || m.theirs(o.here)
	}
	return p.stored, true
}

// holdsAdditions reports whether a list has an item, or a map of labels or the like a key, that a webhook or an installer has
// put there. Neither is ever a default.
func (m *merger) holdsAdditions(p place) bool {
	if p.owners.atomic() || (!p.owners.holdsText() && !p.owners.list().byItem) {
		return false
	}
	return slices.ContainsFunc(p.children(), func(c child) bool { return c.owners.within&^remnant == 0 })
}

// theirs reports whether a field's managers keep nave from removing it. kubectl and Helm do not, where they share it with nave.
func (m *merger) theirs(managers role) bool {
	switch {
	case managers&controller != 0:
		return true
	case managers&updater != 0:
		// If the field was nave's a moment ago, the updater has edited it, not added it.
		return managers&m.removable&formerly == 0 || managers&nave != 0
	}
	return managers&^(formerly|remnant) != 0 && managers&m.removable == 0
}
