package kinds

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/manifest"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/podspec"
	"nave.dev/nave/internal/wire"
)

// hashDigits is the length of the hashes in names and of a component's content.
const hashDigits = 10

// appRenderer collects the objects of one App for one cluster.
type appRenderer struct {
	name, namespace string
	sources         []*unstructured.Unstructured
	// shared holds the objects that belong to no single component: manifests and followed configuration.
	shared []manifest.Object
}

func (a app) Render(content Content, overrides []int) (Rendering, error) {
	spec, err := overridden(content, overrides)
	if err != nil {
		return Rendering{}, err
	}
	components, err := inDependencyOrder(spec)
	if err != nil {
		return Rendering{}, err
	}
	renderer := appRenderer{name: a.Name, namespace: a.Namespace, sources: content.Sources}
	if renderer.shared, err = readInline(&manifest.Reader{}, spec.Manifests); err != nil {
		return Rendering{}, err
	}

	rendering := Rendering{Units: map[string]string{}}
	var payload wire.App
	var objects []manifest.Object
	for _, component := range components {
		plan, own, err := renderer.component(component)
		if err != nil {
			return Rendering{}, problemf(ReasonInvalidSpec, "component %s: %v", component.Name, err)
		}
		payload.Components = append(payload.Components, plan)
		rendering.Units[component.Name] = plan.Content
		objects = append(objects, own...)
	}
	rendering.Parcel, err = pack(a.ID(), payload, append(renderer.shared, objects...))
	return rendering, err
}

func (r *appRenderer) component(component *v1alpha1.Component) (wire.Component, []manifest.Object, error) {
	plan := wire.Component{Name: component.Name, DependsOn: component.DependsOn, Once: runsOnce(component)}
	plan.Replicas, plan.MaxReplicas = pinnedReplicas(component)
	var err error
	if plan.Expects, err = r.follow(&component.Template.Spec); err != nil {
		return plan, nil, err
	}
	var objects []manifest.Object
	for _, typed := range (componentBuilder{app: r.name, namespace: r.namespace, Component: component}).objects() {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		if err != nil {
			return plan, nil, err
		}
		delete(fields, "status")
		object := &unstructured.Unstructured{Object: fields}
		plan.Objects = append(plan.Objects, wire.RefOf(object))
		objects = append(objects, manifest.Object{Unstructured: object, Origin: "component " + component.Name})
	}
	encoded, err := json.Marshal(objects)
	plan.Content = names.Hash(hashDigits, encoded)
	return plan, objects, err
}

// follow points a pod at content-hashed copies of the hub's ConfigMaps and Secrets, so that a change to one replaces
// exactly the pods that use it. It returns what the pod needs and the spoke has to have itself.
func (r *appRenderer) follow(spec *corev1.PodSpec) (expects []wire.Ref, err error) {
	for _, reference := range podspec.References(spec) {
		ref := wire.Ref{Kind: reference.Kind, Namespace: r.namespace, Name: *reference.Name}
		originals := coreSource(ref.Kind, ref.Namespace, ref.Name).Among(r.sources)
		switch {
		case r.has(ref):
		case len(originals) > 0:
			if *reference.Name, err = r.copyOf(originals[0]); err != nil {
				return nil, err
			}
		case !reference.Optional && !slices.Contains(expects, ref):
			expects = append(expects, ref)
		}
	}
	return expects, nil
}

func (r *appRenderer) copyOf(original *unstructured.Unstructured) (name string, err error) {
	encoded, err := json.Marshal(original)
	if err != nil {
		return "", fmt.Errorf("encode %s: %w", wire.RefOf(original), err)
	}
	copied := original.DeepCopy()
	copied.SetName(names.Fit(r.name+"-"+original.GetName(), "-"+names.Hash(hashDigits, []byte(r.name), encoded)))
	copied.SetLabels(map[string]string{v1alpha1.LabelApp: r.name})
	if !r.has(wire.RefOf(copied)) {
		r.shared = append(r.shared, manifest.Object{Unstructured: copied, Origin: "the hub's " + wire.RefOf(original).String()})
	}
	return copied.GetName(), nil
}

func (r *appRenderer) has(ref wire.Ref) bool {
	return slices.ContainsFunc(r.shared, func(object manifest.Object) bool {
		other := wire.RefOf(object.Unstructured)
		return other.Group == ref.Group && other.Kind == ref.Kind && other.Name == ref.Name
	})
}
