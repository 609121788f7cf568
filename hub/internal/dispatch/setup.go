// Package dispatch is the hub's reconciler for all the kinds that go to clusters. It loads what a decision depends on, has
// package decide make the decision, and writes the result.
package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/fetch"
	"nave.dev/nave/hub/internal/services"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/source"
)

// Queue is the work queue of a controller of resources.
type Queue = pace.Queue[v1alpha1.ResourceID]

// Asker puts the lookups of a bundle's chart to a cluster, as gather.Loader.Ask does.
type Asker func(ctx context.Context, cluster string, bundle v1alpha1.ResourceID, lookups []assignment.Lookup) ([]json.RawMessage, error)

// Setup adds dispatch to a manager. allowed is what tenants' sources may name.
func Setup(ctx context.Context, mgr manager.Manager, silence services.Silence, ask Asker, allowed source.Allowed) (*Dispatcher, error) {
	live, err := client.New(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: names.FieldManager,
	})
	if err != nil {
		return nil, err
	}
	background, err := newBackground(ctx, mgr)
	if err != nil {
		return nil, fmt.Errorf("prepare dispatch's cache: %w", err)
	}
	system, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper(), DefaultTransform: trimMetadata,
		DefaultNamespaces: map[string]cache.Config{names.SystemNamespace: {}},
	})
	if err != nil {
		return nil, fmt.Errorf("prepare the cache of DNSEndpoints: %w", err)
	}
	if err := mgr.GetFieldIndexer().IndexField(ctx, writeback.Untyped(assignment.KindWorkflowRun), byWorkflow, IndexBy("spec", "workflowName")); err != nil {
		return nil, fmt.Errorf("watch runs: %w", err)
	}
	d := &Dispatcher{
		Live:        live,
		cache:       mgr.GetCache(),
		system:      system,
		background:  background,
		names:       publicNames{followed: map[v1alpha1.ResourceID][]string{}},
		deletions:   newDeletions(),
		writer:      &writeback.Writer{Live: live, Cache: mgr.GetCache()},
		clock:       clock.RealClock{},
		ask:         ask,
		allowed:     allowed,
		fleet:       newFleet(silence),
		assignments: newAssignments(),
		sources:     newSources(),
		memos:       newMemos(background),
		quotas:      newQuotas(),
		footprints:  gather.NewFootprints(),
		recounts:    workqueue.NewTypedRateLimitingQueue(pace.RetryLimiter[string]()),
		synced:      make(chan struct{}),
		accounts:    workqueue.NewTypedRateLimitingQueue(pace.RetryLimiter[string]()),
	}
	d.turns = newTurns(func(id v1alpha1.ResourceID) { d.queue.Add(id) })
	d.fetcher = fetch.New(ctx, func(id v1alpha1.ResourceID) {
		d.sources.touchOne(id)
		d.queue.Add(id)
	})
	return d, errors.Join(
		mgr.Add(d.fetcher),
		mgr.Add(manager.RunnableFunc(system.Start)),
		pace.AddController(mgr, "dispatch", workers, TenantOf, d, func(queue Queue) error { return d.watchAll(ctx, queue) }),
		mgr.Add(d.keepUp(d.accounts, "cluster", d.account)),
		mgr.Add(d.keepUp(d.recounts, "namespace", d.recount)),
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Approval{}, byApproved, approvedKeys),
	)
}

// IndexBy indexes untyped resources by one string field.
func IndexBy(path ...string) client.IndexerFunc {
	return func(object client.Object) []string {
		value, _, _ := unstructured.NestedString(object.(*unstructured.Unstructured).Object, path...)
		return []string{value}
	}
}

// newBackground makes the cache of all that is not nave's own kinds. But for revisions it holds little more than names and labels,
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
		background.IndexField(ctx, kube.Metadata(secrets), byOwner, ownerKeys),
		background.IndexField(ctx, kube.Metadata(configMaps), byOwner, ownerKeys),
		background.IndexField(ctx, &appsv1.ControllerRevision{}, byOwner, ownerKeys),
		mgr.Add(manager.RunnableFunc(background.Start)),
	)
}

func trimMetadata(object any) (any, error) {
	if metadata, ok := object.(*metav1.PartialObjectMetadata); ok {
		domains := metadata.Annotations[v1alpha1.AnnotationDomains]
		metadata.Annotations, metadata.ManagedFields, metadata.OwnerReferences = nil, nil, nil
		if domains != "" {
			metadata.Annotations = map[string]string{v1alpha1.AnnotationDomains: domains}
		}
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
