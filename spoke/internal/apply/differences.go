package apply

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// differences names the fields in which current differs from wanted. With whole, wanted is a complete object from the API server.
// Without it, fields that wanted does not state do not count.
func differences(wanted, current *unstructured.Unstructured, whole bool) []string {
	stated := func(object *unstructured.Unstructured) map[string]any {
		fields := maps.Clone(object.Object)
		delete(fields, "status")
		metadata, _ := fields["metadata"].(map[string]any)
		fields["metadata"] = map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}
		return fields
	}
	var paths []string
	compare("", stated(wanted), stated(current), whole, &paths)
	return paths
}

func compare(path string, wanted, current any, whole bool, paths *[]string) {
	wantedFields, wantedIsMap := wanted.(map[string]any)
	currentFields, currentIsMap := current.(map[string]any)
	wantedItems, _ := wanted.([]any)
	currentItems, _ := current.([]any)
	switch {
	case wanted == nil && !whole:
	case wantedIsMap && (currentIsMap || (current == nil && (len(wantedFields) > 0 || !whole))):
		keys := slices.Collect(maps.Keys(wantedFields))
		if whole {
			keys = slices.AppendSeq(keys, maps.Keys(currentFields))
		}
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			compare(strings.TrimPrefix(path+"."+key, "."), wantedFields[key], currentFields[key], whole, paths)
		}
	case len(wantedItems) > 0 && len(wantedItems) == len(currentItems):
		for i := range wantedItems {
			compare(fmt.Sprintf("%s[%d]", path, i), wantedItems[i], currentItems[i], whole, paths)
		}
	case !reflect.DeepEqual(wanted, current):
		*paths = append(*paths, path)
	}
}
