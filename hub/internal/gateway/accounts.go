package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/tunnel"
)

// byScope indexes Assignments by the namespace whose tokens give access to them.
const byScope = "scope"

func scopeKeys(object client.Object) []string {
	stored, is := object.(*v1alpha1.Assignment)
	if _, inMailbox := names.ClusterOf(object.GetNamespace()); !is || !inMailbox {
		return nil
	}
	return []string{tunnel.Scope(stored.Spec.Resource.Namespace)}
}

// accounts creates the ServiceAccounts whose tokens the gateway accepts. Two are in each namespace that has work on some
// cluster. An App with generated Secrets counts even before it is placed, since a new hub may first have to ask a cluster
// for their values. Those of the fleet's roles are in each mailbox, and in nave-system.
type accounts struct {
	hub  client.Client
	apps client.Reader
}

func keepAccounts(mgr manager.Manager) error {
	in := func(namespaces ...string) (requests []reconcile.Request) {
		for _, namespace := range namespaces {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: namespace}})
		}
		return requests
	}
	noUpdates := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }})
	return builder.ControllerManagedBy(mgr).Named("gateway-accounts").
		WithOptions(controller.Options{RateLimiter: pace.RetryLimiter[reconcile.Request]()}).
		Watches(&v1alpha1.Assignment{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, stored client.Object) []reconcile.Request {
			return in(scopeKeys(stored)...)
		}), noUpdates).
		Watches(writeback.Untyped(assignment.KindApp), handler.EnqueueRequestsFromMapFunc(func(_ context.Context, app client.Object) []reconcile.Request {
			if untyped, is := app.(*unstructured.Unstructured); !is || len(generatedSecrets(untyped)) == 0 {
				return nil
			}
			return in(app.GetNamespace())
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&v1alpha1.SpokeCluster{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, cluster client.Object) []reconcile.Request {
			return in(names.SystemNamespace, names.Mailbox(cluster.GetName()))
		}), noUpdates).
		WatchesMetadata(&corev1.ServiceAccount{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, account client.Object) []reconcile.Request {
			return in(account.GetNamespace())
		}), noUpdates).
		Complete(accounts{hub: mgr.GetClient(), apps: mgr.GetCache()})
}

// Reconcile implements reconcile.Reconciler, for the namespace that the request names.
func (a accounts) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	namespace := request.Name
	var err error
	// Looking for work goes through all of the namespace's Assignments.
	if a.lacks(ctx, namespace, tunnel.ViewAccount) || a.lacks(ctx, namespace, tunnel.ExecAccount) {
		var hasWork bool
		if hasWork, err = a.hasWork(ctx, namespace); hasWork && err == nil {
			err = errors.Join(a.ensure(ctx, namespace, tunnel.ViewAccount), a.ensure(ctx, namespace, tunnel.ExecAccount))
		}
	}
	if namespace == names.SystemNamespace || a.isMailbox(ctx, namespace) {
		err = errors.Join(err, a.ensure(ctx, namespace, tunnel.FleetViewerAccount), a.ensure(ctx, namespace, tunnel.FleetAdminAccount))
	}
	return reconcile.Result{}, err
}

// isMailbox reports whether a namespace is the mailbox of a cluster that is not leaving. A mailbox that does not exist yet
// causes another pass when it gets its agent's ServiceAccount.
func (a accounts) isMailbox(ctx context.Context, namespace string) bool {
	name, isMailbox := names.ClusterOf(namespace)
	var cluster v1alpha1.SpokeCluster
	return isMailbox && a.hub.Get(ctx, client.ObjectKey{Name: name}, &cluster, client.UnsafeDisableDeepCopy) == nil && cluster.DeletionTimestamp == nil
}

func (a accounts) hasWork(ctx context.Context, namespace string) (bool, error) {
	var work v1alpha1.AssignmentList
	err := a.hub.List(ctx, &work, client.MatchingFields{byScope: namespace}, client.Limit(1), client.UnsafeDisableDeepCopy)
	if err != nil || len(work.Items) > 0 {
		return true, err
	}
	apps := writeback.UntypedList(assignment.KindApp)
	err = a.apps.List(ctx, apps, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	return slices.ContainsFunc(apps.Items, func(app unstructured.Unstructured) bool { return len(generatedSecrets(&app)) > 0 }), err
}

func accountMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}}
}

func (a accounts) lacks(ctx context.Context, namespace, name string) bool {
	return a.hub.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, accountMetadata()) != nil
}

func (a accounts) ensure(ctx context.Context, namespace, name string) error {
	if err := a.hub.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, accountMetadata()); !apierrors.IsNotFound(err) {
		return err
	}
	err := a.hub.Create(ctx, &corev1.ServiceAccount{
		ObjectMeta:                   metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app.kubernetes.io/name": "nave"}},
		AutomountServiceAccountToken: new(false),
	})
	if err == nil || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return fmt.Errorf("create the ServiceAccount %s/%s: %w", namespace, name, err)
}
