package kinds

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/manifest"
	"nave.dev/nave/internal/parcel"
	"nave.dev/nave/internal/wire"
)

func (b bundle) Render(reader *manifest.Reader, content Content, overrides []int) (Rendering, error) {
	var spec v1alpha1.BundleContent
	if err := decodeStrictly(content.Spec, &spec); err != nil {
		return Rendering{}, problemf(ReasonInvalidSpec, "the revision cannot be read: %v", err)
	}
	objects, err := b.written(reader, &spec, content.Sources)
	if err != nil {
		return Rendering{}, err
	}
	selected, mirror, err := b.selected(reader, &spec, content.Sources)
	if err != nil {
		return Rendering{}, err
	}
	if objects = append(objects, selected...); len(objects) > manifest.MaxObjects {
		return Rendering{}, problemf(ReasonInvalidManifest, "%d objects are over the limit of %d", len(objects), manifest.MaxObjects)
	}
	for _, index := range overrides {
		if err := overrideObjects(reader, objects, content.Overrides[index]); err != nil {
			return Rendering{}, overrideProblem(index, err)
		}
	}
	packed, err := pack(b.ID(), wire.Bundle{BundleRules: spec.BundleRules, Mirror: mirror}, objects)
	return Rendering{Parcel: packed}, err
}

// written returns the objects of manifests and manifestsFrom.
func (b bundle) written(reader *manifest.Reader, spec *v1alpha1.BundleContent, sources []*unstructured.Unstructured) ([]manifest.Object, error) {
	objects, err := readInline(reader, spec.Manifests)
	if err != nil {
		return nil, err
	}
	var parts []*unstructured.Unstructured
	for _, reference := range spec.ManifestsFrom {
		found := b.partSource(reference).Among(sources)
		// An emptied part is taken for an accident, since it would delete all that it held.
		if len(found) == 0 || (found[0].Object["data"] == nil && found[0].Object["binaryData"] == nil) {
			return nil, problemf(ReasonInvalidManifest, "%s %s holds no manifests", reference.Kind, reference.Name)
		}
		parts = append(parts, found[0])
	}
	streams, err := manifest.JoinParts(parts)
	if err != nil {
		return nil, problemf(ReasonInvalidManifest, "%v", err)
	}
	for _, stream := range streams {
		read, err := readManifests(reader, stream)
		if err != nil {
			return nil, err
		}
		if len(read) == 0 {
			return nil, problemf(ReasonInvalidManifest, "%s holds no manifests", stream.Origin)
		}
		objects = append(objects, read...)
	}
	return objects, nil
}

// selected returns copies of the selected objects, and names those whose status is to be mirrored.
func (b bundle) selected(reader *manifest.Reader, spec *v1alpha1.BundleContent, sources []*unstructured.Unstructured) (objects []manifest.Object, mirror []wire.Ref, err error) {
	taken, mirrored := map[wire.Ref]bool{}, map[wire.Ref]bool{}
	for i, selection := range spec.Select {
		source, err := b.selectedSource(selection)
		if err != nil {
			return nil, nil, problemf(ReasonInvalidSpec, "select[%d]: %v", i, err)
		}
		for _, object := range source.Among(sources) {
			ref := wire.RefOf(object)
			if !taken[ref] {
				taken[ref] = true
				// What was decoded from JSON encodes again.
				document, _ := object.MarshalJSON()
				if err := reader.Hold(manifest.SizeOf(document)); err != nil {
					return nil, nil, err
				}
				objects = append(objects, manifest.Object{Unstructured: object.DeepCopy(), Origin: fmt.Sprintf("select[%d]", i)})
			}
			if selection.MirrorStatus && !mirrored[ref] {
				mirrored[ref] = true
				mirror = append(mirror, ref)
			}
		}
	}
	return objects, mirror, nil
}

func overrideObjects(reader *manifest.Reader, objects []manifest.Object, override v1alpha1.TargetedOverride) error {
	target, err := wire.NewTarget(override.Target)
	if err != nil {
		return fmt.Errorf("target: %w", err)
	}
	picked := false
	for i, object := range objects {
		if !target.Picks(object.Unstructured) {
			continue
		}
		picked = true
		if objects[i].Unstructured, err = overrideObject(reader, object.Unstructured, override.Override); err != nil {
			return fmt.Errorf("%s: %w", wire.RefOf(object.Unstructured), err)
		}
	}
	if !picked {
		return errors.New("target matches no object")
	}
	return nil
}

func overrideObject(reader *manifest.Reader, object *unstructured.Unstructured, override v1alpha1.Override) (*unstructured.Unstructured, error) {
	// A test would let a value be guessed from the status, and a copy could put it where messages quote it.
	reads := func(operation v1alpha1.PatchOperation) bool { return operation.Op == "test" || operation.From != "" }
	if parcel.Confidential(object) && slices.ContainsFunc(override.JSONPatch, reads) {
		return nil, errors.New("an override cannot read a Secret's content with test, copy or move")
	}
	changed, err := patchObject(reader, object, override)
	switch confidential := parcel.Confidential(object); {
	case err != nil && confidential && override.Merge != nil && !errors.Is(err, manifest.ErrTooLarge):
		return nil, errors.New("the merge does not fit it")
	case err != nil:
		return nil, err
	case wire.RefOf(changed) != wire.RefOf(object):
		return nil, errors.New("an override cannot change a kind, a name or a namespace")
	case confidential && !parcel.Confidential(changed):
		return nil, errors.New("an override cannot make secret content public")
	case isSecret(object) && (changed.Object["stringData"] != nil || !reflect.DeepEqual(changed.Object["data"], object.Object["data"])):
		return nil, errors.New("an override cannot set a Secret's data, since everyone who reads the bundle would see it")
	}
	return changed, nil
}

func patchObject(reader *manifest.Reader, object *unstructured.Unstructured, override v1alpha1.Override) (*unstructured.Unstructured, error) {
	document, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var schema strategicpatch.LookupPatchMeta
	typed, unknownKind := scheme.Scheme.New(object.GroupVersionKind())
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
	if unknownKind == nil && decodeStrictly(document, typed.DeepCopyObject()) == nil {
		if err := decodeStrictly(patched, typed); err != nil {
			if parcel.Confidential(object) {
				err = errors.New("the result is not valid")
			}
			return nil, err
		}
	}
	changed := &unstructured.Unstructured{}
	if changed.UnmarshalJSON(patched) != nil {
		return nil, errors.New("the result is not an object")
	}
	return changed, nil
}
