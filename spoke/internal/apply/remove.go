package apply

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
)

// retainedRecheck is how often to look whether the objects that a removal has left are still there. No watch covers released
// objects.
const retainedRecheck = time.Minute

// Prune removes the inventory's objects that were not declared, except those for which hold returns true. Even those are handed
// over to a bundle that adopts them, or two bundles that swap objects would wait for each other. The verdict is fine unless a
// removal has failed or waits for an adopter. It does not wait for a deleted object to disappear.
func (s *Syncer) Prune(ctx context.Context, hold func(assignment.Ref) bool) health.Verdict {
	stale := slices.DeleteFunc(s.Memory.sorted(), func(e *entry) bool {
		return s.declared[e.Ref] || s.unmapped[assignment.Ref{Group: e.Group, Kind: e.Kind, Name: e.Name}]
	})
	scope := keepPVCs
	// Only an edit that takes an object out may delete its data. A rollback may not.
	if s.Order.KeepData || s.Order.Rollback {
		scope = keepData
	}
	verdict := s.removeAll(ctx, stale, scope, func(e *entry) bool { return (e.Retired && !e.unmanagedCustom()) || hold(e.Ref) })
	if slices.ContainsFunc(stale, (*entry).unmanagedCustom) {
		s.RecheckIn(retainedRecheck)
	}
	if verdict.Health != v1alpha1.HealthProgressing || s.awaitsAdopter {
		return verdict
	}
	return health.Healthy()
}

// Inherit enters objects of the resource that the inventory has lost, so that Withdraw removes or releases them.
func (s *Syncer) Inherit(objects []assignment.InventoryEntry) {
	for _, object := range objects {
		if s.Memory.entries[object.Ref] == nil {
			s.Memory.entries[object.Ref], s.Memory.dirty = &entry{InventoryEntry: object}, true
		}
	}
}

// Withdraw carries out an order to remove or to release. Its verdict is healthy once that is complete.
func (s *Syncer) Withdraw(ctx context.Context) health.Verdict {
	scope := keepPVCs
	switch {
	case s.Order.State == v1alpha1.StateRelease:
		scope = releaseAll
	case s.Order.DeleteAll:
		scope = deleteAll
	case s.Order.KeepData:
		scope = keepData
	}
	verdict := s.removeAll(ctx, s.Memory.sorted(), scope, func(*entry) bool { return false })
	if len(s.Memory.entries) > 0 {
		s.RecheckIn(retainedRecheck)
	}
	return verdict
}

// removeAll removes custom resources first, while the operator that has to finalize them still runs. An object for which held
// returns true stays as it is, unless a bundle adopts it.
func (s *Syncer) removeAll(ctx context.Context, entries []*entry, scope removalScope, held func(*entry) bool) health.Verdict {
	if len(entries) > 0 {
		if err := s.storeOrder(ctx); err != nil {
			return health.Progressing("%v", err)
		}
	}
	for _, known := range entries {
		if known.droppedAt.IsZero() {
			known.droppedAt = s.Health.Clock.Now()
		}
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return rank(b.Ref) - rank(a.Ref) })
	worst := health.Healthy()
	for _, thirdParty := range []bool{true, false} {
		for _, known := range entries {
			if catalog.IsCustom(known.Group) != thirdParty {
				continue
			}
			verdict, err := s.remove(ctx, known, scope, held(known))
			if err != nil {
				verdict = s.verdictOn(&Object{Ref: known.Ref}, err)
			}
			s.RecheckIn(verdict.RecheckIn)
			if verdict.Worse(worst) {
				worst = verdict.About("removing " + known.String())
			}
		}
		if !worst.Fine() {
			break
		}
	}
	return worst
}

func (s *Syncer) remove(ctx context.Context, known *entry, scope removalScope, held bool) (health.Verdict, error) {
	adopters, err := s.adoptersOf(ctx, known.Ref)
	if len(adopters) == 0 {
		s.Handover.retract(known.Ref, s.Owner)
	}
	if err != nil || (held && len(adopters) == 0) {
		return health.Healthy(), err
	}
	if verdict, handled := s.removePlain(ctx, known, scope, adopters); handled {
		return verdict, nil
	}
	resource, current, err := s.find(ctx, known)
	if err != nil {
		return health.Verdict{}, err
	}
	step, err := s.stepFor(ctx, known, current, scope)
	if err != nil {
		return health.Verdict{}, err
	}
	verdict := health.Healthy()
	if step.isFinal(known, current, scope) {
		verdict = s.handOver(known, current, adopters)
	}
	if verdict.Fine() && step.leavesInPlace() && len(adopters) == 0 {
		verdict, err = s.stop(ctx, known, resource, current)
	}
	if err != nil || !verdict.Fine() {
		return verdict, err
	}
	gone := current == nil
	switch step {
	case forget:
	case giveBack:
		err = s.release(ctx, resource, current, v1alpha1.AnnotationOwner, v1alpha1.AnnotationHash, v1alpha1.AnnotationAdopted)
	case leave, spare:
		err = s.release(ctx, resource, current)
	case destroy:
		s.notePVCs(known, current, PVCPrefixes(current.Unstructured))
		if remains, err := s.destroy(ctx, known.Ref, resource, current); remains {
			s.summary.Retry = true
			return health.Worst(s.awaitPods(known), health.Progressing("waiting for its finalizers %v", current.GetFinalizers())), err
		}
		// The cache may still have it when this pass looks for the configuration that has gone.
		s.Memory.written.Drop(known.Ref, current)
		gone = true
	}
	if verdict := s.awaitPods(known); gone && !verdict.Fine() {
		return verdict, nil
	}
	pvcsLeft := false
	if err == nil && gone && len(known.PVCPrefixes) > 0 {
		pvcsLeft, err = s.findPVCs(ctx, known, scope == deleteAll && len(adopters) == 0)
	}
	if err != nil {
		return health.Verdict{}, err
	}
	if step != forget && current.GetLabels()[v1alpha1.LabelOwner] != "" {
		s.wake(adopters...)
	}
	s.strikeOff(known, step == spare, pvcsLeft, scope)
	return health.Healthy(), nil
}

// removePlain saves the reads in the most common removal: that of an object which the API server deletes at once, and which leaves
// nothing behind. It goes by the cache, so the deletion holds only for the cached state. If handled is false, nothing is known.
func (s *Syncer) removePlain(ctx context.Context, known *entry, scope removalScope, adopters []v1alpha1.ResourceID) (_ health.Verdict, handled bool) {
	mapped := s.mapping(schema.GroupVersionKind{Group: known.Group, Version: known.Version, Kind: known.Kind})
	plain := known.Group == "apps" || IsConfig(known.Ref)
	if !plain || mapped.err != nil || len(adopters) > 0 || s.exclusive() || s.summary.broken != nil {
		return health.Verdict{}, false
	}
	cached := s.Live.Peek(mapped.Resource, known.Namespace, known.Name)
	if cached == nil || len(cached.GetFinalizers())+len(known.PVCPrefixes)+len(PVCPrefixes(cached.Unstructured)) > 0 {
		return health.Verdict{}, false
	}
	if step, err := s.stepFor(ctx, known, cached, scope); err != nil || step != destroy {
		return health.Verdict{}, false
	}
	if verdict := s.awaitAdopter(known, cached); !verdict.Fine() {
		return verdict, true
	}
	err := s.deleteIf(ctx, mapped.Resource, cached, new(cached.GetResourceVersion()))
	if err == nil {
		s.Memory.written.Drop(known.Ref, cached)
		s.strikeOff(known, false, false, scope)
	}
	return health.Healthy(), err == nil
}

// strikeOff takes an object out of the inventory. It keeps a retired entry if something is left for DeleteAll to delete.
func (s *Syncer) strikeOff(known *entry, spared, pvcsLeft bool, scope removalScope) {
	s.Handover.retract(known.Ref, s.Owner)
	s.Memory.dirty = true
	delete(s.Memory.seen, known.Ref)
	s.Memory.written.Forget(known.Ref)
	if (spared || pvcsLeft) && scope.retires() {
		*known = entry{InventoryEntry: assignment.InventoryEntry{
			Ref: known.Ref, Version: known.Version, PVCPrefixes: known.PVCPrefixes, Retired: true, Spared: spared,
		}}
	} else {
		delete(s.Memory.entries, known.Ref)
	}
}

func (s *Syncer) find(ctx context.Context, known *entry) (schema.GroupVersionResource, *live.Object, error) {
	mapped := s.mapping(schema.GroupVersionKind{Group: known.Group, Version: known.Version, Kind: known.Kind})
	if meta.IsNoMatchError(mapped.err) {
		mapped.RESTMapping, mapped.err = s.Mapper.RESTMapping(schema.GroupKind{Group: known.Group, Kind: known.Kind})
	}
	if meta.IsNoMatchError(mapped.err) {
		return schema.GroupVersionResource{}, nil, nil
	}
	if mapped.err != nil {
		return schema.GroupVersionResource{}, nil, mapped.err
	}
	current, err := s.fetch(ctx, known.Ref, mapped.Resource)
	return mapped.Resource, current, err
}

func (s *Syncer) delete(ctx context.Context, resource schema.GroupVersionResource, current *live.Object) error {
	return s.deleteIf(ctx, resource, current, nil)
}

// deleteIf deletes an object if it has a resource version, or in any state for nil.
func (s *Syncer) deleteIf(ctx context.Context, resource schema.GroupVersionResource, current *live.Object, version *string) error {
	if err := s.storeOrder(ctx); err != nil || current.GetDeletionTimestamp() != nil {
		return err
	}
	return client.IgnoreNotFound(s.Writer.Objects(resource, current.GetNamespace()).Delete(ctx, current.GetName(), metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: new(current.GetUID()), ResourceVersion: version},
		PropagationPolicy: new(s.propagation(current)),
	}))
}

// release stops managing an object: it removes nave's label and the given annotations. If the cluster is leaving its fleet, an
// object that keeps its annotations gets LabelLeft, so that it is found when the cluster joins again.
func (s *Syncer) release(ctx context.Context, resource schema.GroupVersionResource, current *live.Object, annotations ...string) error {
	leaving := assignment.Leaves(s.Order) && len(annotations) == 0
	if leaving && current.GetLabels()[v1alpha1.LabelOwner] == "" {
		// It was released before, perhaps by this very order.
		return nil
	}
	stripped := current.DeepCopy()
	unstructured.RemoveNestedField(stripped.Object, "metadata", "labels", v1alpha1.LabelOwner)
	unstructured.RemoveNestedField(stripped.Object, "metadata", "labels", v1alpha1.LabelLeft)
	if leaving {
		// It has labels, since it had nave's.
		_ = unstructured.SetNestedField(stripped.Object, names.OwnerID(s.Owner), "metadata", "labels", v1alpha1.LabelLeft)
	}
	for _, key := range annotations {
		unstructured.RemoveNestedField(stripped.Object, "metadata", "annotations", key)
	}
	patch, err := client.MergeFrom(current.Unstructured).Data(stripped)
	if err != nil || string(patch) == "{}" {
		return err
	}
	_, err = s.Writer.Objects(resource, current.GetNamespace()).
		Patch(ctx, current.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: names.FieldManager})
	if apierrors.IsForbidden(err) {
		// The tenant has lost its rights, so nave cannot manage the object anyway.
		return nil
	}
	return client.IgnoreNotFound(err)
}
