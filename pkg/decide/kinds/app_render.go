package kinds

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/manifest"
	"nave.dev/nave/pkg/names"
)

func (a app) Parse(reader *manifest.Reader, content assignment.RevisionContent) (Template, error) {
	return typedTemplate(reader, content, decodeApp, overrideApp, a.render)
}

func (a app) render(reader *manifest.Reader, spec *v1alpha1.AppContent, sources []*unstructured.Unstructured, inputs Inputs) (Rendering, error) {
	components, err := sortedByDependency(spec)
	if err != nil {
		return Rendering{}, err
	}
	config := follower{prefix: a.Name, labels: map[string]string{v1alpha1.LabelApp: a.Name}, namespace: a.Namespace, sources: sources, variables: &inputs.Variables}
	// The reader is about to count the manifests a second time.
	for _, inline := range spec.Manifests {
		if err := reader.Grow(manifest.SizeOf(inline.Raw), manifest.Size{}); err != nil {
			return Rendering{}, err
		}
	}
	if config.shared, err = readInline(reader, spec.Manifests); err != nil {
		return Rendering{}, err
	}
	if err := expandObjects(inputs.Variables, config.shared); err != nil {
		return Rendering{}, err
	}

	rendering := Rendering{Units: map[string]string{}}
	var payload assignment.App
	var objects []manifest.Object
	for _, component := range components {
		if err := countMounts(reader, &component.Template.Spec, mountsOf(component)); err != nil {
			return Rendering{}, problemf(mountsReason(inputs), "component %s: with its configs and storage mounted in each container, it is %v", component.Name, err)
		}
		plan, own, err := a.renderComponent(component, &config)
		if err != nil {
			reason := cmp.Or(AsProblem(err), &Problem{Reason: ReasonInvalidSpec}).Reason
			return Rendering{}, problemf(reason, "component %s: %v", component.Name, err)
		}
		payload.Components = append(payload.Components, plan)
		rendering.Units[component.Name] = plan.Content
		objects = append(objects, own...)
		if budget := component.DisruptionBudget; budget != nil && budget.MinAvailable != nil && budget.MinAvailable.Type == intstr.Int {
			rendering.Budgets = append(rendering.Budgets, assignment.Budget{
				Namespace: a.Namespace, Name: componentBuilder{app: a.Name, Component: component}.objectName(),
				MinAvailable: budget.MinAvailable.IntVal, Units: []string{component.Name},
			})
		}
	}
	rendering.Content, err = pack(a.ID(), payload, append(config.shared, objects...))
	return rendering, err
}

func mountsOf(component *v1alpha1.Component) (mounts []corev1.VolumeMount) {
	for _, config := range component.Configs {
		mounts = append(mounts, corev1.VolumeMount{Name: config.Name, MountPath: config.MountPath})
	}
	for _, storage := range component.Storage {
		mounts = append(mounts, corev1.VolumeMount{Name: storage.Name, MountPath: storage.MountPath})
	}
	return mounts
}

func mountsReason(inputs Inputs) string {
	if len(inputs.Overrides) > 0 {
		return ReasonInvalidOverride
	}
	return ReasonInvalidSpec
}

func (a app) renderComponent(component *v1alpha1.Component, config *follower) (assignment.Component, []manifest.Object, error) {
	plan := assignment.Component{Name: component.Name, DependsOn: component.DependsOn, Once: runsOnce(component)}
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
		plan.Objects = append(plan.Objects, assignment.RefOf(object))
		objects = append(objects, manifest.Object{Unstructured: object, Origin: "component " + component.Name})
	}
	encoded, err := json.Marshal(objects)
	plan.Content = names.Hash(hashDigits, encoded)
	return plan, objects, err
}
