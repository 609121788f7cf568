package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/apply"
)

// byBundleTenant indexes the stored orders to run a bundle, by bundleTenantKeys.
const byBundleTenant = "bundleTenant"

func bundleTenantKeys(object client.Object) []string {
	stored, ok := object.(*v1alpha1.Assignment)
	if !ok || stored.Spec.State != v1alpha1.StateRun || !isBundle(stored.Spec.Resource) {
		return nil
	}
	return []string{tenantKey(stored.Spec.Resource.Namespace)}
}

// tenantKey is not empty for a ClusterBundle either.
func tenantKey(namespace string) string {
	return "/" + namespace
}

func isBundle(id v1alpha1.ResourceID) bool {
	return id.Kind == assignment.KindBundle || id.Kind == assignment.KindClusterBundle
}

// claims holds the objects that one generation of a stored order would adopt.
type claims struct {
	uid        types.UID
	generation int64
	objects    map[assignment.Ref]bool
}

func (c claims) areOf(stored *v1alpha1.Assignment) bool {
	return c.uid == stored.UID && c.generation == stored.Generation
}

// claimsCache saves opening each bundle's payload for each object that is removed.
type claimsCache struct {
	// opening keeps the workers from each holding a copy of a large payload at once.
	opening sync.Mutex

	mu     sync.Mutex
	byName map[string]claims
}

func (c *claimsCache) get(name string) claims {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[name]
}

func (c *claimsCache) set(name string, read claims) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]claims{}
	}
	c.byName[name] = read
}

func (c *claimsCache) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, name)
}

// claimants goes by the stored orders, so that a claim counts before its bundle has had a pass, as after a restart.
func (r *Runner) claimants(ctx context.Context, owner v1alpha1.ResourceID, ref assignment.Ref) (found []v1alpha1.ResourceID, err error) {
	for _, namespace := range slices.Compact([]string{owner.Namespace, ""}) {
		var bundles v1alpha1.AssignmentList
		err := r.cluster.Client.List(ctx, &bundles, client.InNamespace(names.SystemNamespace),
			client.MatchingFields{byBundleTenant: tenantKey(namespace)}, client.UnsafeDisableDeepCopy)
		if err != nil {
			return nil, fmt.Errorf("list the stored Assignments: %w", err)
		}
		for i := range bundles.Items {
			stored := &bundles.Items[i]
			if !apply.MayPass(owner, stored.Spec.Resource) {
				continue
			}
			claimed, err := r.claimsOf(ctx, stored)
			if err != nil {
				return nil, err
			}
			if claimed[ref] {
				found = append(found, stored.Spec.Resource)
			}
		}
	}
	slices.SortFunc(found, func(a, b v1alpha1.ResourceID) int { return cmp.Compare(a.String(), b.String()) })
	return found, nil
}

func (r *Runner) claimsOf(ctx context.Context, stored *v1alpha1.Assignment) (map[assignment.Ref]bool, error) {
	if known := r.claims.get(stored.Name); known.areOf(stored) {
		return known.objects, nil
	}
	r.claims.opening.Lock()
	defer r.claims.opening.Unlock()
	known := r.claims.get(stored.Name)
	if known.areOf(stored) {
		return known.objects, nil
	}
	var spec assignment.Bundle
	opened, err := r.open(ctx, stored)
	if err == nil {
		err = assignment.Decode(opened.Spec, &spec)
	}
	if _, unreadable := Unreadable(err); unreadable {
		// One bundle's lost part must not stop the removals of all others.
		return known.objects, nil
	}
	if err != nil {
		return nil, err
	}
	read := claims{uid: stored.UID, generation: stored.Generation}
	if spec.Adopt == v1alpha1.AdoptAlways {
		read.objects = map[assignment.Ref]bool{}
		for _, object := range opened.Objects {
			for _, ref := range possibleRefs(stored.Spec.Resource, assignment.RefOf(object)) {
				read.objects[ref] = true
			}
		}
	}
	r.claims.set(stored.Name, read)
	return read.objects, nil
}

// possibleRefs returns what a bundle's manifest names if its kind is namespaced and, for a ClusterBundle, if it is not.
// Only one of the two can exist.
func possibleRefs(bundle v1alpha1.ResourceID, ref assignment.Ref) []assignment.Ref {
	clusterScoped := assignment.Ref{Group: ref.Group, Kind: ref.Kind, Name: ref.Name}
	ref.Namespace = cmp.Or(bundle.Namespace, ref.Namespace, metav1.NamespaceDefault)
	if bundle.Namespace != "" {
		return []assignment.Ref{ref}
	}
	return []assignment.Ref{ref, clusterScoped}
}

func (r *Runner) ledgers(ctx context.Context, claimant v1alpha1.ResourceID) (packed [][]byte, err error) {
	var all v1alpha1.AssignmentList
	if err := r.cluster.Client.List(ctx, &all, client.InNamespace(names.SystemNamespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the stored Assignments: %w", err)
	}
	for i := range all.Items {
		if id := all.Items[i].Spec.Resource; (isBundle(id) || id.Kind == assignment.KindApp) && apply.MayPass(id, claimant) {
			packed = append(packed, all.Items[i].Status.Ledger)
		}
	}
	return packed, nil
}
