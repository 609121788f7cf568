package membership

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/names"
)

const byClusterID = "status.clusterID"

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func (r *readinessReconciler) watch(ctx context.Context, mgr manager.Manager, mailboxes cache.Cache) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.SpokeCluster{}, byClusterID, clusterIDOf); err != nil {
		return err
	}
	return newController(mgr, "liveness").
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.SpokeCluster{}, r.clusterEvents())).
		WatchesRawSource(source.Kind(mailboxes, &coordinationv1.Lease{}, r.leaseEvents())).
		Complete(r)
}

func clusterIDOf(object client.Object) []string {
	if cluster, ok := object.(*v1alpha1.SpokeCluster); ok && cluster.Status.ClusterID != "" {
		return []string{cluster.Status.ClusterID}
	}
	return nil
}

// clusterEvents ignores what agents write to the status. It also queues any other SpokeCluster with the same cluster ID.
func (r *readinessReconciler) clusterEvents() handler.TypedEventHandler[*v1alpha1.SpokeCluster, reconcile.Request] {
	changed := func(ctx context.Context, cluster *v1alpha1.SpokeCluster, replaced bool, q queue) {
		if replaced {
			r.liveness.forget(cluster.Name)
		}
		r.liveness.recount.Send()
		q.Add(requestFor(cluster.Name))
		// A cache that sends events cannot fail to list.
		otherNames, _ := r.sameCluster(ctx, cluster)
		for i := range otherNames {
			q.Add(requestFor(otherNames[i].Name))
		}
	}
	return handler.TypedFuncs[*v1alpha1.SpokeCluster, reconcile.Request]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[*v1alpha1.SpokeCluster], q queue) {
			changed(ctx, e.Object, !e.IsInInitialList, q)
		},
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[*v1alpha1.SpokeCluster], q queue) {
			was, is := e.ObjectOld, e.ObjectNew
			if was.UID != is.UID || was.Generation != is.Generation || was.Status.ClusterID != is.Status.ClusterID ||
				!equality.Semantic.DeepEqual(hubFields(was.Status), hubFields(is.Status)) {
				changed(ctx, is, was.UID != is.UID, q)
			}
		},
		DeleteFunc: func(ctx context.Context, e event.TypedDeleteEvent[*v1alpha1.SpokeCluster], q queue) {
			log.FromContext(ctx).Info("The cluster has left", "cluster", e.Object.Name)
			changed(ctx, e.Object, true, q)
		},
	}
}

// leaseEvents notes heartbeats. A heartbeat that says nothing new causes no reconcile.
func (r *readinessReconciler) leaseEvents() handler.TypedEventHandler[*coordinationv1.Lease, reconcile.Request] {
	seen := func(lease *coordinationv1.Lease, q queue) {
		cluster, inMailbox := names.ClusterOf(lease.Namespace)
		if inMailbox && client.ObjectKeyFromObject(lease) == enrol.LeaseKey(cluster) && r.liveness.observe(cluster, heartbeatOf(lease)) {
			q.Add(requestFor(cluster))
		}
	}
	return handler.TypedFuncs[*coordinationv1.Lease, reconcile.Request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*coordinationv1.Lease], q queue) { seen(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[*coordinationv1.Lease], q queue) {
			seen(e.ObjectNew, q)
		},
	}
}
