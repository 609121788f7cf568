package apply

import (
	"context"
	"slices"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/live"
)

const (
	// editGrace is how long an object that an edit has dropped waits for a claim. The Assignments of one kubectl apply
	// arrive in any order. deletionGrace is shorter, since the claim is applied by an earlier command than the deletion.
	editGrace     = 2 * time.Second
	deletionGrace = time.Second

	// longestGrace bounds the further wait for orders that the courier has yet to store, as after an outage.
	longestGrace = 30 * time.Second
	arrivalPoll  = 100 * time.Millisecond
)

// claimantsOf returns the bundles that wait for one of the inventory's objects.
func (s *Session) claimantsOf(ctx context.Context, ref assignment.Ref) ([]v1alpha1.ResourceID, error) {
	if assignment.Leaves(s.Order) {
		// The resource lives on, and has dropped nothing.
		return nil, nil
	}
	return s.Exchange.Claimants(ctx, s.Owner, ref)
}

// passOn comes before a removal that cannot be undone: that of an object, or without one, of what the ledger remembers.
// The removal has to wait unless the verdict is fine.
func (s *Session) passOn(known *entry, current *live.Object, claimants []v1alpha1.ResourceID) health.Verdict {
	if len(claimants) == 0 {
		return s.awaitClaim(known, current)
	}
	made := offer{from: s.Owner, claimPrefixes: slices.Clone(known.ClaimPrefixes)}
	if known.Job != nil {
		made.job = new(*known.Job)
	}
	if current != nil {
		made.uid = current.GetUID()
	} else if made.job == nil {
		return health.Healthy()
	}
	if s.Exchange.put(known.Ref, made) {
		return health.Healthy()
	}
	s.wake(claimants...)
	// No watch tells of a claim that is dropped.
	s.summary.Retry, s.passing = true, true
	return health.Progressing("waiting for %s to take it over", claimants[0])
}

func (s *Session) awaitClaim(known *entry, current *live.Object) health.Verdict {
	grace := graceFor(s.Owner.Kind, s.Order)
	// Each change of an App's configuration drops a copy, under a name that nobody has chosen.
	copied := current != nil && s.Owner.Kind == assignment.KindApp && IsConfig(known.Ref) && current.GetLabels()[v1alpha1.LabelApp] != ""
	waited := s.Health.Clock.Since(known.droppedAt)
	switch {
	case grace == 0 || copied:
		return health.Healthy()
	case waited < grace:
		s.RecheckIn(grace - waited)
	case waited < longestGrace && s.Exchange.Arriving(s.Owner):
		s.RecheckIn(arrivalPoll)
	default:
		return health.Healthy()
	}
	s.passing = true
	return health.Progressing("waiting a moment, in case a bundle claims it")
}

// graceFor returns how long the objects that an order drops wait for a claim.
func graceFor(kind string, order v1alpha1.Order) time.Duration {
	switch {
	case kind != assignment.KindApp && kind != assignment.KindBundle && kind != assignment.KindClusterBundle:
		return 0
	case order.State == v1alpha1.StateRun:
		return editGrace
	case order.KeepData || assignment.Leaves(order):
		// The work moves, or the cluster leaves.
		return 0
	}
	return deletionGrace
}

// wake asks for passes over other resources when this pass is over, and its writes are there for them to see.
func (s *Session) wake(others ...v1alpha1.ResourceID) {
	for _, other := range others {
		if !slices.Contains(s.toWake, other) {
			s.toWake = append(s.toWake, other)
		}
	}
}
