package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/enrol"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

const (
	assignmentsCRD = "assignments.nave.dev"
	removalPoll    = 250 * time.Millisecond
	removalTimeout = 5 * time.Minute
)

// RemoveHub deletes what Hub installs, with all of nave's resources and mailboxes, and removes nothing from any spoke. With
// keepShared it leaves the namespace and the CRD that an agent on the same cluster needs.
func RemoveHub(ctx context.Context, hub client.Client, keepShared bool) error {
	manifests := Hub(DefaultImage())
	// The Deployment goes first, and the namespace last.
	for _, object := range slices.Backward(manifests) {
		if keepShared && (object.GetName() == names.SystemNamespace || object.GetName() == assignmentsCRD) {
			continue
		}
		if err := kube.Delete(ctx, hub, object, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
			return err
		}
	}
	if err := manifests.finishDeletion(ctx, hub); err != nil {
		return err
	}
	var mailboxes corev1.NamespaceList
	if err := hub.List(ctx, &mailboxes, client.HasLabels{enrol.LabelMailbox}); err != nil {
		return fmt.Errorf("list the mailboxes: %w", err)
	}
	for _, namespace := range mailboxes.Items {
		if cluster := namespace.Labels[enrol.LabelMailbox]; namespace.Name == names.Mailbox(cluster) {
			if err := enrol.CloseMailbox(ctx, hub, cluster); err != nil {
				return err
			}
		}
	}
	return nil
}

// IsCRD reports whether one of the manifests is a CustomResourceDefinition.
func IsCRD(manifest *unstructured.Unstructured) bool {
	return manifest.GetKind() == "CustomResourceDefinition"
}

// finishDeletion waits for the CRDs that are being deleted, and removes nave's finalizer from their objects. Normally the
// hub would do that, but it cannot start without its CRDs. No work is removed: deleting a CRD never removes any. All CRDs
// are handled in one loop, because Kubernetes finalizes five at a time and waits a minute for each.
func (m Manifests) finishDeletion(ctx context.Context, cluster client.Client) error {
	going := slices.DeleteFunc(slices.Clone(m), func(object *unstructured.Unstructured) bool { return !IsCRD(object) })
	err := wait.PollUntilContextTimeout(ctx, removalPoll, removalTimeout, true, func(context.Context) (bool, error) {
		var still Manifests
		for _, manifest := range going {
			crd := kube.Metadata(manifest.GroupVersionKind())
			if err := cluster.Get(ctx, client.ObjectKeyFromObject(manifest), crd); client.IgnoreNotFound(err) != nil {
				return false, fmt.Errorf("read the CRD %s: %w", manifest.GetName(), err)
			}
			if crd.DeletionTimestamp == nil {
				continue
			}
			still = append(still, manifest)
			if err := removeFinalizers(ctx, cluster, manifest); err != nil {
				return false, err
			}
		}
		going = still
		return len(going) == 0, nil
	})
	if wait.Interrupted(err) && len(going) > 0 {
		return fmt.Errorf("the CRD %s is still being deleted; `kubectl get %[1]s -A -o yaml` shows the finalizers that hold it", going[0].GetName())
	}
	return err
}

func removeFinalizers(ctx context.Context, cluster client.Client, crd *unstructured.Unstructured) error {
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	objects := kube.MetadataList(v1alpha1.GroupVersion.WithKind(kind))
	if err := cluster.List(ctx, objects); client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("list the %ss that are being deleted: %w", kind, err)
	}
	for i := range objects.Items {
		object := &objects.Items[i]
		object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if !controllerutil.RemoveFinalizer(object, names.Finalizer) {
			continue
		}
		if err := cluster.Patch(ctx, object, patch); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return fmt.Errorf("remove the finalizer of %s: %w", kube.Describe(object), err)
		}
	}
	return nil
}

// awaitNamespace waits until a namespace is gone, if it is being deleted.
func awaitNamespace(ctx context.Context, cluster client.Reader, name string) error {
	var holdup string
	err := wait.PollUntilContextTimeout(ctx, removalPoll, removalTimeout, true, func(ctx context.Context) (bool, error) {
		var namespace corev1.Namespace
		err := cluster.Get(ctx, client.ObjectKey{Name: name}, &namespace)
		holdup = cmp.Or(kube.Holdup(&namespace), holdup)
		return namespace.DeletionTimestamp == nil, client.IgnoreNotFound(err)
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("the namespace %s is still being deleted (%s); fix that, and try again", name, cmp.Or(holdup, "its conditions name no cause"))
	}
	return err
}
