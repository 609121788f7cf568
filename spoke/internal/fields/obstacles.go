package fields

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"nave.dev/nave/pkg/assignment"
)

// Obstacles returns what others have put beside a field that the API server refuses in the whole object, the likeliest
// cause first. The manifest's branch of a one-of cannot go in beside another, nor its port beside one of the same name.
func (p Plan) Obstacles(refused assignment.Path) []assignment.Path {
	at := place{stated: p.root.stated, stored: p.merged, owners: p.root.owners}
	var named, edited, rest []assignment.Path
	for depth := 0; depth <= len(refused) && at.stated != nil; depth++ {
		// Anything further off has a purpose of its own, as a sidecar does.
		_, isList := at.stored.([]any)
		near := depth >= len(refused)-1 || (isList && depth == len(refused)-2)
		next := place{}
		for _, child := range at.children() {
			onPath := depth < len(refused) && child.step == refused[depth]
			if onPath {
				next = child.place
			}
			if !near || child.stated != nil || child.owners.within&controller != 0 || depth == 0 || refused[0] == "metadata" || at.owners.holdsText() {
				continue
			}
			switch path := append(slices.Clone(refused[:depth]), child.step); {
			case onPath:
				named = append(named, path)
			case child.owners.within&editors != 0:
				edited = append(edited, path)
			default:
				rest = append(rest, path)
			}
		}
		at = next
	}
	return slices.Concat(named, edited, rest)
}

type child struct {
	step string
	place
}

// children returns the stored fields of a map, or the stored items of a list.
func (p place) children() (children []child) {
	switch stored := p.stored.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(stored)) {
			children = append(children, child{name, p.field(name)})
		}
	case []any:
		stated, _ := p.stated.([]any)
		managed := p.owners.list()
		for j, i := range inverse(managed.pair(stated, stored), len(stored)) {
			children = append(children, child{strconv.Itoa(j), place{stated: itemAt(stated, i), stored: stored[j], owners: managed.item(stored[j])}})
		}
	}
	return children
}

// Without returns the plan with one of its Obstacles taken out of the whole object.
func (p Plan) Without(obstacle assignment.Path) Plan {
	p.merged, _ = without(p.merged, obstacle).(map[string]any)
	p.NeedsWhole, p.Cleared = true, append(slices.Clip(p.Cleared), strings.Join(obstacle, "."))
	return p
}

func without(content any, path assignment.Path) any {
	switch content := content.(type) {
	case map[string]any:
		content = maps.Clone(content)
		if len(path) == 1 {
			delete(content, path[0])
		} else {
			content[path[0]] = without(content[path[0]], path[1:])
		}
		return content
	case []any:
		// Obstacles has made it of an index.
		index, _ := strconv.Atoi(path[0])
		content = slices.Clone(content)
		if len(path) == 1 {
			return slices.Delete(content, index, index+1)
		}
		content[index] = without(content[index], path[1:])
		return content
	}
	return content
}
