package kinds

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/internal/manifest"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/podspec"
	"nave.dev/nave/internal/wire"
)

// hashDigits is the length of the hashes in names and of a unit's content.
const hashDigits = 10

// follower makes the hub's ConfigMaps and Secrets follow the pods of one resource to one cluster.
type follower struct {
	// prefix starts the names of the copies, and labels go on them.
	prefix    string
	labels    map[string]string
	namespace string
	sources   []*unstructured.Unstructured
	// shared holds the copies, and the resource's own manifests, which stand in for the hub's objects of their name.
	shared []manifest.Object
}

// follow points a pod at content-hashed copies, so that a change to one replaces exactly the pods that use it. It
// returns what the pod needs and the spoke has to have itself.
func (f *follower) follow(spec *corev1.PodSpec) (expects []wire.Ref, err error) {
	for _, reference := range podspec.References(spec) {
		ref := wire.Ref{Kind: reference.Kind, Namespace: f.namespace, Name: *reference.Name}
		originals := coreSource(ref.Kind, ref.Namespace, ref.Name).Among(f.sources)
		switch {
		case f.has(ref):
		case len(originals) > 0:
			if *reference.Name, err = f.copyOf(originals[0]); err != nil {
				return nil, err
			}
		case !reference.Optional && !slices.Contains(expects, ref):
			expects = append(expects, ref)
		}
	}
	return expects, nil
}

func (f *follower) copyOf(original *unstructured.Unstructured) (name string, err error) {
	encoded, err := json.Marshal(original)
	if err != nil {
		return "", fmt.Errorf("encode %s: %w", wire.RefOf(original), err)
	}
	copied := original.DeepCopy()
	copied.SetName(names.Fit(f.prefix+"-"+original.GetName(), "-"+names.Hash(hashDigits, []byte(f.prefix), encoded)))
	copied.SetLabels(f.labels)
	if !f.has(wire.RefOf(copied)) {
		f.shared = append(f.shared, manifest.Object{Unstructured: copied, Origin: "the hub's " + wire.RefOf(original).String()})
	}
	return copied.GetName(), nil
}

func (f *follower) has(ref wire.Ref) bool {
	return slices.ContainsFunc(f.shared, func(object manifest.Object) bool {
		other := wire.RefOf(object.Unstructured)
		return other.Group == ref.Group && other.Kind == ref.Kind && other.Name == ref.Name
	})
}

// withFollowed adds to sources the ConfigMaps and Secrets that a pod names.
func withFollowed(sources []Source, namespace string, spec *corev1.PodSpec) []Source {
	for _, reference := range podspec.References(spec) {
		if !slices.ContainsFunc(sources, func(s Source) bool { return s.Kind.Kind == reference.Kind && s.Name == *reference.Name }) {
			sources = append(sources, followedSource(reference.Kind, namespace, *reference.Name))
		}
	}
	return sources
}

func followedSource(kind, namespace, name string) Source {
	source := coreSource(kind, namespace, name)
	source.Optional, source.DataOnly = true, true
	return source
}
