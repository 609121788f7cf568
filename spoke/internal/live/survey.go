package live

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/names"
)

const (
	parallelLists = 4
	// listPatience keeps one broken API, such as one with a dead conversion webhook, from holding up the search.
	listPatience = time.Minute
)

// Survey searches every kind in the cluster for the objects that nave released when the cluster left its fleet. It returns the
// objects of each wanted resource. It skips a kind that cannot be listed.
func Survey(ctx context.Context, config *rest.Config, wanted func(v1alpha1.ResourceID) bool) (map[v1alpha1.ResourceID][]assignment.InventoryEntry, error) {
	// Listing every kind would log a warning for each that is deprecated.
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	lister, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	groups, err := server.ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, err
	}
	s := &survey{lister: lister, wanted: wanted, found: map[v1alpha1.ResourceID][]assignment.InventoryEntry{}}
	var lists errgroup.Group
	lists.SetLimit(parallelLists)
	for _, group := range groups {
		version, _ := schema.ParseGroupVersion(group.GroupVersion)
		for _, resource := range group.APIResources {
			if resource.Kind == "Event" || !slices.Contains(resource.Verbs, "list") || !slices.Contains(resource.Verbs, "patch") {
				continue
			}
			lists.Go(func() error {
				s.search(ctx, version.WithResource(resource.Name), resource.Kind)
				return ctx.Err()
			})
		}
	}
	return s.found, lists.Wait()
}

type survey struct {
	lister metadata.Interface
	wanted func(v1alpha1.ResourceID) bool

	mu    sync.Mutex
	found map[v1alpha1.ResourceID][]assignment.InventoryEntry
}

func (s *survey) search(ctx context.Context, resource schema.GroupVersionResource, kind string) {
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.lister.Resource(resource).List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: v1alpha1.LabelLeft}, func(item runtime.Object) error {
		object, _ := item.(*metav1.PartialObjectMetadata)
		owner, owned := v1alpha1.ParseResourceID(object.Annotations[v1alpha1.AnnotationOwner])
		// Controllers copy labels and annotations to what they create. An object counts as a tenant's only in the tenant's own
		// namespace.
		if !owned || object.Labels[v1alpha1.LabelLeft] != names.OwnerID(owner) || metav1.GetControllerOf(object) != nil || object.DeletionTimestamp != nil ||
			(owner.Namespace != "" && owner.Namespace != object.Namespace) || !s.wanted(owner) {
			return nil
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		ref := assignment.Ref{Group: resource.Group, Kind: kind, Namespace: object.Namespace, Name: object.Name}
		s.found[owner] = append(s.found[owner], assignment.InventoryEntry{Ref: ref, Version: resource.Version})
		return nil
	})
	if err != nil {
		log.FromContext(ctx).V(1).Info("A kind could not be searched for work that was left behind", "resource", resource.String(), "cause", err.Error())
	}
}
