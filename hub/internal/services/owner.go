package services

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/traffic"
	"nave.dev/nave/pkg/names"
)

// exportingKinds are the kinds of resource that can have a ServiceExport.
var exportingKinds = []string{assignment.KindApp, assignment.KindBundle, assignment.KindClusterBundle}

// OwnerOf returns the resource that a link's export belongs to. The link may be nil.
func OwnerOf(link *v1alpha1.ServiceLink) (id v1alpha1.ResourceID, owned bool) {
	if link == nil || link.Status.Export == nil {
		return id, false
	}
	return claimed(link.Status.Export.Resource, names.NamespaceOfLink(link.Name))
}

// claimed reads the resource that a spoke has named for an export in a namespace. It cannot be one of another namespace.
func claimed(resource, namespace string) (v1alpha1.ResourceID, bool) {
	id, _ := v1alpha1.ParseResourceID(resource)
	if !slices.Contains(exportingKinds, id.Kind) || (id.Kind != assignment.KindClusterBundle && id.Namespace != namespace) {
		return v1alpha1.ResourceID{}, false
	}
	return id, true
}

func ownerKeys(object client.Object) []string {
	if id, owned := OwnerOf(object.(*v1alpha1.ServiceLink)); owned {
		return []string{id.String()}
	}
	return nil
}

// ExportsOf returns the links with a resource's exports, sorted by name, from the manager's cache. They must not be changed.
func ExportsOf(ctx context.Context, cache client.Reader, id v1alpha1.ResourceID) ([]v1alpha1.ServiceLink, error) {
	var links v1alpha1.ServiceLinkList
	err := cache.List(ctx, &links, client.MatchingFields{byOwner: id.String()}, client.UnsafeDisableDeepCopy)
	slices.SortFunc(links.Items, func(a, b v1alpha1.ServiceLink) int { return cmp.Compare(a.Name, b.Name) })
	return links.Items, err
}

// describeHost says whether the work behind a member's export is leaving, and how long its cluster may be silent. nave does not
// move the work behind an export that has no resource, so that is withdrawn as soon as its cluster is drained.
func (e *exchange) describeHost(ctx context.Context, member *traffic.Member) error {
	member.LosesWork, member.FailoverAfter = member.Draining(), placement.FailoverAfter(nil)
	id, owned := OwnerOf(member.Link)
	if !owned {
		return nil
	}
	stored := &v1alpha1.Assignment{}
	err := e.cache.Get(ctx, client.ObjectKey{Namespace: names.Mailbox(member.Name), Name: names.Assignment(id)}, stored, client.UnsafeDisableDeepCopy)
	if err == nil && stored.Spec.State != v1alpha1.StateRelease {
		member.LosesWork = stored.Spec.State == v1alpha1.StateRemove || decide.Parse(stored).Record.Share.Withdrawing
	}
	if err != nil || member.Ready {
		return client.IgnoreNotFound(err)
	}
	spec, err := e.placementOf(ctx, id)
	member.FailoverAfter = placement.FailoverAfter(spec.Failover)
	return err
}

// isSingleton implements traffic.Service.Singleton.
func (e *exchange) isSingleton(ctx context.Context, service *traffic.Service) (bool, error) {
	id, owned := claimed(ptr.Deref(service.Stored(), v1alpha1.ImportedService{}).Resource, service.Namespace)
	if !owned {
		return false, nil
	}
	spec, err := e.placementOf(ctx, id)
	return spec.AtMostOnce, err
}

// placementOf returns the zero value for a resource that is gone, being deleted or unreadable.
func (e *exchange) placementOf(ctx context.Context, id v1alpha1.ResourceID) (v1alpha1.Placement, error) {
	resource := writeback.Untyped(id.Kind)
	if err := e.cache.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, resource, client.UnsafeDisableDeepCopy); err != nil {
		return v1alpha1.Placement{}, client.IgnoreNotFound(err)
	}
	return readPlacement(resource), nil
}

func readPlacement(resource *unstructured.Unstructured) (spec v1alpha1.Placement) {
	fields, _, _ := unstructured.NestedMap(resource.Object, "spec", "placement")
	if resource.GetDeletionTimestamp() != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec) != nil {
		return v1alpha1.Placement{}
	}
	return spec
}
