package membership

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/mailbox"
	"nave.dev/nave/internal/names"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// clusterEvents passes over what agents report, and also wakes the other names of the same cluster.
func (r *reconciler) clusterEvents() handler.EventHandler {
	changed := func(ctx context.Context, object client.Object, q queue) {
		r.liveness.recount()
		q.Add(requestFor(object.GetName()))
		if cluster, ok := object.(*v1alpha1.SpokeCluster); ok {
			// The cache cannot fail to list once it sends events.
			namesakes, _ := r.sameCluster(ctx, cluster)
			for i := range namesakes {
				q.Add(requestFor(namesakes[i].Name))
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { changed(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			if matters(e.ObjectOld, e.ObjectNew) {
				changed(ctx, e.ObjectNew, q)
			}
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) {
			r.liveness.forget(e.Object.GetName())
			changed(ctx, e.Object, q)
		},
	}
}

func matters(before, after client.Object) bool {
	was, wasCluster := before.(*v1alpha1.SpokeCluster)
	is, isCluster := after.(*v1alpha1.SpokeCluster)
	return !wasCluster || !isCluster ||
		was.UID != is.UID || was.Generation != is.Generation || len(was.Finalizers) != len(is.Finalizers) ||
		was.Status.ClusterID != is.Status.ClusterID || !equality.Semantic.DeepEqual(hubFields(was.Status), hubFields(is.Status))
}

// leaseEvents records heartbeats. One that says nothing new costs no reconcile.
func (r *reconciler) leaseEvents() handler.EventHandler {
	seen := func(object client.Object, always bool, q queue) {
		lease, isLease := object.(*coordinationv1.Lease)
		cluster, inMailbox := names.ClusterOf(object.GetNamespace())
		if isLease && inMailbox && lease.Name == mailbox.Lease && (r.liveness.observe(cluster, beatOf(lease)) || always) {
			q.Add(requestFor(cluster))
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { seen(e.Object, true, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { seen(e.ObjectNew, false, q) },
		DeleteFunc: handler.EnqueueRequestsFromMapFunc(ownerOf).Delete,
	}
}

// ownerOf goes by where an object is, not by its label, whose value anyone can copy.
func ownerOf(_ context.Context, object client.Object) []reconcile.Request {
	place := object.GetNamespace()
	if place == "" {
		place = object.GetName()
	}
	if cluster, isMailbox := names.ClusterOf(place); isMailbox {
		return []reconcile.Request{requestFor(cluster)}
	}
	return nil
}

func clusterIDOf(object client.Object) []string {
	if cluster, ok := object.(*v1alpha1.SpokeCluster); ok && cluster.Status.ClusterID != "" {
		return []string{cluster.Status.ClusterID}
	}
	return nil
}

func requestFor(cluster string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: cluster}}
}
