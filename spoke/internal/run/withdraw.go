package run

import (
	"context"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

// withdrawPoll is how often to look whether a removed run's pods have gone. After a restart nothing watches them.
const withdrawPoll = 500 * time.Millisecond

// withdraw deletes the run's pods. That comes before the removal of the inventory, which has the workspace that they mount.
func (r Reconciler) withdraw(ctx context.Context, work local.Work) health.Verdict {
	r.Workers.LeaveAll(work.Owner)
	r.Scripts.forgetAll(work.Owner)
	d, verdict := &driver{Reconciler: r, work: work}, health.Healthy()
	left, err := d.podsOfRun(ctx)
	if err == nil {
		err = d.removeFinalizers(ctx, left)
	}
	if err != nil {
		return work.PodRefusal(err)
	}
	if work.Order.State == v1alpha1.StateRelease {
		return verdict
	}
	for i := range left {
		pod := &left[i]
		stranded := pod.DeletionTimestamp != nil && work.Health.Clock.Now().After(pod.DeletionTimestamp.Add(stopPatience))
		if !stranded {
			d.halt(ctx, pod, true)
			work.RecheckIn(withdrawPoll)
			verdict = health.Progressing("waiting for its pods to go")
		}
	}
	return verdict
}
