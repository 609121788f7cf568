package fields

import "slices"

// Disturbed reports whether an object has had an edit that does not show in nave's managedFields: list items that nave manages
// have changed places, or an empty map or list has gone.
func Disturbed(before, after Snapshot) bool {
	return disturbed(place{stated: before.Object, stored: after.Object, owners: ownersOf(after, nil)})
}

// disturbed takes the earlier value in p.stated.
func disturbed(p place) bool {
	switch before := p.stated.(type) {
	case map[string]any:
		for name := range before {
			if name != "status" && !p.owners.atomic() && disturbed(p.field(name)) {
				return true
			}
		}
		return len(before) == 0 && p.stored == nil
	case []any:
		after, _ := p.stored.([]any)
		l := p.owners.list()
		places := slices.DeleteFunc(l.pair(before, after), func(j int) bool { return j == none || l.item(after[j]).here&nave == 0 })
		return (len(before) == 0 && after == nil) || !slices.IsSorted(places) || (l.byItem && slices.ContainsFunc(p.items(), disturbed))
	}
	return false
}
