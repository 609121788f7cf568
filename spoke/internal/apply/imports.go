package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/live"
)

// Imports is what a Syncer asks of the part of the agent that imports Services. An imported Service's name has to go on working
// while its work moves onto or off this cluster, so the Service passes between the two without being deleted.
type Imports struct {
	// Provide is told of a kind that the cluster lacks, and has the CRD created if the kind is ServiceExport.
	Provide func(schema.GroupKind)
	// Yield keeps a stand-in from being created again for a moment. It is for a Service that cannot be made out of one by an update.
	Yield func(client.ObjectKey)
	// Inherit turns a Service that is about to be deleted into a stand-in, if the cluster imports it, and reports whether it did.
	Inherit func(context.Context, *unstructured.Unstructured) (bool, error)
}

func isService(object *live.Object) bool {
	return object.GetAPIVersion() == "v1" && object.GetKind() == "Service"
}

// standsIn reports whether an object only holds the place of a Service. Any resource may take it over, as if it had created it.
func standsIn(object *live.Object) bool {
	return isService(object) && assignment.IsStandIn(object, object.Managers)
}

// destroy deletes an object, or leaves it to the imports. It reports whether the object is still there, and still the resource's.
func (s *Syncer) destroy(ctx context.Context, ref assignment.Ref, resource schema.GroupVersionResource, current *live.Object) (remains bool, _ error) {
	if isService(current) && s.summary.broken == nil {
		if inherited, err := s.Imports.Inherit(ctx, current.Unstructured); inherited || err != nil {
			return !inherited, err
		}
	}
	if err := s.delete(ctx, resource, current); err != nil {
		return true, err
	}
	remaining, err := s.fetch(ctx, ref, resource)
	return err != nil || (remaining != nil && !standsIn(remaining)), err
}
