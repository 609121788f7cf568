package kinds

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/gotype"
	"nave.dev/nave/pkg/manifest"
)

// overrideObjects patches all the objects that the override picks before it decodes one. Decoded content takes ten times the
// memory, so an override that makes too much is refused for a tenth of the price.
func overrideObjects(reader *manifest.Reader, objects []manifest.Object, override v1alpha1.TargetedOverride) error {
	if override.Merge == nil && override.JSONPatch == nil {
		return nil
	}
	target, err := assignment.NewTarget(override.Target)
	if err != nil {
		return fmt.Errorf("target: %w", err)
	}
	patched := make([][]byte, len(objects))
	for i, object := range objects {
		if !target.Picks(object.Unstructured) {
			continue
		}
		if patched[i], err = patchObject(reader, object.Unstructured, override.Override); err != nil {
			return blame(object.Unstructured, override.Override, err)
		}
	}
	picked := false
	for i, object := range objects {
		if patched[i] == nil {
			continue
		}
		changed := &unstructured.Unstructured{}
		if changed.UnmarshalJSON(patched[i]) != nil {
			return blame(object.Unstructured, override.Override, errors.New("the result is not an object"))
		}
		if err := checkChange(object.Unstructured, changed); err != nil {
			return fmt.Errorf("%s: %w", assignment.RefOf(object.Unstructured), err)
		}
		objects[i].Unstructured, patched[i], picked = changed, nil, true
	}
	if !picked {
		return errors.New("target matches no object")
	}
	return nil
}

// blame names the object that could not be patched. The errors of a merge can quote it, so those of a secret one are replaced.
func blame(object *unstructured.Unstructured, override v1alpha1.Override, err error) error {
	if assignment.Confidential(object) && override.Merge != nil && !errors.Is(err, manifest.ErrTooLarge) {
		err = errors.New("the merge does not fit it")
	}
	return fmt.Errorf("%s: %w", assignment.RefOf(object), err)
}

func patchObject(reader *manifest.Reader, object *unstructured.Unstructured, override v1alpha1.Override) ([]byte, error) {
	// A test would let a value be guessed from the status, and a copy could put it where messages quote it.
	reads := func(operation v1alpha1.PatchOperation) bool { return operation.Op == "test" || operation.From != "" }
	if assignment.Confidential(object) && slices.ContainsFunc(override.JSONPatch, reads) {
		return nil, errors.New("an override cannot read a Secret's content with test, copy or move")
	}
	document, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var schema strategicpatch.LookupPatchMeta
	typed, unknownKind := gotype.BuiltIn.New(object.GroupVersionKind())
	if unknownKind == nil {
		if schema, err = strategicpatch.NewPatchMetaFromStruct(typed); err != nil {
			return nil, err
		}
	}
	patched, err := patch(reader, document, override, schema)
	if err != nil {
		return nil, err
	}
	// A manifest for a newer Kubernetes may have fields that this build lacks, and those are not the override's fault.
	if unknownKind == nil && decodeSample(noCluster, document, typed.DeepCopyObject()) == nil {
		if err := decodeSample(noCluster, patched, typed); err != nil {
			if assignment.Confidential(object) {
				err = errors.New("the result is not valid")
			}
			return nil, err
		}
	}
	return patched, nil
}

// checkChange refuses what no override may do to an object.
func checkChange(object, changed *unstructured.Unstructured) error {
	switch {
	case assignment.RefOf(changed) != assignment.RefOf(object):
		return errors.New("an override cannot change a kind, a name or a namespace")
	case assignment.Confidential(object) && !assignment.Confidential(changed):
		return errors.New("an override cannot make secret content public")
	case isSecret(object) && (changed.Object["stringData"] != nil || !reflect.DeepEqual(changed.Object["data"], object.Object["data"])):
		return errors.New("an override cannot set a Secret's data, since everyone who reads the bundle would see it")
	}
	return nil
}
