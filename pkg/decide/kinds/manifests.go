package kinds

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/podspec"
)

// readInline reads the manifests of a spec.
func readInline(reader *manifest.Reader, manifests []v1alpha1.Manifest) ([]manifest.Object, error) {
	var objects []manifest.Object
	for _, stream := range inlineStreams(manifests) {
		read, err := readManifests(reader, stream)
		if err != nil {
			return nil, err
		}
		objects = append(objects, read...)
	}
	return objects, nil
}

func inlineStreams(manifests []v1alpha1.Manifest) (streams []manifest.Stream) {
	for i, inline := range manifests {
		streams = append(streams, manifest.Stream{Origin: fmt.Sprintf("manifests[%d]", i), Data: inline.Raw})
	}
	return streams
}

// readManifests reads one stream. Secrets may come out of a secret stream only, and all that does stays confidential.
func readManifests(reader *manifest.Reader, stream manifest.Stream) ([]manifest.Object, error) {
	objects, err := reader.Read(stream.Origin, bytes.NewReader(stream.Data))
	if err != nil {
		return nil, problemf(ReasonInvalidManifest, "%v", err)
	}
	for _, object := range objects {
		manifest.Clean(object.Unstructured)
		switch isSecret := isSecret(object.Unstructured); {
		case isSecret && !stream.Secret:
			return nil, problemf(ReasonInvalidManifest, "%s: %s has to be in a Secret on the hub, where fewer people can read it",
				object.Origin, assignment.RefOf(object.Unstructured))
		case !isSecret && stream.Secret:
			assignment.MarkConfidential(object.Unstructured)
		}
	}
	return objects, nil
}

func isSecret(object *unstructured.Unstructured) bool {
	return object.GetAPIVersion() == "v1" && object.GetKind() == podspec.Secret
}

// pack checks a resource's objects, and puts those of a namespaced one into its namespace.
func pack[Payload assignment.App | assignment.Bundle | assignment.Pool](id v1alpha1.ResourceID, payload Payload, objects []manifest.Object) (assignment.Content, error) {
	if err := manifest.Check(objects, id.Namespace); err != nil {
		return assignment.Content{}, problemf(ReasonInvalidManifest, "%v", err)
	}
	spec, err := json.Marshal(payload)
	if err != nil {
		return assignment.Content{}, fmt.Errorf("encode the payload: %w", err)
	}
	packed := assignment.Content{Spec: spec}
	for _, object := range objects {
		packed.Objects = append(packed.Objects, inNamespace(object.Unstructured, id.Namespace))
	}
	return packed, nil
}

// inNamespace leaves the object as it is, since other renderings share it.
func inNamespace(object *unstructured.Unstructured, namespace string) *unstructured.Unstructured {
	if namespace == "" {
		return object
	}
	moved := &unstructured.Unstructured{Object: maps.Clone(object.Object)}
	if metadata, has := object.Object["metadata"].(map[string]any); has {
		moved.Object["metadata"] = maps.Clone(metadata)
	}
	moved.SetNamespace(namespace)
	return moved
}
