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

func (j *judge) watch(ctx context.Context, mgr manager.Manager, mailboxes cache.Cache) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.SpokeCluster{}, byClusterID, clusterIDOf); err != nil {
		return err
	}
	return newController(mgr, "liveness").
		WatchesRawSource(source.Kind(mgr.GetCache(), &v1alpha1.SpokeCluster{}, j.clusterEvents())).
		WatchesRawSource(source.Kind(mailboxes, &coordinationv1.Lease{}, j.leaseEvents())).
		Complete(j)
}

func clusterIDOf(object client.Object) []string {
	if cluster, ok := object.(*v1alpha1.SpokeCluster); ok && cluster.Status.ClusterID != "" {
		return []string{cluster.Status.ClusterID}
	}
	return nil
}

// clusterEvents passes over what agents report, and also wakes the other names of the same cluster.
func (j *judge) clusterEvents() handler.TypedEventHandler[*v1alpha1.SpokeCluster, reconcile.Request] {
	changed := func(ctx context.Context, cluster *v1alpha1.SpokeCluster, isAnother bool, q queue) {
		if isAnother {
			j.liveness.forget(cluster.Name)
		}
		j.liveness.recount()
		q.Add(requestFor(cluster.Name))
		// A cache that sends events cannot fail to list.
		otherNames, _ := j.sameCluster(ctx, cluster)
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

// leaseEvents records heartbeats. One that says nothing new costs no reconcile.
func (j *judge) leaseEvents() handler.TypedEventHandler[*coordinationv1.Lease, reconcile.Request] {
	seen := func(lease *coordinationv1.Lease, q queue) {
		cluster, inMailbox := names.ClusterOf(lease.Namespace)
		if inMailbox && client.ObjectKeyFromObject(lease) == enrol.LeaseKey(cluster) && j.liveness.observe(cluster, beatOf(lease)) {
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
