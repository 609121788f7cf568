package membership

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/names"
)

func (k *keeper) watch(mgr manager.Manager) error {
	b := newController(mgr, "mailbox").For(&v1alpha1.SpokeCluster{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: lifeChanged}))
	for _, kind := range append(enrol.MailboxObjects(""), &corev1.Secret{}) {
		var only []predicate.Predicate
		requests := ownerOf
		if _, isLease := kind.(*coordinationv1.Lease); isLease {
			only, requests = append(only, predicate.AnnotationChangedPredicate{}), k.noteHeartbeat
		}
		b = b.WatchesRawSource(source.Kind(k.mailboxes, kind, handler.EnqueueRequestsFromMapFunc(requests), only...))
	}
	return b.Complete(k)
}

// noteHeartbeat sees every version of a Lease. A pass may not, if a thief of an earlier credential overwrites each at once.
func (k *keeper) noteHeartbeat(ctx context.Context, lease client.Object) []reconcile.Request {
	if cluster, isMailbox := names.ClusterOf(lease.GetNamespace()); isMailbox {
		// If the cache cannot be read, the next heartbeat serves.
		roll, _ := enrol.ReadRoll(ctx, k.mailboxes, cluster)
		if enrolment := roll.Taken(lease.GetAnnotations()); enrolment != "" {
			k.taken.Store(enrolment, true)
		}
	}
	return ownerOf(ctx, lease)
}

func lifeChanged(e event.UpdateEvent) bool {
	was, is := e.ObjectOld, e.ObjectNew
	return was.GetUID() != is.GetUID() || is.GetDeletionTimestamp() != nil || len(was.GetFinalizers()) != len(is.GetFinalizers())
}

// ownerOf goes by where an object is, not by its label, which anyone can copy.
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
