package kinds

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	kjson "sigs.k8s.io/json"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/quantity"
	"nave.dev/nave/pkg/variables"
)

const (
	// maxCopyGrowth keeps a chain of JSON patch copies, which doubles at each step, from filling the hub's memory.
	maxCopyGrowth = 1 << 20
	// maxDocument bounds what overrides make of one object, or of an App's spec. Patching takes many times a document's size in
	// memory, and no API server stores an object of even half this size.
	maxDocument = 8 << 20
)

// patch applies an override to a JSON document, and has the reader count the growth before anything decodes it. Lists merge
// by the keys that schema gives; with no schema, merge is a JSON merge patch.
func patch(reader *manifest.Reader, document []byte, override v1alpha1.Override, schema strategicpatch.LookupPatchMeta) ([]byte, error) {
	patched, err := applyOverride(reader, document, override, schema)
	if err != nil {
		return nil, err
	}
	if len(patched) > max(len(document), maxDocument) {
		return nil, fmt.Errorf("%w: it would grow to over %d MiB", manifest.ErrTooLarge, maxDocument>>20)
	}
	return patched, reader.Grow(manifest.SizeOf(document), manifest.SizeOf(patched))
}

func applyOverride(reader *manifest.Reader, document []byte, override v1alpha1.Override, schema strategicpatch.LookupPatchMeta) ([]byte, error) {
	if override.Merge == nil {
		return applyOperations(reader, document, override.JSONPatch)
	}
	if err := cmp.Or(reader.Work(document), reader.Work(override.Merge.Raw)); err != nil {
		return nil, err
	}
	if schema == nil {
		return jsonpatch.MergePatch(document, override.Merge.Raw)
	}
	return strategicMerge(document, override.Merge.Raw, schema)
}

// tryOverrides shows what the overrides can lead to without knowing the fleet, which a revision must not depend on: each
// override by itself, and each on top of those before it. try patches a document and looks at the result, which is not kept.
// An override that fails is passed over here, and is reported when a cluster needs it; one that is too large is refused.
func tryOverrides(reader *manifest.Reader, content assignment.RevisionContent, try func(document []byte, override int) ([]byte, error)) error {
	base := []byte(content.Spec)
	if len(content.Overrides) == 0 {
		return nil
	}
	if err := reader.Hold(manifest.SizeOf(base)); err != nil {
		return err
	}
	stacked := base
	for index := range content.Overrides {
		_, errAlone := reader.Aside(func() ([]byte, error) { return try(base, index) })
		onTop, errOnTop := reader.Aside(func() ([]byte, error) { return try(stacked, index) })
		if errOnTop == nil {
			errOnTop = reader.Grow(manifest.SizeOf(stacked), manifest.SizeOf(onTop))
			stacked = onTop
		}
		if err := errors.Join(errAlone, errOnTop); errors.Is(err, manifest.ErrTooLarge) || reader.Outgrown() {
			return overrideProblem(index, cmp.Or(errOnTop, errAlone))
		}
	}
	return nil
}

// typedTemplate parses the content of a kind whose overrides patch its typed spec. render gets a spec that it may change.
func typedTemplate[Spec interface{ DeepCopy() Spec }](
	reader *manifest.Reader, content assignment.RevisionContent,
	decode func(document []byte) (Spec, error),
	override func(reader *manifest.Reader, expander variables.Expander, document []byte, before Spec, override v1alpha1.Override) ([]byte, Spec, error),
	render func(reader *manifest.Reader, spec Spec, sources []*unstructured.Unstructured, inputs Inputs) (Rendering, error),
) (Template, error) {
	if err := reader.Hold(manifest.SizeOf(content.Spec)); err != nil {
		return nil, err
	}
	base, err := decode(content.Spec)
	if err != nil {
		return nil, problemf(ReasonInvalidSpec, "%v", err)
	}
	return func(reader *manifest.Reader, inputs Inputs) (_ Rendering, err error) {
		document, spec := []byte(content.Spec), base.DeepCopy()
		for _, next := range inputs.Overrides {
			if document, spec, err = override(reader, inputs.Variables, document, spec, next.Override); err != nil {
				return Rendering{}, overrideProblem(next.Index, err)
			}
		}
		if variables.In(string(document)) {
			if document, err = expandSpec(inputs.Variables, document, reflect.TypeFor[Spec]().Elem()); err != nil {
				return Rendering{}, variableProblem(err)
			}
			if spec, err = decode(document); err != nil {
				return Rendering{}, problemf(ReasonInvalidVariable, "with its variables replaced, %v", err)
			}
		}
		return render(reader, spec, content.Sources, inputs)
	}, nil
}

func strategicMerge(document, merge []byte, schema strategicpatch.LookupPatchMeta) (merged []byte, err error) {
	// The library panics on a merge key that is a list or a map, and one tenant's typo must not stop the hub.
	defer func() {
		if recover() != nil {
			err = errors.New("merge does not have the shape of what it patches")
		}
	}()
	var original, changes map[string]any
	// The decoder's errors can quote the document, which may be secret.
	if kjson.UnmarshalCaseSensitivePreserveInts(document, &original) != nil || kjson.UnmarshalCaseSensitivePreserveInts(merge, &changes) != nil {
		return nil, errors.New("merge has to be a map")
	}
	editEnv(original, markShadowed)
	result, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(original, changes, schema)
	if err != nil {
		return nil, err
	}
	editEnv(map[string]any(result), unmarkShadowed)
	return json.Marshal(result)
}

func applyOperations(reader *manifest.Reader, document []byte, operations []v1alpha1.PatchOperation) ([]byte, error) {
	options := jsonpatch.NewApplyOptions()
	options.SupportNegativeIndices = false
	limit := len(document) + 2*maxCopyGrowth
	for i, operation := range operations {
		fail := func(cause string) error {
			return fmt.Errorf("jsonPatch[%d]: %s %s: %s", i, operation.Op, operation.Path, cause)
		}
		if err := reader.Work(document); err != nil {
			return nil, err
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
	if err := quantity.CheckJSON(document); err != nil {
		return err
	}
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
