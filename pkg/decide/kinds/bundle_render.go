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
	base, payload, err := b.read(reader, content)
	if err != nil {
		return nil, err
	}
	return func(reader *manifest.Reader, inputs Inputs) (Rendering, error) {
		// An override replaces the objects that it patches, so a variant shares the others with the base.
		objects := slices.Clone(base)
		if inputs.Chart != nil {
			made, err := readChartOutput(reader, inputs.Chart)
			if err != nil {
				return Rendering{}, err
			}
			objects = append(objects, made...)
		}
		for _, override := range inputs.Overrides {
			if err := overrideObjects(reader, objects, override.TargetedOverride); err != nil {
				return Rendering{}, overrideProblem(override.Index, err)
			}
		}
		if err := expandObjects(inputs.Variables, objects); err != nil {
			return Rendering{}, err
		}
		markRestarts(objects, content.Restarts)
		packed, err := pack(b.ID(), payload, objects)
		return Rendering{Content: packed, Empty: len(objects) == 0}, err
	}, nil
}

// read returns all the objects of a revision, before any override.
func (b bundle) read(reader *manifest.Reader, content assignment.RevisionContent) (objects []manifest.Object, _ assignment.Bundle, _ error) {
	spec, streams, err := b.written(content)
	if err != nil {
		return nil, assignment.Bundle{}, err
	}
	for i, stream := range streams {
		read, err := readManifests(reader, stream)
		if err == nil && len(read) == 0 && i >= len(spec.Manifests) {
			err = problemf(ReasonInvalidManifest, "%s holds no manifests", stream.Origin)
		}
		if err != nil {
			return nil, assignment.Bundle{}, err
		}
		objects = append(objects, read...)
	}
	selected, mirror, err := b.selected(reader, spec, content.Sources)
	if objects = append(objects, selected...); err == nil && len(objects) > manifest.MaxObjects {
		err = problemf(ReasonInvalidManifest, "%d objects are over the limit of %d", len(objects), manifest.MaxObjects)
	}
	return objects, assignment.Bundle{BundleRules: spec.BundleRules, Mirror: mirror}, err
}

// written decodes a revision's spec, and returns the text of its manifests and manifestsFrom.
func (b bundle) written(content assignment.RevisionContent) (*v1alpha1.BundleContent, []manifest.Stream, error) {
	spec := &v1alpha1.BundleContent{}
	if err := decodeStrictly(content.Spec, spec); err != nil {
		return nil, nil, problemf(ReasonInvalidSpec, "the revision cannot be read: %v", err)
	}
	var parts []*unstructured.Unstructured
	for _, reference := range spec.ManifestsFrom {
		found := b.partSource(reference).Among(content.Sources)
		// An emptied part is taken for an accident, since it would delete all that it held.
		if len(found) == 0 || (found[0].Object["data"] == nil && found[0].Object["binaryData"] == nil) {
			return nil, nil, problemf(ReasonInvalidManifest, "%s %s holds no manifests", reference.Kind, reference.Name)
		}
		parts = append(parts, found[0])
	}
	streams, err := manifest.JoinParts(parts)
	if err != nil {
		return nil, nil, problemf(ReasonInvalidManifest, "%v", err)
	}
	return spec, slices.Concat(inlineStreams(spec.Manifests), streams, manifestStreams(content.Sources)), nil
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

// ObjectsOf returns the objects of a bundle's content before any override, each with where it is written. chart is as in Inputs.
// Other kinds have none.
func ObjectsOf(resource Resource, reader *manifest.Reader, content assignment.RevisionContent, chart []byte) (objects []manifest.Object, err error) {
	if b, isBundle := resource.(bundle); isBundle {
		objects, _, err = b.read(reader, content)
	}
	if err == nil && chart != nil {
		var made []manifest.Object
		made, err = readChartOutput(reader, chart)
		objects = append(objects, made...)
	}
	for i := range objects {
		objects[i].Unstructured = inNamespace(objects[i].Unstructured, resource.ID().Namespace)
	}
	return objects, err
}
