package services

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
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

// OwnerOf returns the resource that a link's export belongs to. The link may be nil. A claim to belong to a resource of another
// namespace counts for nothing.
func OwnerOf(link *v1alpha1.ServiceLink) (id v1alpha1.ResourceID, owned bool) {
	if link == nil || link.Status.Export == nil {
		return id, false
	}
	id, _ = v1alpha1.ParseResourceID(link.Status.Export.Resource)
	if !slices.Contains(exportingKinds, id.Kind) || (id.Kind != assignment.KindClusterBundle && id.Namespace != names.NamespaceOfLink(link.Name)) {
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
	member.Host.Leaving, member.FailoverAfter = member.Draining(), placement.FailoverAfter(nil)
	id, owned := OwnerOf(member.Link)
	if !owned {
		return nil
	}
	stored, resource := &v1alpha1.Assignment{}, writeback.Untyped(id.Kind)
	err := e.cache.Get(ctx, client.ObjectKey{Namespace: names.Mailbox(member.Name), Name: names.Assignment(id)}, stored, client.UnsafeDisableDeepCopy)
	if err == nil && stored.Spec.State != v1alpha1.StateRelease {
		member.Host.Leaving = withdraws(stored)
	}
	if err == nil && !member.Ready {
		err = e.cache.Get(ctx, client.ObjectKey{Namespace: id.Namespace, Name: id.Name}, resource, client.UnsafeDisableDeepCopy)
		member.FailoverAfter = placement.FailoverAfter(failoverOf(resource))
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read %s: %w", id, err)
	}
	return nil
}

// withdraws reports whether an Assignment, which may be nil, asks for its cluster's callers to be sent elsewhere.
func withdraws(stored *v1alpha1.Assignment) bool {
	return stored != nil && (stored.Spec.State == v1alpha1.StateRemove || decide.Parse(stored).Record.Share.Withdrawing)
}

func failoverOf(resource *unstructured.Unstructured) *v1alpha1.Failover {
	failover := &v1alpha1.Failover{}
	fields, _, _ := unstructured.NestedMap(resource.Object, "spec", "placement", "failover")
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, failover) != nil {
		return nil
	}
	return failover
}
