// Package dispatch is the hub's one reconciler for all placed kinds. It gathers what a decision depends on, has
// package decide make it, and carries it out.
package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

// Silence tells whether the hub itself may be cut off. See membership.Liveness.
type Silence interface {
	Silence() (mostlySilent bool, watchedSince time.Time)
	OnChange(listener func())
}

type queue = workqueue.TypedRateLimitingInterface[v1alpha1.ResourceID]

// Setup adds dispatch to a manager.
func Setup(ctx context.Context, mgr manager.Manager, silence Silence) error {
	live, err := client.New(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: names.FieldManager,
	})
	if err != nil {
		return err
	}
	background, err := newBackground(ctx, mgr)
	if err != nil {
		return fmt.Errorf("prepare dispatch's cache: %w", err)
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, untyped(runKind), byWorkflow, workflowKeys); err != nil {
		return fmt.Errorf("watch runs: %w", err)
	}
	r := &reconciler{
		live:        live,
		cache:       mgr.GetCache(),
		background:  background,
		clock:       clock.RealClock{},
		fleet:       newFleet(silence),
		assignments: newAssignments(),
		sources:     newSources(),
		memos:       newMemos(),
		synced:      make(chan struct{}),
		accounts:    workqueue.NewTypedRateLimitingQueue(pace.RetryLimiter[string]()),
	}
	r.turns = newTurns(func(id v1alpha1.ResourceID) { r.queue.Add(id) })
	dispatcher, err := controller.NewTyped("dispatch", mgr, controller.TypedOptions[v1alpha1.ResourceID]{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		NewQueue: func(name string, _ workqueue.TypedRateLimiter[v1alpha1.ResourceID]) queue {
			return pace.FairQueue(name, tenantOf)
		},
	})
	if err != nil {
		return err
	}
	return errors.Join(
		dispatcher.Watch(source.TypedFunc[v1alpha1.ResourceID](func(_ context.Context, q queue) error { return r.watch(ctx, q) })),
		mgr.Add(manager.RunnableFunc(r.keepAccounts)),
	)
}

// newBackground makes the cache of all that is not nave's own kinds. But for revisions it holds names and labels only,
// so the hub's memory does not grow with the size of anybody's ConfigMaps, and holds no Secret that nave does not need.
func newBackground(ctx context.Context, mgr manager.Manager) (cache.Cache, error) {
	revisions, err := labels.Parse(assignment.LabelRevisionOf)
	if err != nil {
		return nil, err
	}
	background, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient:       mgr.GetHTTPClient(),
		Scheme:           mgr.GetScheme(),
		Mapper:           mgr.GetRESTMapper(),
		DefaultTransform: trimMetadata,
		ByObject: map[client.Object]cache.ByObject{
			&appsv1.ControllerRevision{}: {Label: revisions, Transform: cache.TransformStripManagedFields()},
		},
	})
	if err != nil {
		return nil, err
	}
	return background, errors.Join(
		background.IndexField(ctx, metadataOf(secrets), byHolder, holderKeys),
		background.IndexField(ctx, metadataOf(configMaps), byHolder, holderKeys),
		mgr.Add(manager.RunnableFunc(background.Start)),
	)
}

func trimMetadata(object any) (any, error) {
	if metadata, ok := object.(*metav1.PartialObjectMetadata); ok {
		metadata.Annotations, metadata.ManagedFields, metadata.OwnerReferences = nil, nil, nil
	}
	return object, nil
}

// The kinds in the background cache.
var (
	secrets      = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}
	configMaps   = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	namespaces   = schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
	clusterRoles = schema.GroupVersionKind{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: "ClusterRole"}
	definitions  = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
)

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	metadata := &metav1.PartialObjectMetadata{}
	metadata.SetGroupVersionKind(kind)
	return metadata
}
