package fields

import (
	"maps"
	"reflect"
	"slices"
)

// An edit of a list item's key, or a switch to another branch of a one-of, looks like one field removed and another added. An
// apply would put the first back and leave the second. The functions here tell such a substitute from a field that a controller
// has added: a substitute has appeared where one of nave's fields has gone, and resembles that field.

// maxComparisons bounds the search in one list or map. No edit by hand comes near it.
const maxComparisons = 100_000

// substitutedItems returns the indexes in stored of the items that stand in for one of nave's.
func (m *merger) substitutedItems(l list, stated, stored, intact []any) (substitutes []int) {
	if len(l.keys) == 0 {
		return nil
	}
	known, before := m.Intact != nil, stated
	if known {
		before = intact
	}
	survivors := l.pair(before, stored)
	older := inverse(survivors, len(stored))
	var candidates []int
	for j, item := range stored {
		if managers := l.item(item).here; older[j] == none && managers&editors != 0 && managers&(nave|controller) == 0 {
			candidates = append(candidates, j)
		}
	}
	if len(before)*len(candidates) > maxComparisons {
		return nil
	}
	for i, gone := range before {
		if survivors[i] != none || (known && l.item(gone).here&formerly == 0) {
			continue
		}
		best, bestScore := none, 0
		for n, j := range candidates {
			// Of the items that repeat a key, any may be the one that is gone.
			samePlace := j < len(before) && l.elementOf(before[j]).Equals(l.elementOf(gone))
			if score := m.likeness(l, gone, stored[j], samePlace); score > bestScore {
				best, bestScore = n, score
			}
		}
		if best != none {
			substitutes = append(substitutes, candidates[best])
			candidates = slices.Delete(candidates, best, best+1)
		}
	}
	return substitutes
}

// likeness scores an item as the substitute of one that is gone. Zero means that it is no substitute.
func (m *merger) likeness(l list, gone, item any, samePlace bool) int {
	fields, _ := gone.(map[string]any)
	compared, equal := 0, 0
	for name, content := range fields {
		if slices.Contains(l.keys, name) {
			continue
		}
		compared++
		if reflect.DeepEqual(content, fieldOf(item, name)) {
			equal++
		}
	}
	alike, byHand := 2*equal >= compared && (compared > 0 || samePlace), l.item(item).here&hand != 0
	var likely bool
	switch {
	case m.Intact != nil:
		likely = alike || samePlace
	case m.Revised:
		// The item that is missing may simply be new in the manifest.
		likely = alike && byHand
	default:
		likely = alike || (samePlace && byHand)
	}
	if !likely {
		return 0
	}
	if samePlace {
		return 2*equal + 2
	}
	return 2*equal + 1
}

// substitutedFields names the fields of a map that stand in for one of nave's.
func (m *merger) substitutedFields(p place) (substitutes []string) {
	stored, _ := p.stored.(map[string]any)
	before, known := p.intact.(map[string]any)
	if m.Intact == nil && !m.Revised {
		before, _ = p.stated.(map[string]any)
	}
	var gone, added []string
	for name, content := range before {
		// A program that writes through its Go types drops empty values without meaning to.
		if stored[name] == nil && !empty(content) && (!known || p.owners.field(name).within&formerly != 0) {
			gone = append(gone, name)
		}
	}
	if len(gone) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		managers := p.owners.field(name).within
		if before[name] == nil && fieldOf(p.stated, name) == nil && managers&editors != 0 && managers&(nave|controller) == 0 {
			added = append(added, name)
		}
	}
	if len(gone)*len(added) > maxComparisons {
		return nil
	}
	for _, name := range added {
		byHand := p.owners.field(name).within&hand != 0
		renamed := slices.ContainsFunc(gone, func(old string) bool { return reflect.DeepEqual(before[old], stored[name]) })
		switched := len(gone) == 1 && len(added) == 1 && !p.owners.holdsText() && (byHand || (isMap(before[gone[0]]) && isMap(stored[name])))
		if (renamed && (known || byHand)) || (switched && known) {
			substitutes = append(substitutes, name)
		}
	}
	return substitutes
}

func isMap(content any) bool {
	_, is := content.(map[string]any)
	return is
}

func empty(content any) bool {
	items, isList := content.([]any)
	return content == nil || reflect.ValueOf(content).IsZero() || (isList && len(items) == 0)
}
