package kinds

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
)

func (b bundle) Parse(reader *manifest.Reader, content assignment.RevisionContent) (Template, error) {
	var spec v1alpha1.BundleContent
	if err := decodeStrictly(content.Spec, &spec); err != nil {
		return nil, problemf(ReasonInvalidSpec, "the revision cannot be read: %v", err)
	}
	base, err := b.written(reader, &spec, content.Sources)
	if err != nil {
		return nil, err
	}
	selected, mirror, err := b.selected(reader, &spec, content.Sources)
	if err != nil {
		return nil, err
	}
	base = append(base, selected...)
	if len(base) > manifest.MaxObjects {
		return nil, problemf(ReasonInvalidManifest, "%d objects are over the limit of %d", len(base), manifest.MaxObjects)
	}
	return func(reader *manifest.Reader, inputs Inputs) (Rendering, error) {
		// An override replaces the objects that it patches, so a variant shares the others with the base.
		objects := slices.Clone(base)
		for _, override := range inputs.Overrides {
			if err := overrideObjects(reader, objects, override.TargetedOverride); err != nil {
				return Rendering{}, overrideProblem(override.Index, err)
			}
		}
		packed, err := pack(b.ID(), assignment.Bundle{BundleRules: spec.BundleRules, Mirror: mirror}, objects)
		return Rendering{Content: packed, Empty: len(objects) == 0}, err
	}, nil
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

// selected returns the selected objects, and names those whose status is to be mirrored.
func (b bundle) selected(reader *manifest.Reader, spec *v1alpha1.BundleContent, sources []*unstructured.Unstructured) (objects []manifest.Object, mirror []assignment.Ref, err error) {
	taken, mirrored := map[assignment.Ref]bool{}, map[assignment.Ref]bool{}
	for i, selection := range spec.Select {
		source, err := b.selectedSource(selection)
		if err != nil {
			return nil, nil, problemf(ReasonInvalidSpec, "select[%d]: %v", i, err)
		}
		for _, object := range source.Among(sources) {
			ref := assignment.RefOf(object)
			if !taken[ref] {
				taken[ref] = true
				// What was decoded from JSON encodes again.
				document, _ := object.MarshalJSON()
				if err := reader.Hold(manifest.SizeOf(document)); err != nil {
					return nil, nil, err
				}
				objects = append(objects, manifest.Object{Unstructured: object, Origin: fmt.Sprintf("select[%d]", i)})
			}
			if selection.MirrorStatus && !mirrored[ref] {
				mirrored[ref] = true
				mirror = append(mirror, ref)
			}
		}
	}
	return objects, mirror, nil
}
