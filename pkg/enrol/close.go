package enrol

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-multierror"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// ReleaseTimeout is how long a leaving cluster keeps its access, so that it can confirm that it has released its objects.
const ReleaseTimeout = 20 * time.Second

// Releasing reports whether a leaving cluster is worth waiting for: it is Ready, and still has Assignments.
func Releasing(ctx context.Context, hub client.Reader, cluster *v1alpha1.SpokeCluster) (bool, error) {
	if !meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ConditionReady) {
		return false, nil
	}
	assignments := kube.MetadataList(v1alpha1.GroupVersion.WithKind("Assignment"))
	err := hub.List(ctx, assignments, client.InNamespace(names.Mailbox(cluster.Name)), client.Limit(1))
	// The CRD may already be deleted.
	if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return false, fmt.Errorf("list the Assignments of %s: %w", cluster.Name, err)
	}
	return len(assignments.Items) > 0, nil
}

// CloseMailbox revokes a cluster's access and deletes its mailbox. It deletes the bindings first, because deleting a
// namespace takes a while, and the API server caches a valid token for some seconds.
func CloseMailbox(ctx context.Context, hub client.Client, cluster string) error {
	// ClusterRoleBindings outlive the namespace, and one may belong to a ServiceAccount that somebody has already deleted.
	var bindings rbacv1.ClusterRoleBindingList
	failures := multierror.Append(nil, hub.List(ctx, &bindings, client.MatchingLabels{LabelMailbox: cluster}))
	accounts, err := Accounts(ctx, hub, cluster)
	failures = multierror.Append(failures, err)
	accounts = append(accounts, FirstAccount)
	for _, binding := range bindings.Items {
		if account, ours := strings.CutPrefix(binding.Name, names.Mailbox(cluster)+"."); ours && IsAccount(account) {
			accounts = append(accounts, account)
		}
	}
	accounts = slices.Compact(slices.Sorted(slices.Values(accounts)))
	objects := MailboxObjects(cluster, accounts...)
	for _, account := range accounts {
		objects = append(objects, renewal(cluster, account)...)
	}
	for _, object := range slices.Backward(objects) {
		failures = multierror.Append(failures, kube.Delete(ctx, hub, object))
	}
	return failures.ErrorOrNil()
}

// Dismiss closes the mailbox of a deleted SpokeCluster, and removes the finalizer. It does nothing if the SpokeCluster is
// gone, or if a new one has its name. The client must not read from a cache.
func Dismiss(ctx context.Context, hub client.Client, leaving *v1alpha1.SpokeCluster) error {
	return kube.RetryOnConflict(retry.DefaultRetry, func() error {
		var cluster v1alpha1.SpokeCluster
		if err := hub.Get(ctx, client.ObjectKeyFromObject(leaving), &cluster); err != nil || cluster.UID != leaving.UID {
			return client.IgnoreNotFound(err)
		}
		if err := CloseMailbox(ctx, hub, cluster.Name); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(cluster.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if !controllerutil.RemoveFinalizer(&cluster, names.Finalizer) {
			return nil
		}
		return client.IgnoreNotFound(hub.Patch(ctx, &cluster, patch))
	})
}
