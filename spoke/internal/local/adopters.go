package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/apply"
)

// byAdopter indexes the stored orders that may adopt objects, by "/" and their resource's namespace. The slash keeps the
// key of a cluster-scoped resource from being empty.
const byAdopter = "adopter"

func (r *Runner) adopterKeys(object client.Object) []string {
	if stored, ok := object.(*v1alpha1.Assignment); ok && r.mayAdopt(stored.Spec) {
		return []string{"/" + stored.Spec.Resource.Namespace}
	}
	return nil
}

func (r *Runner) mayAdopt(order v1alpha1.AssignmentSpec) bool {
	return order.State == v1alpha1.StateRun && r.Kinds[order.Resource.Kind].Adopts != nil
}

// adoption holds the objects that an order's payload would adopt.
type adoption struct {
	payload *v1alpha1.Payload
	objects map[assignment.Ref]bool
}

// adopters implements apply.Handover.Adopters. It reads the stored and the offered orders, so that an adopter counts before it has had its
// first pass, as after a restart.
func (r *Runner) adopters(ctx context.Context, owner v1alpha1.ResourceID, ref assignment.Ref) (found []v1alpha1.ResourceID, err error) {
	var candidates []*v1alpha1.Assignment
	offered := map[string]bool{}
	for _, due := range r.dueCopies() {
		if offered[due.Name] = true; r.mayAdopt(due.Spec) {
			candidates = append(candidates, due)
		}
	}
	for _, namespace := range slices.Compact([]string{owner.Namespace, ""}) {
		var stored v1alpha1.AssignmentList
		if err := r.cluster.Client.List(ctx, &stored, client.InNamespace(names.SystemNamespace), client.MatchingFields{byAdopter: "/" + namespace}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("list the stored Assignments: %w", err)
		}
		for i := range stored.Items {
			if !offered[stored.Items[i].Name] {
				candidates = append(candidates, &stored.Items[i])
			}
		}
	}
	for _, candidate := range candidates {
		if !apply.CanHandOver(owner, candidate.Spec.Resource) {
			continue
		}
		adopted, err := r.adoptedBy(ctx, candidate)
		if err != nil {
			return nil, err
		}
		if adopted[ref] {
			found = append(found, candidate.Spec.Resource)
		}
	}
	slices.SortFunc(found, func(a, b v1alpha1.ResourceID) int { return cmp.Compare(a.String(), b.String()) })
	return found, nil
}

func (r *Runner) cachedAdoption(stored *v1alpha1.Assignment) (objects map[assignment.Ref]bool, current bool) {
	item, _ := r.adoptions.Load(stored.Name)
	cached, _ := item.(adoption)
	return cached.objects, cached.objects != nil && equality.Semantic.DeepEqual(cached.payload, stored.Spec.Payload)
}

func (r *Runner) adoptedBy(ctx context.Context, stored *v1alpha1.Assignment) (map[assignment.Ref]bool, error) {
	if cached, current := r.cachedAdoption(stored); current {
		return cached, nil
	}
	r.decoding.Lock()
	defer r.decoding.Unlock()
	cached, current := r.cachedAdoption(stored)
	if current {
		return cached, nil
	}
	payload, err := r.open(ctx, stored)
	if _, unreadable := Unreadable(err); unreadable {
		// One bundle's lost part must not stop the removals of all others.
		return cached, nil
	}
	if err != nil {
		return nil, err
	}
	id, objects := stored.Spec.Resource, map[assignment.Ref]bool{}
	if r.Kinds[id.Kind].Adopts(payload) {
		for _, manifest := range payload.Objects {
			// The manifest's CRD may be missing, so its scope is not looked up. Only one of the two objects can exist.
			ref := assignment.RefOf(manifest)
			objects[assignment.Ref{Group: ref.Group, Kind: ref.Kind, Namespace: apply.NamespaceOf(id, manifest), Name: ref.Name}] = true
			if id.Namespace == "" {
				objects[assignment.Ref{Group: ref.Group, Kind: ref.Kind, Name: ref.Name}] = true
			}
		}
	}
	r.adoptions.Store(stored.Name, adoption{payload: stored.Spec.Payload, objects: objects})
	return objects, nil
}

// ledgers implements apply.Handover.Ledgers.
func (r *Runner) ledgers(ctx context.Context, adopter v1alpha1.ResourceID) (packed [][]byte, err error) {
	var all v1alpha1.AssignmentList
	if err := r.cluster.Client.List(ctx, &all, client.InNamespace(names.SystemNamespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the stored Assignments: %w", err)
	}
	for i := range all.Items {
		if id := all.Items[i].Spec.Resource; r.Kinds[id.Kind].HandsOver && apply.CanHandOver(id, adopter) {
			// A record that cannot be read is reported by its own resource.
			record, _ := assignment.RecordOfCopy(&all.Items[i])
			packed = append(packed, record.Ledger)
		}
	}
	return packed, nil
}
