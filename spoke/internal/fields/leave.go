package fields

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"nave.dev/nave/pkg/assignment"
)

// leaver rewrites a manifest so that writing it changes nothing at a path.
type leaver struct {
	// sparing leaves out what an apply need not state, so that nave does not become a manager of other people's fields. nave has
	// to go on stating the fields that it manages, or the apply would remove them.
	sparing bool
	// copied says that the result holds stored values.
	copied bool
}

// leave returns a field's new value, and whether to state the field at all. Within an atomic value nothing can be left out.
func (l *leaver) leave(p place, path assignment.Path, inAtom bool) (content any, state bool) {
	if len(path) == 0 {
		return l.stored(p, inAtom)
	}
	if stated, isList := p.stated.([]any); isList {
		return l.leaveInList(p, stated, path, inAtom), true
	}
	stated, statesMap := p.stated.(map[string]any)
	if !statesMap && (p.stated != nil || !isMap(p.stored)) {
		return p.stated, p.stated != nil
	}
	stored, _ := p.stored.(map[string]any)
	result := map[string]any{}
	maps.Copy(result, stated)
	for name, rest := range fieldsAt(path, stated, stored) {
		if content, state := l.leave(p.field(name), rest, inAtom || p.owners.atomic()); state {
			result[name] = content
		} else {
			delete(result, name)
		}
	}
	return result, len(result) > 0 || (statesMap && len(stated) == 0) || (statesMap && stored != nil && (inAtom || p.owners.atomic()))
}

func (l *leaver) leaveInList(p place, stated []any, path assignment.Path, inAtom bool) []any {
	managed := p.owners.list()
	stored, _ := p.stored.([]any)
	result := make([]any, 0, len(stated))
	for i, j := range managed.pair(stated, stored) {
		item := stated[i]
		// An item that is new is created as the manifest has it.
		if j != none && picksItem(path[0], i, item) {
			// An item is never left out, since its place in the list matters.
			content, _ := l.leave(place{stated: item, stored: stored[j], owners: managed.item(stored[j])}, path[1:], inAtom || !managed.byItem || len(path) == 1)
			item = content
		}
		result = append(result, item)
	}
	return result
}

func (l *leaver) stored(p place, inAtom bool) (content any, state bool) {
	stored, isMap := p.stored.(map[string]any)
	switch {
	case p.stored == nil || (l.sparing && !inAtom && p.owners.within&applied == 0):
		return nil, false
	case l.sparing && !inAtom && isMap && !p.owners.atomic():
		result := map[string]any{}
		for name := range stored {
			if content, state := l.stored(p.field(name), false); state {
				result[name] = content
			}
		}
		return result, true
	}
	l.copied = true
	return p.stored, true
}

// fieldsAt returns the fields of some maps that a path begins with, each with the rest of the path. A name may span
// several steps, since those of labels and annotations hold dots.
func fieldsAt(path assignment.Path, among ...map[string]any) map[string]assignment.Path {
	found := map[string]assignment.Path{}
	for _, fields := range among {
		if path[0] == assignment.Every {
			for name := range fields {
				found[name] = path[1:]
			}
		}
		for n := range path {
			name := strings.Join(path[:n+1], ".")
			if _, present := fields[name]; present {
				found[name] = path[n+1:]
			}
		}
	}
	return found
}

func picksItem(step string, index int, item any) bool {
	return slices.Contains([]any{assignment.Every, strconv.Itoa(index), fieldOf(item, "name")}, any(step))
}
