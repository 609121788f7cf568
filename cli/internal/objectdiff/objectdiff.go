// Package objectdiff says what a cluster does to get from one set of objects to another. It shows no confidential value.
package objectdiff

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
)

// Action is what happens to one object.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "update"
	// Replace creates an object whose name hashes its content, and deletes its predecessor.
	Replace Action = "replace"
	Delete  Action = "delete"
	// Keep leaves an object in place, and stops managing it.
	Keep Action = "keep"
)

// Change is what happens to one object.
type Change struct {
	Action         Action `json:"action"`
	assignment.Ref `json:",inline"`

	// Replaces names the predecessor.
	Replaces string `json:"replaces,omitempty"`
	Note     string `json:"note,omitempty"`
	// Diff is the hunks of a unified diff of the manifests in YAML.
	Diff string `json:"diff,omitempty"`
}

// Between returns the changes: first the objects that are created or updated, as after lists them, and then those that are
// removed. moved says that the cluster loses its share, in which case objects that may hold data are left in place.
func Between(before, after []*unstructured.Unstructured, moved bool) ([]Change, error) {
	old := map[assignment.Ref]*unstructured.Unstructured{}
	for _, object := range before {
		old[assignment.RefOf(object)] = object
	}
	earlier := make([]*unstructured.Unstructured, len(after))
	for i, object := range after {
		earlier[i] = old[assignment.RefOf(object)]
		delete(old, assignment.RefOf(object))
	}
	var changes []Change
	for i, object := range after {
		was := earlier[i]
		if was == nil {
			was = takePredecessor(old, before, object)
		} else if equality.Semantic.DeepEqual(was.Object, object.Object) {
			continue
		}
		change, err := write(was, object)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	for _, object := range before {
		if old[assignment.RefOf(object)] != nil {
			changes = append(changes, removal(object, moved))
		}
	}
	return changes, nil
}

var contentHash = regexp.MustCompile(`-[0-9a-f]{10}$`)

// stem returns the identity of an App's ConfigMap or Secret without the hash of its content, if it is one.
func stem(object *unstructured.Unstructured) (ref assignment.Ref, hashed bool) {
	ref = assignment.RefOf(object)
	isConfig := ref.Group == "" && (ref.Kind == "ConfigMap" || ref.Kind == "Secret")
	hashed = isConfig && object.GetLabels()[v1alpha1.LabelApp] != "" && contentHash.MatchString(ref.Name)
	ref.Name = contentHash.ReplaceAllString(ref.Name, "")
	return ref, hashed
}

// takePredecessor finds the object that a new hashed object replaces, and removes it from going. The change then shows as
// one edit, and not as a creation and a deletion.
func takePredecessor(
	going map[assignment.Ref]*unstructured.Unstructured, before []*unstructured.Unstructured, object *unstructured.Unstructured,
) *unstructured.Unstructured {
	wanted, hashed := stem(object)
	if !hashed {
		return nil
	}
	for _, candidate := range before {
		if ref, hashed := stem(candidate); hashed && ref == wanted && going[assignment.RefOf(candidate)] != nil {
			delete(going, assignment.RefOf(candidate))
			return candidate
		}
	}
	return nil
}

func write(before, after *unstructured.Unstructured) (Change, error) {
	change := Change{Action: Update, Ref: assignment.RefOf(after)}
	switch {
	case before == nil:
		change.Action = Create
	case before.GetName() != after.GetName():
		change.Action, change.Replaces = Replace, before.GetName()
	}
	var texts [2]string
	for i, object := range hide(before, after) {
		if object == nil {
			continue
		}
		document, err := yaml.Marshal(object.Object)
		if err != nil {
			return Change{}, fmt.Errorf("encode %s: %w", change.Ref, err)
		}
		texts[i] = string(document)
	}
	const headerLines = 2
	lines := strings.SplitAfterN(udiff.Unified("before", "after", texts[0], texts[1]), "\n", headerLines+1)
	change.Diff = lines[len(lines)-1]
	return change, nil
}

func removal(object *unstructured.Unstructured, moved bool) Change {
	change := Change{Action: Delete, Ref: assignment.RefOf(object)}
	if change.HoldsData() || change.IsNamespace() || catalog.Kept(object) || (moved && catalog.MayHoldData(object)) {
		change.Action, change.Note = Keep, "it stays, and is not managed any more"
	} else if templates, _, _ := unstructured.NestedSlice(object.Object, "spec", "volumeClaimTemplates"); len(templates) > 0 {
		change.Note = "its PersistentVolumeClaims stay"
	}
	return change
}
