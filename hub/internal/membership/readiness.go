package membership

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
)

// readinessReconciler writes the hub's part of each SpokeCluster's status.
type readinessReconciler struct {
	clusters client.Reader
	// live writes, and reads past the caches.
	live     client.Client
	liveness *Liveness
}

func (r *readinessReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := &v1alpha1.SpokeCluster{}
	if err := r.clusters.Get(ctx, request.NamespacedName, cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	found, err := r.examine(ctx, cluster)
	if err != nil {
		return reconcile.Result{}, err
	}
	if err := r.report(ctx, cluster, found); err != nil {
		return reconcile.Result{}, err
	}
	if !found.lastHeard.ever || found.silent {
		return reconcile.Result{}, nil
	}
	untilSilent := r.liveness.unknownAfter - r.liveness.clock.Since(found.lastHeard.last)
	return reconcile.Result{RequeueAfter: max(untilSilent, time.Millisecond)}, nil
}

func (r *readinessReconciler) examine(ctx context.Context, cluster *v1alpha1.SpokeCluster) (finding, error) {
	sameCluster, err := r.sameCluster(ctx, cluster)
	if err != nil {
		return finding{}, err
	}
	listen := func() finding {
		heard := r.liveness.hear(cluster)
		silent := heard.silentFor(r.liveness.unknownAfter, r.liveness.clock.Now())
		return finding{lastHeard: heard, silent: silent, original: originalOf(cluster, sameCluster)}
	}
	if found := listen(); !found.silent || found.original != "" || readyReason(cluster) == v1alpha1.ReasonSilent {
		return found, nil
	}
	// A stalled watch looks like silence, so read the Lease from the API server before calling the cluster silent.
	var lease coordinationv1.Lease
	err = r.live.Get(ctx, enrol.LeaseKey(cluster.Name), &lease)
	if client.IgnoreNotFound(err) != nil {
		return finding{}, fmt.Errorf("read the heartbeat: %w", err)
	}
	if err == nil {
		r.liveness.observe(cluster.Name, heartbeatOf(&lease))
	}
	return listen(), nil
}

func (r *readinessReconciler) report(ctx context.Context, cluster *v1alpha1.SpokeCluster, found finding) error {
	after := cluster.DeepCopy()
	setStatus(after, found, r.liveness.clock.Now())
	if equality.Semantic.DeepEqual(cluster.Status, after.Status) {
		return nil
	}
	if err := r.live.Status().Patch(ctx, after, client.MergeFrom(cluster)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	if reason := readyReason(after); reason != readyReason(cluster) {
		log.FromContext(ctx).Info("The cluster's readiness changed", "cluster", cluster.Name, "reason", reason)
	}
	return nil
}

// members returns every SpokeCluster, shared with the cache.
func (r *readinessReconciler) members(ctx context.Context) ([]v1alpha1.SpokeCluster, error) {
	var list v1alpha1.SpokeClusterList
	err := r.clusters.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// sameCluster returns the SpokeClusters that have the cluster's ID, shared with the cache.
func (r *readinessReconciler) sameCluster(ctx context.Context, cluster *v1alpha1.SpokeCluster) ([]v1alpha1.SpokeCluster, error) {
	var list v1alpha1.SpokeClusterList
	err := r.clusters.List(ctx, &list, client.MatchingFields{byClusterID: cluster.Status.ClusterID}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}
