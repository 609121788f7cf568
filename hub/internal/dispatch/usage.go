package dispatch

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/usage"
)

// usageDelay gathers the changes to all of a cluster's shares into one write of its status.
const usageDelay = 3 * time.Second

// keepAccounts keeps each SpokeCluster's status.usage at the sum of what its mailbox reports, until ctx ends.
func (r *reconciler) keepAccounts(ctx context.Context) error {
	defer context.AfterFunc(ctx, r.accounts.ShutDown)()
	select {
	case <-r.synced:
	case <-ctx.Done():
	}
	for {
		name, shutdown := r.accounts.Get()
		if shutdown {
			return nil
		}
		if err := r.account(ctx, name); err == nil {
			r.accounts.Forget(name)
		} else if ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "A cluster's usage could not be stored", "cluster", name)
			r.accounts.AddRateLimited(name)
		}
		r.accounts.Done(name)
	}
}

func (r *reconciler) account(ctx context.Context, name string) error {
	cluster := &v1alpha1.SpokeCluster{}
	if err := r.cache.Get(ctx, client.ObjectKey{Name: name}, cluster); err != nil {
		return client.IgnoreNotFound(err)
	}
	var tally usage.Tally
	stale := !meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady)
	r.assignments.visit(name, func(stored *decide.Assignment) {
		if report := stored.Status.Usage; report != nil {
			tally.Add(&v1alpha1.UsageReport{Own: report.Own}, stale)
		}
	})
	sum := tally.Status()
	if equality.Semantic.DeepEqual(sum, cluster.Status.Usage) {
		return nil
	}
	patch, err := json.Marshal([]operation{field("/status/usage", sum)})
	if err == nil {
		err = r.live.Status().Patch(ctx, cluster, client.RawPatch(types.JSONPatchType, patch))
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the usage of SpokeCluster %s: %w", name, err)
	}
	return nil
}

// usageOfRuns is a Workflow's usage. All of it is shared, since each run counts its own.
func (r *reconciler) usageOfRuns(namespace string, runs []decide.RunEntry) *v1alpha1.UsageStatus {
	var tally usage.Tally
	clusters := r.fleet.snapshot()
	for _, run := range runs {
		decide.TallyUsage(&tally, clusters, r.assignments.of(runID(namespace, run.Name)))
	}
	status := tally.Status()
	if status != nil {
		status.Shared = status.Usage.DeepCopy()
	}
	return status
}
