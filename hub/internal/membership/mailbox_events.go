package membership

import (
	"cmp"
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

func (m *mailboxReconciler) watch(mgr manager.Manager) error {
	b := newController(mgr, "mailbox").For(&v1alpha1.SpokeCluster{}, builder.WithPredicates(predicate.Funcs{UpdateFunc: lifeChanged}))
	for _, kind := range append(enrol.MailboxObjects(""), &corev1.Secret{}) {
		var only []predicate.Predicate
		requests := ownerOf
		if _, isLease := kind.(*coordinationv1.Lease); isLease {
			only, requests = append(only, predicate.AnnotationChangedPredicate{}), m.noteHeartbeat
		}
		b = b.WatchesRawSource(source.Kind(m.mailboxes, kind, handler.EnqueueRequestsFromMapFunc(requests), only...))
	}
	return b.Complete(m)
}

// noteHeartbeat sees every version of a Lease. Reconcile may miss the agent's versions, if somebody who stole an earlier
// credential overwrites each of them at once.
func (m *mailboxReconciler) noteHeartbeat(ctx context.Context, lease client.Object) []reconcile.Request {
	if cluster, isMailbox := names.ClusterOf(lease.GetNamespace()); isMailbox {
		// If the cache cannot be read, the next heartbeat tries again.
		enrolments, _ := enrol.ReadEnrolments(ctx, m.mailboxes, cluster)
		if enrolment := enrolments.Taken(lease.GetAnnotations()); enrolment != "" {
			m.taken.Store(enrolment, true)
		}
	}
	return ownerOf(ctx, lease)
}

func lifeChanged(e event.UpdateEvent) bool {
	was, is := e.ObjectOld, e.ObjectNew
	return was.GetUID() != is.GetUID() || is.GetDeletionTimestamp() != nil || len(was.GetFinalizers()) != len(is.GetFinalizers())
}

// ownerOf finds an object's cluster by its namespace or name, and not by its label, which anyone can copy.
func ownerOf(_ context.Context, object client.Object) []reconcile.Request {
	if cluster, isMailbox := names.ClusterOf(cmp.Or(object.GetNamespace(), object.GetName())); isMailbox {
		return []reconcile.Request{requestFor(cluster)}
	}
	return nil
}
