package membership

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-multierror"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/kube"
	"nave.dev/nave/internal/mailbox"
	"nave.dev/nave/internal/names"
)

// releaseCheck paces the look into a leaving cluster's mailbox, which lasts mailbox.ReleaseTimeout at most.
const releaseCheck = 500 * time.Millisecond

type reconciler struct {
	clusters  client.Reader
	mailboxes client.Reader
	// live writes, and reads past the caches.
	live     client.Client
	liveness *Liveness
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := &v1alpha1.SpokeCluster{}
	if err := r.clusters.Get(ctx, request.NamespacedName, cluster); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	due, err := r.report(ctx, cluster)
	failures := multierror.Append(nil, err)
	if cluster.DeletionTimestamp == nil {
		failures = multierror.Append(failures, r.keepMailbox(ctx, cluster), r.endEnrolment(ctx, cluster))
	} else {
		waiting, err := r.seeOut(ctx, cluster)
		if failures = multierror.Append(failures, err); waiting {
			due = releaseCheck
		}
	}
	if err := failures.ErrorOrNil(); err != nil {
		return reconcile.Result{}, errors.New(kube.Explain(err))
	}
	return reconcile.Result{RequeueAfter: due}, nil
}

// report writes the hub's part of the status, and returns when silence would change it, or 0 if it would not.
func (r *reconciler) report(ctx context.Context, cluster *v1alpha1.SpokeCluster) (time.Duration, error) {
	found, err := r.examine(ctx, cluster)
	if err != nil {
		return 0, err
	}
	now, after := r.liveness.clock.Now(), cluster.DeepCopy()
	setStatus(after, found, now)
	if !equality.Semantic.DeepEqual(cluster.Status, after.Status) {
		if err := r.live.Status().Patch(ctx, after, client.MergeFrom(cluster)); client.IgnoreNotFound(err) != nil {
			return 0, fmt.Errorf("write the status: %w", err)
		}
		if reason := readyReason(after); reason != readyReason(cluster) {
			log.FromContext(ctx).Info("The cluster's readiness changed", "reason", reason)
		}
	}
	if !found.hearing.ever || found.silent {
		return 0, nil
	}
	return max(found.hearing.last.Add(r.liveness.unknownAfter).Sub(now), time.Millisecond), nil
}

func (r *reconciler) examine(ctx context.Context, cluster *v1alpha1.SpokeCluster) (finding, error) {
	sameCluster, err := r.sameCluster(ctx, cluster)
	if err != nil {
		return finding{}, err
	}
	listen := func() finding {
		heard := r.liveness.hear(cluster)
		silent := heard.silentFor(r.liveness.unknownAfter, r.liveness.clock.Now())
		return finding{hearing: heard, silent: silent, original: originalOf(cluster, sameCluster)}
	}
	if found := listen(); !found.silent || found.original != "" || readyReason(cluster) == v1alpha1.ReasonSilent {
		return found, nil
	}
	// A stalled watch looks like silence, so the server has the last word.
	var lease coordinationv1.Lease
	err = r.live.Get(ctx, client.ObjectKey{Namespace: names.Mailbox(cluster.Name), Name: mailbox.Lease}, &lease)
	if client.IgnoreNotFound(err) != nil {
		return finding{}, fmt.Errorf("read the heartbeat: %w", err)
	}
	r.liveness.observe(cluster.Name, beatOf(&lease))
	return listen(), nil
}

func (r *reconciler) keepMailbox(ctx context.Context, cached *v1alpha1.SpokeCluster) error {
	damaged, err := mailbox.Damaged(ctx, r.mailboxes, cached.Name)
	if err == nil && len(damaged) == 0 && controllerutil.ContainsFinalizer(cached, names.Finalizer) {
		return nil
	}
	// The damage may be a `nave leave` that the cache has not shown yet.
	cluster := &v1alpha1.SpokeCluster{}
	if err := r.live.Get(ctx, client.ObjectKeyFromObject(cached), cluster); err != nil || cluster.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	patch := client.MergeFromWithOptions(cluster.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if controllerutil.AddFinalizer(cluster, names.Finalizer) {
		if err := r.live.Patch(ctx, cluster, patch); err != nil {
			return fmt.Errorf("add the finalizer: %w", err)
		}
	}
	// The end of a terminating namespace is an event of its own.
	if err := mailbox.Open(ctx, r.live, cluster.Name); !errors.Is(err, mailbox.ErrTerminating) {
		return err
	}
	return nil
}

// endEnrolment ends an enrolment's token once a heartbeat shows that the agent has traded it for its own.
func (r *reconciler) endEnrolment(ctx context.Context, cluster *v1alpha1.SpokeCluster) error {
	var anchor corev1.Secret
	if err := r.mailboxes.Get(ctx, client.ObjectKeyFromObject(mailbox.Anchor(cluster.Name)), &anchor); err != nil {
		return client.IgnoreNotFound(err)
	}
	if string(anchor.UID) != r.liveness.pulse(cluster.Name).enrolment {
		return nil
	}
	// A conflict means that a newer enrolment has taken its place.
	if err := kube.Delete(ctx, r.live, &anchor, client.Preconditions{UID: &anchor.UID}); !apierrors.IsConflict(err) {
		return err
	}
	return nil
}

// seeOut lets a deleted SpokeCluster go, or reports that its agent is still releasing its work.
func (r *reconciler) seeOut(ctx context.Context, cluster *v1alpha1.SpokeCluster) (waiting bool, err error) {
	if !controllerutil.ContainsFinalizer(cluster, names.Finalizer) {
		return false, nil
	}
	// A cluster that was deleted while no hub ran gets its full time.
	waited := min(r.liveness.clock.Since(cluster.DeletionTimestamp.Time), r.liveness.clock.Since(r.liveness.termStart))
	if waited < mailbox.ReleaseTimeout {
		if releasing, err := mailbox.Releasing(ctx, r.live, cluster); releasing || err != nil {
			return releasing, err
		}
	}
	if err := mailbox.Dismiss(ctx, r.live, cluster); err != nil {
		return false, err
	}
	log.FromContext(ctx).Info("The cluster has left, and its access is revoked")
	return false, nil
}

// members returns every SpokeCluster, shared with the cache.
func (r *reconciler) members(ctx context.Context) ([]v1alpha1.SpokeCluster, error) {
	var list v1alpha1.SpokeClusterList
	err := r.clusters.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// sameCluster returns the SpokeClusters that have the cluster's ID, shared with the cache.
func (r *reconciler) sameCluster(ctx context.Context, cluster *v1alpha1.SpokeCluster) ([]v1alpha1.SpokeCluster, error) {
	var list v1alpha1.SpokeClusterList
	err := r.clusters.List(ctx, &list, client.MatchingFields{byClusterID: cluster.Status.ClusterID}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}
