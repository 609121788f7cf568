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

// retainedRecheck is how often to look whether what a removal has left is still there. No watch covers released objects.
const retainedRecheck = time.Minute

// Prune removes the inventory's objects that were not declared, but for those that hold says to keep for now. An object
// that a bundle claims passes to it even so, or two bundles that swap objects would wait for each other. Prune returns a
// failure, if there was one, or that a removal has yet to begin. That an object takes time to go is neither.
func (s *Session) Prune(ctx context.Context, hold func(assignment.Ref) bool) health.Verdict {
	stale := slices.DeleteFunc(s.Memory.sorted(), func(e *entry) bool {
		return s.declared[e.Ref] || s.unmapped[assignment.Ref{Group: e.Group, Kind: e.Kind, Name: e.Name}]
	})
	outcome := keepClaims
	// Only an edit that takes an object out is an order to delete its data. A rollback is none.
	if s.Order.KeepData || s.Order.Rollback {
		outcome = keepData
	}
	verdict := s.removeInOrder(ctx, stale, outcome, func(e *entry) bool { return (e.Retired && !e.unmanagedCustom()) || hold(e.Ref) })
	if slices.ContainsFunc(stale, (*entry).unmanagedCustom) {
		s.RecheckIn(retainedRecheck)
	}
	if verdict.Health != v1alpha1.HealthProgressing || s.passing {
		return verdict
	}
	return health.Healthy()
}

// Inherit enters objects of the resource that the inventory has lost, so that Withdraw deals with them.
func (s *Session) Inherit(objects []live.Marked) {
	for _, object := range objects {
		if s.Memory.entries[object.Ref] == nil {
			s.Memory.entries[object.Ref], s.Memory.dirty = &entry{Ref: object.Ref, Version: object.Version}, true
		}
	}
}

// Withdraw carries out an order to remove or to release. Its verdict is healthy once that is complete.
func (s *Session) Withdraw(ctx context.Context) health.Verdict {
	outcome := keepClaims
	switch {
	case s.Order.State == v1alpha1.StateRelease:
		outcome = releaseAll
	case s.Order.DeleteAll:
		outcome = deleteAll
	case s.Order.KeepData:
		outcome = keepData
	}
	verdict := s.removeInOrder(ctx, s.Memory.sorted(), outcome, func(*entry) bool { return false })
	if len(s.Memory.entries) > 0 {
		s.RecheckIn(retainedRecheck)
	}
	return verdict
}

// removeInOrder lets custom resources go first, while the operator that has to finalize them still runs. What is held
// stays as it is, unless a bundle claims it.
func (s *Session) removeInOrder(ctx context.Context, entries []*entry, outcome fate, held func(*entry) bool) health.Verdict {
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
			verdict, err := s.remove(ctx, known, outcome, held(known))
			if err != nil {
				verdict = s.verdictOn(&Object{Ref: known.Ref}, err)
			}
			if s.RecheckIn(verdict.RecheckIn); verdict.Worse(worst) {
				worst = verdict.About("removing " + known.String())
			}
		}
		if !worst.Fine() {
			break
		}
	}
	return worst
}

func (s *Session) remove(ctx context.Context, known *entry, outcome fate, held bool) (health.Verdict, error) {
	claimants, err := s.claimantsOf(ctx, known.Ref)
	if len(claimants) == 0 {
		s.Exchange.retract(known.Ref, s.Owner)
	}
	if err != nil || (held && len(claimants) == 0) {
		return health.Healthy(), err
	}
	resource, current, err := s.find(ctx, known)
	if err != nil {
		return health.Verdict{}, err
	}
	step, err := s.stepFor(ctx, known, current, outcome)
	if err != nil {
		return health.Verdict{}, err
	}
	if step.isFinal(known, current, outcome) {
		if verdict := s.passOn(known, current, claimants); !verdict.Fine() {
			return verdict, nil
		}
	}
	gone := current == nil
	switch step {
	case forget:
	case giveBack:
		err = s.release(ctx, resource, current, v1alpha1.AnnotationOwner, v1alpha1.AnnotationHash, v1alpha1.AnnotationAdopted)
	case leave, spare:
		err = s.release(ctx, resource, current)
	case destroy:
		s.noteClaims(known, current)
		if err := s.delete(ctx, resource, current); err != nil {
			return health.Verdict{}, err
		}
		if remaining, err := s.fetch(ctx, known.Ref, resource); err != nil || remaining != nil {
			s.summary.Retry = true
			return health.Progressing("waiting for its finalizers %v", current.GetFinalizers()), err
		}
		gone = true
	}
	claimsLeft := false
	if err == nil && gone && len(known.ClaimPrefixes) > 0 {
		claimsLeft, err = s.visitClaims(ctx, known, outcome == deleteAll && len(claimants) == 0)
	}
	if err != nil {
		return health.Verdict{}, err
	}
	if step != forget && current.GetLabels()[v1alpha1.LabelOwner] != "" {
		s.wake(claimants...)
	}
	s.strikeOff(known, step == spare, claimsLeft, outcome)
	return health.Healthy(), nil
}

// strikeOff ends the management of an object, and keeps an entry for what DeleteAll may still take.
func (s *Session) strikeOff(known *entry, spared, claimsLeft bool, outcome fate) {
	s.Exchange.retract(known.Ref, s.Owner)
	s.Memory.dirty = true
	delete(s.Memory.seen, known.Ref)
	if (spared || claimsLeft) && outcome.retires() {
		*known = entry{Ref: known.Ref, Version: known.Version, ClaimPrefixes: known.ClaimPrefixes, Retired: true, Spared: spared}
	} else {
		delete(s.Memory.entries, known.Ref)
	}
}

func (s *Session) find(ctx context.Context, known *entry) (schema.GroupVersionResource, *live.Object, error) {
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

func (s *Session) delete(ctx context.Context, resource schema.GroupVersionResource, current *live.Object) error {
	if s.summary.broken != nil || current.GetDeletionTimestamp() != nil {
		return s.summary.broken
	}
	return client.IgnoreNotFound(s.Writer.Resource(resource).Namespace(current.GetNamespace()).Delete(ctx, current.GetName(), metav1.DeleteOptions{
		Preconditions:     metav1.NewUIDPreconditions(string(current.GetUID())),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}))
}

// release stops managing an object: it takes nave's label off, and the given annotations. On a cluster that is leaving its
// fleet, an object that stays the resource's gets another label in return.
func (s *Session) release(ctx context.Context, resource schema.GroupVersionResource, current *live.Object, annotations ...string) error {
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
	_, err = s.Writer.Resource(resource).Namespace(current.GetNamespace()).
		Patch(ctx, current.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: names.FieldManager})
	if apierrors.IsForbidden(err) {
		// With its rights gone, the resource manages nothing anyway.
		return nil
	}
	return client.IgnoreNotFound(err)
}
