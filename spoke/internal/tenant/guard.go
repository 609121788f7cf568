package tenant

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// guardedPods puts the baseline before each pod that a tenant creates.
type guardedPods struct {
	corev1client.PodInterface
	baseline baseline
}

func (g guardedPods) Create(ctx context.Context, pod *corev1.Pod, options metav1.CreateOptions) (*corev1.Pod, error) {
	applies, err := g.baseline.applies(ctx)
	if applies {
		err = g.baseline.checkPod(&pod.ObjectMeta, &pod.Spec)
	}
	if err != nil {
		return nil, err
	}
	return g.PodInterface.Create(ctx, pod, options)
}

// guardedClient puts it before each object that a tenant creates or applies.
type guardedClient struct {
	dynamic.Interface
	baseline baseline
}

func (g guardedClient) Resource(resource schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	plain := g.Interface.Resource(resource)
	if !concerns(resource.GroupResource()) {
		return plain
	}
	return guardedResource{NamespaceableResourceInterface: plain, baseline: g.baseline, resource: resource.GroupResource()}
}

type guardedResource struct {
	dynamic.NamespaceableResourceInterface
	baseline baseline
	resource schema.GroupResource
}

func (g guardedResource) Namespace(name string) dynamic.ResourceInterface {
	return guardedObjects{ResourceInterface: g.NamespaceableResourceInterface.Namespace(name), baseline: g.baseline, resource: g.resource}
}

type guardedObjects struct {
	dynamic.ResourceInterface
	baseline baseline
	resource schema.GroupResource
}

func (g guardedObjects) Create(
	ctx context.Context, object *unstructured.Unstructured, options metav1.CreateOptions, subresources ...string,
) (*unstructured.Unstructured, error) {
	applies, err := g.baseline.applies(ctx)
	if applies {
		err = g.baseline.check(ctx, g.resource, object)
	}
	if err != nil {
		return nil, err
	}
	return g.ResourceInterface.Create(ctx, object, options, subresources...)
}

// Patch judges what a patch would result in, since a harmless manifest may adopt a privileged workload and give it
// another image.
func (g guardedObjects) Patch(
	ctx context.Context, name string, kind types.PatchType, patch []byte, options metav1.PatchOptions, subresources ...string,
) (*unstructured.Unstructured, error) {
	applies, err := g.baseline.applies(ctx)
	if applies && (kind == types.ApplyPatchType || changesContent(g.resource, patch)) {
		trial := options
		trial.DryRun = []string{metav1.DryRunAll}
		var result *unstructured.Unstructured
		if result, err = g.ResourceInterface.Patch(ctx, name, kind, patch, trial, subresources...); err == nil {
			err = g.baseline.check(ctx, g.resource, result)
		}
	}
	if err != nil {
		return nil, err
	}
	return g.ResourceInterface.Patch(ctx, name, kind, patch, options, subresources...)
}

// changesContent is false only for a merge patch that leaves pods and rules as they are, such as one that releases an object.
func changesContent(resource schema.GroupResource, patch []byte) bool {
	var fields map[string]any
	if json.Unmarshal(patch, &fields) != nil {
		return true
	}
	delete(fields, "metadata")
	if path := templates[resource]; len(path) > 0 {
		_, found, err := unstructured.NestedFieldNoCopy(fields, path...)
		return found || err != nil
	}
	return len(fields) > 0
}
