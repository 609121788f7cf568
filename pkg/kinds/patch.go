package kinds

import (
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kjson "sigs.k8s.io/json"

	"nave.dev/nave/api/v1alpha1"
)

// maxCopyGrowth keeps a chain of JSON patch copies, which doubles at each step, from filling the hub's memory.
const maxCopyGrowth = 1 << 20

// patch applies an override to a JSON document. Lists merge by the keys that schema gives; with no schema, merge is a
// JSON merge patch.
func patch(document []byte, override v1alpha1.Override, schema strategicpatch.LookupPatchMeta) ([]byte, error) {
	switch {
	case override.Merge == nil:
		return applyOperations(document, override.JSONPatch)
	case schema == nil:
		return jsonpatch.MergePatch(document, override.Merge.Raw)
	default:
		return strategicMerge(document, override.Merge.Raw, schema)
	}
}

func strategicMerge(document, merge []byte, schema strategicpatch.LookupPatchMeta) (merged []byte, err error) {
	// The library panics on a merge key that is a list or a map, and one tenant's typo must not stop the hub.
	defer func() {
		if recover() != nil {
			err = errors.New("merge does not have the shape of what it patches")
		}
	}()
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(document, merge, schema)
}

func applyOperations(document []byte, operations []v1alpha1.PatchOperation) ([]byte, error) {
	options := jsonpatch.NewApplyOptions()
	options.SupportNegativeIndices = false
	limit := len(document) + 2*maxCopyGrowth
	for i, operation := range operations {
		fail := func(cause string) error {
			return fmt.Errorf("jsonPatch[%d]: %s %s: %s", i, operation.Op, operation.Path, cause)
		}
		encoded, err := json.Marshal([]v1alpha1.PatchOperation{operation})
		if err != nil {
			return nil, fail(err.Error())
		}
		step, err := jsonpatch.DecodePatch(encoded)
		if err != nil {
			return nil, fail("it needs a value")
		}
		// The library's own errors can quote the document, which may be secret.
		document, err = step.ApplyWithOptions(document, options)
		switch {
		case errors.Is(err, jsonpatch.ErrTestFailed):
			return nil, fail("the test failed")
		case err != nil:
			return nil, fail("the path does not exist")
		case len(document) > limit:
			return nil, fail("the result is too large")
		}
	}
	return document, nil
}

// decodeStrictly is how an override's misspelt field is found.
func decodeStrictly(document []byte, into any) error {
	unknown, err := kjson.UnmarshalStrict(document, into, kjson.DisallowUnknownFields)
	if err == nil && len(unknown) > 0 {
		return unknown[0]
	}
	return err
}

func overrideProblem(index int, err error) *Problem {
	return problemf(ReasonInvalidOverride, "overrides[%d]: %v", index, err)
}

func untargeted(overrides []v1alpha1.Override) (all []v1alpha1.TargetedOverride) {
	for _, override := range overrides {
		all = append(all, v1alpha1.TargetedOverride{Override: override})
	}
	return all
}

// fromShare stands in a revision for each count of replicas, since those are no content. It is a value rather than
// an absence so that a JSON patch can replace it.
const fromShare int32 = -1

// pinned returns a count if an override has put it in the place of the share's.
func pinned(count *int32) *int32 {
	if count == nil || *count == fromShare {
		return nil
	}
	return count
}
