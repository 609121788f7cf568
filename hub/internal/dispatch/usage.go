package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/usage"
)

// UsageDelay gathers the changes to all of a cluster's shares into one write of its status.
const UsageDelay = 3 * time.Second

// keepUp returns the loop that brings the status of each item of a queue up to date, until its context ends.
func (d *Dispatcher) keepUp(queue pace.Queue[string], item string, update func(context.Context, string) error) manager.RunnableFunc {
	return func(ctx context.Context) error {
		defer context.AfterFunc(ctx, queue.ShutDown)()
		if d.AwaitSynced(ctx) != nil {
			return nil
		}
		for {
			name, shutdown := queue.Get()
			if shutdown {
				return nil
			}
			if err := update(ctx, name); err == nil {
				queue.Forget(name)
			} else if ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "A status could not be stored", item, name)
				queue.AddRateLimited(name)
			}
			queue.Done(name)
		}
	}
}

// account keeps up to date the parts of a SpokeCluster's status that follow from its mailbox.
func (d *Dispatcher) account(ctx context.Context, name string) error {
	cluster := &v1alpha1.SpokeCluster{}
	if err := d.cache.Get(ctx, client.ObjectKey{Name: name}, cluster); err != nil {
		return client.IgnoreNotFound(err)
	}
	return errors.Join(d.sumUsage(ctx, cluster.DeepCopy()), d.liftFence(ctx, cluster))
}

// sumUsage keeps status.usage at the sum of what the cluster's mailbox reports.
func (d *Dispatcher) sumUsage(ctx context.Context, cluster *v1alpha1.SpokeCluster) error {
	var tally usage.Tally
	name := cluster.Name
	stale := !meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady)
	d.assignments.each(name, func(stored *decide.Assignment) {
		if report := stored.Status.Usage; report != nil {
			tally.Add(&v1alpha1.UsageReport{Own: report.Own}, stale)
		}
	})
	sum := tally.Status()
	if equality.Semantic.DeepEqual(sum, cluster.Status.Usage) {
		return nil
	}
	err := d.Live.Status().Patch(ctx, cluster, kube.JSONPatch(kube.Set("/status/usage", sum)))
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the usage of SpokeCluster %s: %w", name, err)
	}
	return nil
}

// UsageOfRuns is a Workflow's usage. All of it is shared, since each run counts its own.
func (d *Dispatcher) UsageOfRuns(namespace string, runs []decide.RunEntry) *v1alpha1.UsageStatus {
	var tally usage.Tally
	situation := decide.Situation{Clusters: d.fleet.snapshot()}
	for _, run := range runs {
		situation.TallyUsage(&tally, d.assignments.of(runID(namespace, run.Name)))
	}
	status := tally.Status()
	if status != nil {
		status.Shared = status.Usage.DeepCopy()
	}
	return status
}
