package kinds

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/variables"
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
	// variables is nil for a kind that has none.
	variables *variables.Expander
	// shared holds the copies, and the resource's own manifests, which stand in for the hub's objects of their name.
	shared   []manifest.Object
	resolved map[assignment.Ref]string
}

// follow points a pod at content-hashed copies, so that a change to one replaces exactly the pods that use it. It
// returns what the pod needs and the spoke has to have itself.
func (f *follower) follow(spec *corev1.PodSpec) (expects []assignment.Ref, err error) {
	expected := map[assignment.Ref]bool{}
	for _, reference := range podspec.References(spec) {
		ref := assignment.Ref{Kind: reference.Kind, Namespace: f.namespace, Name: *reference.Name}
		name, err := f.resolve(ref)
		switch {
		case err != nil:
			return nil, err
		case name != "":
			*reference.Name = name
		case !reference.Optional && !expected[ref]:
			expected[ref], expects = true, append(expects, ref)
		}
	}
	return expects, nil
}

// resolve returns the name of the object that a pod gets for a reference, or nothing if the resource does not bring one.
// It works that out once, since thousands of references may name one large object.
func (f *follower) resolve(ref assignment.Ref) (name string, err error) {
	if name, known := f.resolved[ref]; known {
		return name, nil
	}
	if f.has(ref) {
		name = ref.Name
	} else if originals := coreSource(ref.Kind, ref.Namespace, ref.Name).Among(f.sources); len(originals) > 0 {
		if name, err = f.copyOf(originals[0]); err != nil {
			return "", err
		}
	}
	if f.resolved == nil {
		f.resolved = map[assignment.Ref]string{}
	}
	f.resolved[ref] = name
	return name, nil
}

func (f *follower) copyOf(original *unstructured.Unstructured) (name string, err error) {
	if f.variables != nil {
		expanded := []manifest.Object{{Unstructured: original}}
		if err := expandObjects(*f.variables, expanded); err != nil {
			return "", err
		}
		original = expanded[0].Unstructured
	}
	if name, err = CopyName(f.prefix, original); err != nil {
		return "", err
	}
	copied := original.DeepCopy()
	copied.SetName(name)
	copied.SetLabels(f.labels)
	if !f.has(assignment.RefOf(copied)) {
		f.shared = append(f.shared, manifest.Object{Unstructured: copied, Origin: "the hub's " + assignment.RefOf(original).String()})
	}
	return name, nil
}

func (f *follower) has(ref assignment.Ref) bool {
	return slices.ContainsFunc(f.shared, func(object manifest.Object) bool {
		other := assignment.RefOf(object.Unstructured)
		return other.Group == ref.Group && other.Kind == ref.Kind && other.Name == ref.Name
	})
}

// CopyName returns what the spokes call their copy of the snapshot of a ConfigMap or Secret. For an App, prefix is its name.
func CopyName(prefix string, snapshot *unstructured.Unstructured) (string, error) {
	encoded, err := json.Marshal(snapshot)
	if err != nil {
		return "", fmt.Errorf("encode %s: %w", assignment.RefOf(snapshot), err)
	}
	return copyName(prefix, snapshot.GetName(), names.Hash(hashDigits, []byte(prefix), encoded)), nil
}

// IsCopyOf reports whether a name is one that CopyName gives to an object, with any content.
func IsCopyOf(name, prefix, original string) bool {
	return len(name) > hashDigits && name == copyName(prefix, original, name[len(name)-hashDigits:])
}

func copyName(prefix, original, hash string) string {
	return names.Fit(prefix+"-"+original, "-"+hash)
}

// followed collects the ConfigMaps and Secrets that pods name, each once.
type followed struct {
	namespace string
	list      []Source
	listed    map[assignment.Ref]bool
}

func (f *followed) follow(spec *corev1.PodSpec) {
	for _, reference := range podspec.References(spec) {
		f.add(followedSource(reference.Kind, f.namespace, *reference.Name))
	}
}

// add stops just past the number of sources that the hub reads for one resource, which it then refuses.
func (f *followed) add(source Source) {
	ref := assignment.Ref{Kind: source.Kind.Kind, Name: source.Name}
	if f.listed[ref] || len(f.list) > manifest.MaxObjects {
		return
	}
	if f.listed == nil {
		f.listed = map[assignment.Ref]bool{}
	}
	f.listed[ref], f.list = true, append(f.list, source)
}

func followedSource(kind, namespace, name string) Source {
	source := coreSource(kind, namespace, name)
	source.Optional, source.DataOnly = true, true
	return source
}
