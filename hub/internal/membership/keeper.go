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

// releaseCheck paces the look into a leaving cluster's mailbox, which lasts enrol.ReleaseTimeout at most.
const releaseCheck = 500 * time.Millisecond

// keeper keeps a mailbox for each SpokeCluster, and closes it when that is deleted.
type keeper struct {
	clusters  client.Reader
	mailboxes cache.Cache
	// live writes, and reads past the caches.
	live      client.Client
	clock     clock.PassiveClock
	termStart time.Time
	// taken has the enrolments that any heartbeat of this term has shown to be in use.
	taken sync.Map
}

func (k *keeper) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := &v1alpha1.SpokeCluster{}
	if err := k.clusters.Get(ctx, request.NamespacedName, cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if cluster.DeletionTimestamp != nil {
		return k.seeOut(ctx, cluster)
	}
	return reconcile.Result{}, multierror.Append(nil, k.repair(ctx, cluster), k.settle(ctx, cluster.Name)).ErrorOrNil()
}

func (k *keeper) repair(ctx context.Context, cluster *v1alpha1.SpokeCluster) error {
	damaged, err := enrol.Damaged(ctx, k.mailboxes, cluster.Name)
	if err == nil && len(damaged) == 0 && controllerutil.ContainsFinalizer(cluster, names.Finalizer) {
		return nil
	}
	if staying, err := k.hold(ctx, cluster.Name); !staying || err != nil {
		return client.IgnoreNotFound(err)
	}
	// The end of a terminating namespace is an event of its own.
	err = enrol.OpenMailbox(ctx, k.live, cluster.Name)
	terminating, is := errors.AsType[*enrol.TerminatingError](err)
	if !is {
		return err
	}
	if terminating.Holdup == "" {
		return nil
	}
	about, err := kube.Manifest(cluster)
	if err == nil {
		kube.SendEvent(ctx, k.live, about, kube.Event{Source: "nave-hub", Warning: true, Reason: "MailboxTerminating", Message: terminating.Error()})
	}
	return err
}

// hold makes sure of the finalizer. It reads past the cache, since what looks like damage may be a `nave leave` that
// the cache has not shown yet.
func (k *keeper) hold(ctx context.Context, name string) (staying bool, err error) {
	err = kube.RetryOnConflict(retry.DefaultRetry, func() error {
		cluster := &v1alpha1.SpokeCluster{}
		if err := k.live.Get(ctx, client.ObjectKey{Name: name}, cluster); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(cluster.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if staying = cluster.DeletionTimestamp == nil; staying && controllerutil.AddFinalizer(cluster, names.Finalizer) {
			return k.live.Patch(ctx, cluster, patch)
		}
		return nil
	})
	return staying, err
}

// settle ends a cluster's earlier credentials once a heartbeat shows that the agent has the latest, and keeps its spare token.
func (k *keeper) settle(ctx context.Context, cluster string) error {
	if hint, err := k.settlement(ctx, k.mailboxes, cluster); err != nil || hint.Empty() {
		return err
	}
	// A cache may show a new ServiceAccount before the enrolment that it belongs to.
	due, err := k.settlement(ctx, k.live, cluster)
	if err != nil {
		return err
	}
	for _, object := range due.Delete {
		if err := kube.Delete(ctx, k.live, object); err != nil {
			return err
		}
	}
	if due.Create == nil {
		return nil
	}
	if err := k.live.Create(ctx, due.Create); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create %s: %w", kube.Describe(due.Create), err)
	}
	return nil
}

func (k *keeper) settlement(ctx context.Context, hub client.Reader, cluster string) (enrol.Settlement, error) {
	roll, err := enrol.ReadRoll(ctx, hub, cluster)
	if err != nil {
		return enrol.Settlement{}, err
	}
	var lease coordinationv1.Lease
	if err := hub.Get(ctx, enrol.LeaseKey(cluster), &lease); err != nil {
		return enrol.Settlement{}, client.IgnoreNotFound(err)
	}
	return roll.Settle(lease.Annotations, func(enrolment string) bool {
		_, taken := k.taken.Load(enrolment)
		return taken
	}), nil
}

// seeOut lets a deleted SpokeCluster go, once its agent has had the chance to release its work.
func (k *keeper) seeOut(ctx context.Context, cluster *v1alpha1.SpokeCluster) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(cluster, names.Finalizer) {
		return reconcile.Result{}, nil
	}
	// A cluster that was deleted while no hub ran gets its full time.
	if min(k.clock.Since(cluster.DeletionTimestamp.Time), k.clock.Since(k.termStart)) < enrol.ReleaseTimeout {
		releasing, err := enrol.Releasing(ctx, k.live, cluster)
		if err != nil {
			return reconcile.Result{}, err
		}
		if releasing {
			return reconcile.Result{RequeueAfter: releaseCheck}, nil
		}
	}
	return reconcile.Result{}, enrol.Dismiss(ctx, k.live, cluster)
}
