package kinds

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/manifest"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/wire"
)

func (a app) Render(content Content, overrides []int) (Rendering, error) {
	spec, err := overridden(content, overrides)
	if err != nil {
		return Rendering{}, err
	}
	components, err := inDependencyOrder(spec)
	if err != nil {
		return Rendering{}, err
	}
	config := follower{prefix: a.Name, labels: map[string]string{v1alpha1.LabelApp: a.Name}, namespace: a.Namespace, sources: content.Sources}
	reader, done := turns.Reader()
	defer done()
	if config.shared, err = readInline(reader, spec.Manifests); err != nil {
		return Rendering{}, err
	}

	rendering := Rendering{Units: map[string]string{}}
	var payload wire.App
	var objects []manifest.Object
	for _, component := range components {
		plan, own, err := a.renderComponent(component, &config)
		if err != nil {
			return Rendering{}, problemf(ReasonInvalidSpec, "component %s: %v", component.Name, err)
		}
		payload.Components = append(payload.Components, plan)
		rendering.Units[component.Name] = plan.Content
		objects = append(objects, own...)
	}
	rendering.Parcel, err = pack(a.ID(), payload, append(config.shared, objects...))
	return rendering, err
}

func (a app) renderComponent(component *v1alpha1.Component, config *follower) (wire.Component, []manifest.Object, error) {
	plan := wire.Component{Name: component.Name, DependsOn: component.DependsOn, Once: runsOnce(component)}
	plan.Replicas, plan.MaxReplicas = pinnedReplicas(component)
	var err error
	if plan.Expects, err = config.follow(&component.Template.Spec); err != nil {
		return plan, nil, err
	}
	var objects []manifest.Object
	for _, typed := range (componentBuilder{app: a.Name, namespace: a.Namespace, Component: component}).objects() {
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
