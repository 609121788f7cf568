package tenant

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Client acts with the rights of one namespace's tenant, or with the agent's own.
type Client struct {
	plain    dynamic.Interface
	baseline baseline
}

// Objects returns a client for one resource in one namespace. It checks what a tenant creates or patches against the baseline.
func (c Client) Objects(resource schema.GroupVersionResource, namespace string) dynamic.ResourceInterface {
	objects := c.plain.Resource(resource).Namespace(namespace)
	if c.baseline.namespace == "" || !concerns(resource.GroupResource()) {
		return objects
	}
	return guardedObjects{ResourceInterface: objects, baseline: c.baseline, resource: resource.GroupResource()}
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
		if err == nil && len(options.DryRun) > 0 {
			return result, nil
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
