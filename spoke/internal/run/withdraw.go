package run

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

// withdrawPoll is how often to look whether a removed run's pods have gone. After a restart nothing watches them.
const withdrawPoll = 500 * time.Millisecond

// Withdraw implements local.Withdrawer. The pods go before the inventory does, which has the workspace.
func (r Reconciler) Withdraw(ctx context.Context, work local.Work) health.Verdict {
	r.Desk.LeaveAll(work.Owner)
	r.Tasks.forgetAll(work.Owner)
	if work.Order.State == v1alpha1.StateRelease {
		return health.Healthy()
	}
	var left corev1.PodList
	err := r.Tenants.Reader.List(ctx, &left, client.InNamespace(work.Owner.Namespace), client.MatchingLabels{v1alpha1.LabelRun: work.Owner.Name})
	if err != nil {
		return work.PodRefusal(err)
	}
	p, verdict := &pass{Reconciler: r, work: work}, health.Healthy()
	for i := range left.Items {
		pod := &left.Items[i]
		stranded := pod.DeletionTimestamp != nil && work.Health.Clock.Now().After(pod.DeletionTimestamp.Add(stopPatience))
		if pod.Labels[v1alpha1.LabelOwner] != "" && !stranded {
			p.halt(ctx, pod, true)
			work.RecheckIn(withdrawPoll)
			verdict = health.Progressing("waiting for its pods to go")
		}
	}
	return verdict
}
