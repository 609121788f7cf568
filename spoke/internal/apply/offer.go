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
	// editGrace is how long an object that an edit has dropped waits for a bundle to adopt it, since either Assignment of one
	// `kubectl apply` may arrive first. deletionGrace is shorter, because the user applies the adopting bundle in an earlier
	// command than the deletion.
	editGrace     = 2 * time.Second
	deletionGrace = time.Second

	// longestGrace bounds the further wait for orders that the courier has yet to store, as after an outage.
	longestGrace = 30 * time.Second
	arrivalPoll  = 100 * time.Millisecond
)

// adoptersOf returns the bundles that are waiting to adopt one of the inventory's objects.
func (s *Syncer) adoptersOf(ctx context.Context, ref assignment.Ref) ([]v1alpha1.ResourceID, error) {
	if assignment.Leaves(s.Order) {
		// The cluster is leaving the fleet. The resource has dropped nothing.
		return nil, nil
	}
	return s.Handover.Adopters(ctx, s.Owner, ref)
}

// handOver offers an object to its adopters, before a removal that cannot be undone. If the object is gone, it offers the outcome
// of its Job. The removal has to wait unless the verdict is fine.
func (s *Syncer) handOver(known *entry, current *live.Object, adopters []v1alpha1.ResourceID) health.Verdict {
	if len(adopters) == 0 {
		return s.awaitAdopter(known, current)
	}
	made := offer{from: s.Owner, pvcPrefixes: slices.Clone(known.PVCPrefixes)}
	if known.Job != nil {
		made.job = new(*known.Job)
	}
	if current != nil {
		made.uid = current.GetUID()
	} else if made.job == nil {
		return health.Healthy()
	}
	if s.Handover.put(known.Ref, made) {
		return health.Healthy()
	}
	s.wake(adopters...)
	// No watch tells when an adopter stops listing the object.
	s.summary.Retry, s.awaitsAdopter = true, true
	return health.Progressing("waiting for %s to take it over", adopters[0])
}

func (s *Syncer) awaitAdopter(known *entry, current *live.Object) health.Verdict {
	grace := s.graceFor(s.Order)
	// Each change of an App's configuration drops a copy with a generated name, which no bundle would list.
	copied := current != nil && s.Generated && IsConfig(known.Ref) && current.GetLabels()[v1alpha1.LabelApp] != ""
	waited := s.Health.Clock.Since(known.droppedAt)
	switch {
	case grace == 0 || copied:
		return health.Healthy()
	case waited < grace:
		s.RecheckIn(grace - waited)
	case waited < longestGrace && s.Handover.Arriving(s.Owner):
		s.RecheckIn(arrivalPoll)
	default:
		return health.Healthy()
	}
	s.awaitsAdopter = true
	return health.Progressing("will be deleted shortly, unless a bundle adopts it")
}

// graceFor returns how long the objects that an order drops wait for a bundle to adopt them.
func (t Traits) graceFor(order v1alpha1.Order) time.Duration {
	switch {
	case !t.HandsOver:
		return 0
	case order.State == v1alpha1.StateRun:
		return editGrace
	case order.KeepData || assignment.Leaves(order):
		// The share moves to another cluster, or this cluster leaves the fleet.
		return 0
	}
	return deletionGrace
}

// wake asks for passes over other resources when this pass is over, and its writes are there for them to see.
func (s *Syncer) wake(others ...v1alpha1.ResourceID) {
	for _, other := range others {
		if !slices.Contains(s.toWake, other) {
			s.toWake = append(s.toWake, other)
		}
	}
}
