package manifest

// child returns the map at a path, itself and not a copy, or nil.
func child(parent map[string]any, path ...string) map[string]any {
	for _, key := range path {
		parent, _ = parent[key].(map[string]any)
	}
	return parent
}

// children returns the maps in a list, themselves and not copies.
func children(parent map[string]any, key string) []map[string]any {
	list, _ := parent[key].([]any)
	var found []map[string]any
	for _, element := range list {
		if entries, isMap := element.(map[string]any); isMap {
			found = append(found, entries)
		}
	}
	return found
}

// textAt returns the string under a key, or "".
func textAt(parent map[string]any, key string) string {
	text, _ := parent[key].(string)
	return text
}
