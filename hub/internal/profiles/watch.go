package profiles

import (
	"cmp"
	"context"
	"path"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

const resource = "clusterprofiles"

// versions are those that agree on the fields which nave writes, the newest first.
var versions = []string{"v1alpha2", "v1alpha1"}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// shelf is the ClusterProfiles of nave's namespace, in one version of their API.
type shelf struct {
	apiVersion string
	profiles   dynamic.ResourceInterface
	store      cache.Store
}

// get returns an empty profile if there is none.
func (s *shelf) get(name string) (*inventory.ClusterProfile, error) {
	profile := &inventory.ClusterProfile{}
	item, _, err := s.store.GetByKey(names.SystemNamespace + "/" + name)
	if stored, found := item.(*unstructured.Unstructured); found {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, profile)
	}
	return profile, err
}

// followCRD keeps a shelf open for as long as the CRD is served. Its goroutines end with ctx.
func (p *publisher) followCRD(ctx context.Context, work queue) error {
	var (
		open      string
		shelfRuns sync.WaitGroup
		closeOpen = func() {}
	)
	definitions := p.hub.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	_, informer := newInformer(definitions, "metadata.name="+resource+"."+inventory.Group, func(_, crd *unstructured.Unstructured) {
		version := servedVersion(crd)
		if version == open {
			return
		}
		closeOpen()
		shelfRuns.Wait()
		if open = version; version != "" {
			shelfCtx, cancel := context.WithCancel(ctx)
			closeOpen = cancel
			shelfRuns.Go(func() { p.keepShelf(shelfCtx, schema.GroupVersion{Group: inventory.Group, Version: version}, work) })
		}
	})
	go informer.RunWithContext(ctx)
	return nil
}

// servedVersion returns "" if no profile can be written.
func servedVersion(stored *unstructured.Unstructured) string {
	var crd apiextensionsv1.CustomResourceDefinition
	if stored == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd) != nil ||
		crd.DeletionTimestamp != nil || !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
		return ""
	}
	for _, version := range versions {
		if apihelpers.HasServedCRDVersion(&crd, version) {
			return version
		}
	}
	return ""
}

func (p *publisher) keepShelf(ctx context.Context, version schema.GroupVersion, work queue) {
	enqueue := func(name string) { work.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}) }
	profiles := p.hub.Resource(version.WithResource(resource)).Namespace(names.SystemNamespace)
	store, informer := newInformer(profiles, "", func(before, after *unstructured.Unstructured) { enqueue(cmp.Or(after, before).GetName()) })
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { informer.RunWithContext(ctx) })
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return
	}
	p.shelf.Store(&shelf{apiVersion: version.String(), profiles: profiles, store: store})
	defer p.shelf.Store(nil)

	// What was queued until now found no shelf.
	var fleet v1alpha1.SpokeClusterList
	if err := p.clusters.List(ctx, &fleet, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Each ClusterProfile has to wait for a change of its cluster")
	}
	for i := range fleet.Items {
		enqueue(fleet.Items[i].Name)
	}
	for _, key := range store.ListKeys() {
		enqueue(path.Base(key))
	}
	<-ctx.Done()
}

func newInformer(objects dynamic.ResourceInterface, fieldSelector string, changed func(before, after *unstructured.Unstructured)) (cache.Store, cache.Controller) {
	return cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.FieldSelector = fieldSelector
				return objects.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.FieldSelector = fieldSelector
				return objects.Watch(ctx, options)
			},
		},
		ObjectType: &unstructured.Unstructured{},
		Handler:    kube.OnChange(changed),
	})
}
