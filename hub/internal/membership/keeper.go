package membership

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/go-multierror"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/kube"
	"nave.dev/nave/internal/mailbox"
	"nave.dev/nave/internal/names"
)

// releaseCheck paces the look into a leaving cluster's mailbox, which lasts mailbox.ReleaseTimeout at most.
const releaseCheck = 500 * time.Millisecond

// keeper keeps a mailbox for each SpokeCluster, and closes it when that is deleted.
type keeper struct {
	clusters  client.Reader
	mailboxes cache.Cache
	// live writes, and reads past the caches.
	live      client.Client
	clock     clock.PassiveClock
	termStart time.Time
}

func (k *keeper) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := &v1alpha1.SpokeCluster{}
	if err := k.clusters.Get(ctx, request.NamespacedName, cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if cluster.DeletionTimestamp != nil {
		return k.seeOut(ctx, cluster)
	}
	return reconcile.Result{}, multierror.Append(nil, k.repair(ctx, cluster), k.endEnrolment(ctx, cluster.Name)).ErrorOrNil()
}

func (k *keeper) repair(ctx context.Context, cluster *v1alpha1.SpokeCluster) error {
	damaged, err := mailbox.Damaged(ctx, k.mailboxes, cluster.Name)
	if err == nil && len(damaged) == 0 && controllerutil.ContainsFinalizer(cluster, names.Finalizer) {
		return nil
	}
	if staying, err := k.hold(ctx, cluster.Name); !staying || err != nil {
		return client.IgnoreNotFound(err)
	}
	// The end of a terminating namespace is an event of its own.
	if err := mailbox.Open(ctx, k.live, cluster.Name); !errors.Is(err, mailbox.ErrTerminating) {
		return err
	}
	return nil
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

// endEnrolment ends an enrolment's token once a heartbeat shows that the agent has traded it for its own, and with
// it the tokens of all earlier enrolments.
func (k *keeper) endEnrolment(ctx context.Context, cluster string) error {
	// These are read first: one of a newer enrolment then comes with that enrolment.
	var credentials corev1.SecretList
	if err := k.mailboxes.List(ctx, &credentials, client.InNamespace(names.Mailbox(cluster)), client.HasLabels{mailbox.LabelEnrolment}); err != nil {
		return err
	}
	var anchor corev1.Secret
	if err := k.mailboxes.Get(ctx, client.ObjectKeyFromObject(mailbox.Anchor(cluster)), &anchor); err != nil {
		return client.IgnoreNotFound(err)
	}
	var lease coordinationv1.Lease
	if err := k.mailboxes.Get(ctx, mailbox.LeaseKey(cluster), &lease); err != nil {
		return client.IgnoreNotFound(err)
	}
	if lease.Annotations[mailbox.AnnotationEnrolment] != string(anchor.UID) {
		return nil
	}
	for i := range credentials.Items {
		if earlier := &credentials.Items[i]; earlier.Labels[mailbox.LabelEnrolment] != string(anchor.UID) {
			if err := kube.Delete(ctx, k.live, earlier); err != nil {
				return err
			}
		}
	}
	// A conflict means that a newer enrolment has taken its place.
	if err := kube.Delete(ctx, k.live, &anchor, client.Preconditions{UID: &anchor.UID}); !apierrors.IsConflict(err) {
		return err
	}
	return nil
}

// seeOut lets a deleted SpokeCluster go, once its agent has had the chance to release its work.
func (k *keeper) seeOut(ctx context.Context, cluster *v1alpha1.SpokeCluster) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(cluster, names.Finalizer) {
		return reconcile.Result{}, nil
	}
	// A cluster that was deleted while no hub ran gets its full time.
	if min(k.clock.Since(cluster.DeletionTimestamp.Time), k.clock.Since(k.termStart)) < mailbox.ReleaseTimeout {
		releasing, err := mailbox.Releasing(ctx, k.live, cluster)
		if err != nil {
			return reconcile.Result{}, err
		}
		if releasing {
			return reconcile.Result{RequeueAfter: releaseCheck}, nil
		}
	}
	return reconcile.Result{}, mailbox.Dismiss(ctx, k.live, cluster)
}
