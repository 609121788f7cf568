package fields

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// list is the managers of a list.
type list struct {
	*owners
	// byItem says that the items are managed one by one: by the fields in keys, or with no keys by their values.
	byItem bool
	keys   []string
}

func (o *owners) list() list {
	l := list{owners: o}
	for _, child := range o.children {
		l.byItem = child.element.FieldName == nil
		if child.element.Key == nil {
			continue
		}
		for _, key := range *child.element.Key {
			if !slices.Contains(l.keys, key.Name) {
				l.keys = append(l.keys, key.Name)
			}
		}
	}
	return l
}

// elementOf returns the name under which managers list an item that the API server has stored.
func (l list) elementOf(item any) fieldpath.PathElement {
	if len(l.keys) == 0 {
		return fieldpath.ValueElement(value.NewValueInterface(item))
	}
	var key value.FieldList
	for _, name := range l.keys {
		if content := fieldOf(item, name); content != nil {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(content)})
		}
	}
	key.Sort()
	return fieldpath.PathElement{Key: &key}
}

func (l list) item(item any) *owners {
	if !l.byItem {
		return l.owners
	}
	return l.child(l.elementOf(item))
}

// none is the index of an item that has no counterpart.
const none = -1

// pair finds the index in stored of each item of stated. Items that repeat a key are paired first with first, second with second.
// A list that is managed as a whole has no keys, so its items are paired by name, or else by index.
func (l list) pair(stated, stored []any) []int {
	pairs, taken := slices.Repeat([]int{none}, len(stated)), make([]bool, len(stored))
	if !l.byItem {
		nameless := func(item any) bool { return fieldOf(item, "name") == nil }
		if !slices.ContainsFunc(stated, nameless) && !slices.ContainsFunc(stored, nameless) {
			return list{owners: unowned, byItem: true, keys: []string{"name"}}.pair(stated, stored)
		}
		for i := range min(len(stated), len(stored)) {
			pairs[i] = i
		}
		return pairs
	}
	// A manifest may leave a key to its default. The items that state the most keys choose first.
	var groups [][]string
	for _, item := range stated {
		if keys := l.keysOf(item); !slices.ContainsFunc(groups, func(group []string) bool { return slices.Equal(group, keys) }) {
			groups = append(groups, keys)
		}
	}
	slices.SortStableFunc(groups, func(a, b []string) int { return len(b) - len(a) })
	for _, keys := range groups {
		by, waiting := list{keys: keys}, l.waiting(keys, stored, taken)
		for i, item := range stated {
			if name := by.elementOf(item).String(); slices.Equal(l.keysOf(item), keys) && len(waiting[name]) > 0 {
				pairs[i], waiting[name] = waiting[name][0], waiting[name][1:]
				taken[pairs[i]] = true
			}
		}
	}
	return pairs
}

// waiting returns, by some of their keys, the stored items that are not taken and whose other keys may be defaults.
func (l list) waiting(keys []string, stored []any, taken []bool) map[string][]int {
	by, waiting := list{keys: keys}, map[string][]int{}
	// Kubernetes' own kinds have just one default for a key. Any other value may be one if the item comes from a manifest.
	for _, certain := range []bool{true, false} {
		for j, item := range stored {
			if !taken[j] && l.defaultsToTCP(keys, item) == certain && (certain || l.item(item).here&(nave|installer) != 0) {
				name := by.elementOf(item).String()
				waiting[name] = append(waiting[name], j)
			}
		}
	}
	return waiting
}

// keysOf names the keys that an item has.
func (l list) keysOf(item any) []string {
	return slices.DeleteFunc(slices.Clone(l.keys), func(key string) bool { return fieldOf(item, key) == nil })
}

// defaultsToTCP reports whether an item has no key beyond the given ones, but for the protocol TCP.
func (l list) defaultsToTCP(keys []string, item any) bool {
	return !slices.ContainsFunc(l.keysOf(item), func(key string) bool { return !slices.Contains(keys, key) && fieldOf(item, key) != "TCP" })
}

// inverse turns the result of pair into the index in stated of each stored item.
func inverse(pairs []int, stored int) []int {
	inverted := slices.Repeat([]int{none}, stored)
	for i, j := range pairs {
		if j != none {
			inverted[j] = i
		}
	}
	return inverted
}

func fieldOf(object any, name string) any {
	fields, _ := object.(map[string]any)
	return fields[name]
}

func itemAt(items []any, index int) any {
	if index == none {
		return nil
	}
	return items[index]
}
