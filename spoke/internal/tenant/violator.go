package tenant

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	podsecurity "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
)

// pageSize bounds how many objects are in memory at once.
const pageSize = 100

// violator names something in a namespace whose pods a level would refuse, or returns "".
func (t Tenants) violator(ctx context.Context, namespace string, level podsecurity.Level) (string, error) {
	if name, err := t.violatingObject(ctx, namespace, level); name != "" || err != nil {
		return name, err
	}
	return t.violatingOrder(ctx, namespace, level)
}

func (t Tenants) violatingObject(ctx context.Context, namespace string, level podsecurity.Level) (string, error) {
	agent := t.Agent()
	for resource := range templates {
		for options, more := (metav1.ListOptions{Limit: pageSize}), true; more; {
			page, err := agent.Resource(resource.WithVersion("v1")).Namespace(namespace).List(ctx, options)
			if err != nil {
				return "", fmt.Errorf("list %s: %w", resource, err)
			}
			for _, object := range page.Items {
				if !superseded(&object) && violates(&object, level) {
					return object.GetKind() + " " + object.GetName(), nil
				}
			}
			options.Continue = page.GetContinue()
			more = options.Continue != ""
		}
	}
	return "", nil
}

// violatingOrder finds the pods that are yet to be made, such as those of an empty pool or of a run's later steps.
func (t Tenants) violatingOrder(ctx context.Context, namespace string, level podsecurity.Level) (string, error) {
	var stored v1alpha1.AssignmentList
	if err := t.Client.List(ctx, &stored, client.UnsafeDisableDeepCopy); err != nil {
		return "", fmt.Errorf("list the stored Assignments: %w", err)
	}
	for _, order := range stored.Items {
		id := order.Spec.Resource
		if id.Namespace != namespace || order.Spec.Payload == nil {
			continue
		}
		parts := assignment.PartStore{PartOwner: assignment.SharesOf(id), Namespace: names.SystemNamespace}
		encoded, err := parts.Fetch(ctx, t.Reader, *order.Spec.Payload)
		if err != nil {
			return "", fmt.Errorf("read %s: %w", id, err)
		}
		// A payload that this agent cannot read may violate the level.
		if opened, err := encoded.Open(); err != nil || payloadViolates(id.Kind, opened, level) {
			return id.Kind + " " + id.Name, nil //nolint:nilerr // The resource's own status has the cause.
		}
	}
	return "", nil
}

func payloadViolates(kind string, payload assignment.Content, level podsecurity.Level) bool {
	var run assignment.Run
	if kind == assignment.KindWorkflowRun && assignment.Decode(payload.Spec, &run) != nil {
		return true
	}
	for _, step := range run.Steps {
		if step.Template != nil && !evaluate(level, &step.Template.ObjectMeta, &step.Template.Spec).Allowed {
			return true
		}
	}
	for _, object := range payload.Objects {
		if violates(object, level) {
			return true
		}
	}
	return false
}

func violates(object *unstructured.Unstructured, level podsecurity.Level) bool {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	path, makesPods := templates[resource.GroupResource()]
	if object.GetAPIVersion() == "v1" && object.GetKind() == "PodTemplate" {
		path, makesPods = []string{"template"}, true
	}
	if !makesPods {
		return false
	}
	template, err := templateAt(object, path)
	return err != nil || !evaluate(level, &template.ObjectMeta, &template.Spec).Allowed
}

// superseded is true of a ReplicaSet that only keeps a Deployment's history.
func superseded(object *unstructured.Unstructured) bool {
	replicas, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	return object.GetKind() == "ReplicaSet" && replicas == 0 && metav1.GetControllerOf(object) != nil
}
