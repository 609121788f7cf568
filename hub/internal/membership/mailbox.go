package membership

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-multierror"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// releaseCheck is how often a leaving cluster's mailbox is checked, for at most enrol.ReleaseTimeout.
const releaseCheck = 500 * time.Millisecond

// mailboxReconciler keeps a mailbox for each SpokeCluster, and closes the mailbox when the SpokeCluster is deleted.
type mailboxReconciler struct {
	clusters  client.Reader
	mailboxes cache.Cache
	// live writes, and reads past the caches.
	live      client.Client
	clock     clock.PassiveClock
	termStart time.Time
	// taken holds the IDs of the enrolments that a heartbeat of this term has shown to be in use.
	taken sync.Map
}

func (m *mailboxReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := &v1alpha1.SpokeCluster{}
	if err := m.clusters.Get(ctx, request.NamespacedName, cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if cluster.DeletionTimestamp != nil {
		return m.finalize(ctx, cluster)
	}
	return reconcile.Result{}, multierror.Append(nil, m.repair(ctx, cluster), m.settle(ctx, cluster.Name)).ErrorOrNil()
}

func (m *mailboxReconciler) repair(ctx context.Context, cluster *v1alpha1.SpokeCluster) error {
	damaged, err := enrol.Damaged(ctx, m.mailboxes, cluster.Name)
	if err == nil && len(damaged) == 0 && controllerutil.ContainsFinalizer(cluster, names.Finalizer) {
		return nil
	}
	if staying, err := m.ensureFinalizer(ctx, cluster.Name); !staying || err != nil {
		return client.IgnoreNotFound(err)
	}
	// A terminating namespace needs no retry: its removal causes another reconcile.
	err = enrol.OpenMailbox(ctx, m.live, cluster.Name)
	terminating, is := errors.AsType[*enrol.TerminatingError](err)
	if !is {
		return err
	}
	if terminating.Holdup == "" {
		return nil
	}
	about, err := kube.Manifest(cluster)
	if err == nil {
		kube.SendEvent(ctx, m.live, about, kube.Event{Source: "nave-hub", Warning: true, Reason: "MailboxTerminating", Message: terminating.Error()})
	}
	return err
}

// ensureFinalizer adds the finalizer, unless the cluster is leaving. It reads from the API server, since what looks like
// damage may be a `nave leave` that the cache does not show yet.
func (m *mailboxReconciler) ensureFinalizer(ctx context.Context, name string) (staying bool, err error) {
	err = kube.RetryOnConflict(retry.DefaultRetry, func() error {
		cluster := &v1alpha1.SpokeCluster{}
		if err := m.live.Get(ctx, client.ObjectKey{Name: name}, cluster); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(cluster.DeepCopy(), client.MergeFromWithOptimisticLock{})
		staying = cluster.DeletionTimestamp == nil
		if staying && controllerutil.AddFinalizer(cluster, names.Finalizer) {
			return m.live.Patch(ctx, cluster, patch)
		}
		return nil
	})
	return staying, err
}

// settle revokes a cluster's earlier credentials once a heartbeat shows that the agent uses the latest. It also creates or
// deletes the agent's spare token.
func (m *mailboxReconciler) settle(ctx context.Context, cluster string) error {
	if hint, err := m.settlement(ctx, m.mailboxes, cluster); err != nil || hint.Empty() {
		return err
	}
	// The cache only gives a hint: it may show a new ServiceAccount before its enrolment, and so make it look like a
	// leftover.
	due, err := m.settlement(ctx, m.live, cluster)
	if err != nil {
		return err
	}
	for _, object := range due.Delete {
		if err := kube.Delete(ctx, m.live, object); err != nil {
			return err
		}
	}
	if due.Create == nil {
		return nil
	}
	if err := m.live.Create(ctx, due.Create); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create %s: %w", kube.Describe(due.Create), err)
	}
	return nil
}

func (m *mailboxReconciler) settlement(ctx context.Context, hub client.Reader, cluster string) (enrol.Settlement, error) {
	enrolments, err := enrol.ReadEnrolments(ctx, hub, cluster)
	if err != nil {
		return enrol.Settlement{}, err
	}
	var lease coordinationv1.Lease
	if err := hub.Get(ctx, enrol.LeaseKey(cluster), &lease); err != nil {
		return enrol.Settlement{}, client.IgnoreNotFound(err)
	}
	return enrolments.Settle(lease.Annotations, func(enrolment string) bool {
		_, taken := m.taken.Load(enrolment)
		return taken
	}), nil
}

// finalize removes a deleted SpokeCluster's mailbox and finalizer, once its agent has had time to release its objects.
func (m *mailboxReconciler) finalize(ctx context.Context, cluster *v1alpha1.SpokeCluster) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(cluster, names.Finalizer) {
		return reconcile.Result{}, nil
	}
	// A cluster that was deleted while no hub ran gets its full time.
	if min(m.clock.Since(cluster.DeletionTimestamp.Time), m.clock.Since(m.termStart)) < enrol.ReleaseTimeout {
		releasing, err := enrol.Releasing(ctx, m.live, cluster)
		if err != nil {
			return reconcile.Result{}, err
		}
		if releasing {
			return reconcile.Result{RequeueAfter: releaseCheck}, nil
		}
	}
	return reconcile.Result{}, enrol.Dismiss(ctx, m.live, cluster)
}
