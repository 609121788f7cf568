package workers

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/tenant"
)

// Request asks for a worker for one attempt of a step.
type Request struct {
	Pool, Attempt, Step string
	// Since decides the place in the queue.
	Since time.Time
}

// Claimed is a worker that a run has claimed.
type Claimed struct {
	tenant.Container
	UID           types.UID
	Attempt, Step string
	// Needed says that others are waiting for a worker, so this one's place in the pool should be freed soon.
	Needed bool
	// Outlived says that the worker's first container has exited, and that another container keeps the pod running.
	Outlived bool
}

func claimedOf(w *worker) Claimed {
	return Claimed{Container: containerOf(w), UID: w.UID, Attempt: w.claim.attempt, Step: w.Labels[v1alpha1.LabelStep], Outlived: w.outlived}
}

// Claim claims a worker for a step, or returns the one that the step has claimed already. If there is none yet, the request stays
// in the queue until Leave.
func (r *Registry) Claim(ctx context.Context, work local.Work, request Request) (*Claimed, health.Verdict) {
	w, verdict := r.take(ctx, work, poolID(work.Owner.Namespace, request.Pool), waiter{claim: claim{work.Owner, request.Attempt}, created: request.Since}, metav1.ObjectMeta{
		Labels:      map[string]string{v1alpha1.LabelRun: work.Owner.Name, v1alpha1.LabelStep: request.Step},
		Annotations: map[string]string{assignment.AnnotationStepAttempt: request.Attempt, assignment.AnnotationStartedAt: request.Since.UTC().Format(time.RFC3339Nano)},
	})
	if w == nil {
		return nil, verdict
	}
	r.Leave(work.Owner, request.Attempt)
	return new(claimedOf(w)), verdict
}

// ClaimedBy returns a run's workers that are still running.
func (r *Registry) ClaimedBy(run v1alpha1.ResourceID) (claimed []Claimed) {
	for _, pool := range r.poolsIn(run.Namespace) {
		waiting, idle := r.queueOf(pool)
		for _, w := range r.workersOf(pool) {
			if w.claim.claimant == run && (w.usable() || w.outlived) {
				one := claimedOf(w)
				one.Needed = len(waiting) > len(idle)
				claimed = append(claimed, one)
			}
		}
	}
	return claimed
}
