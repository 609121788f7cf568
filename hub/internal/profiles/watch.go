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
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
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

// versions are the API versions that agree on the fields which nave writes, the newest first.
var versions = []string{"v1alpha2", "v1alpha1"}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// servedProfiles is a client and a cache for the ClusterProfiles of nave's namespace, in one version of their API.
type servedProfiles struct {
	apiVersion string
	profiles   dynamic.ResourceInterface
	store      cache.Store
}

// get returns an empty profile if there is none.
func (s *servedProfiles) get(name string) (*inventory.ClusterProfile, error) {
	profile := &inventory.ClusterProfile{}
	item, _, err := s.store.GetByKey(names.SystemNamespace + "/" + name)
	if stored, found := item.(*unstructured.Unstructured); found {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, profile)
	}
	return profile, err
}

// followCRD watches ClusterProfiles for as long as their CRD is served. Its goroutines end with ctx.
func (p *publisher) followCRD(ctx context.Context, work queue) error {
	var (
		watched  string
		watching sync.WaitGroup
		stop     = func() {}
	)
	informer := dynamicinformer.NewFilteredDynamicInformer(p.hub, apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"), "", 0, nil,
		func(options *metav1.ListOptions) {
			options.FieldSelector = "metadata.name=" + resource + "." + inventory.Group
		}).Informer()
	_, err := informer.AddEventHandler(kube.OnChange(func(_, crd *unstructured.Unstructured) {
		version := servedVersion(crd)
		if version == watched {
			return
		}
		stop()
		watching.Wait()
		watched = version
		if version != "" {
			ctx, cancel := context.WithCancel(ctx)
			stop = cancel
			watching.Go(func() { p.watchProfiles(ctx, schema.GroupVersion{Group: inventory.Group, Version: version}, work) })
		}
	}))
	go informer.RunWithContext(ctx)
	return err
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

func (p *publisher) watchProfiles(ctx context.Context, version schema.GroupVersion, work queue) {
	enqueue := func(name string) { work.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}) }
	profiles := p.hub.Resource(version.WithResource(resource)).Namespace(names.SystemNamespace)
	informer := dynamicinformer.NewFilteredDynamicInformer(p.hub, version.WithResource(resource), names.SystemNamespace, 0, nil, nil).Informer()
	// Adding a handler fails only once an informer has stopped.
	_, _ = informer.AddEventHandler(kube.OnChange(func(before, after *unstructured.Unstructured) { enqueue(cmp.Or(after, before).GetName()) }))
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { informer.RunWithContext(ctx) })
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return
	}
	p.served.Store(&servedProfiles{apiVersion: version.String(), profiles: profiles, store: informer.GetStore()})
	defer p.served.Store(nil)

	// Reconcile has ignored every request until now.
	var fleet v1alpha1.SpokeClusterList
	if err := p.clusters.List(ctx, &fleet, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Each ClusterProfile has to wait for a change of its cluster")
	}
	for i := range fleet.Items {
		enqueue(fleet.Items[i].Name)
	}
	for _, key := range informer.GetStore().ListKeys() {
		enqueue(path.Base(key))
	}
	<-ctx.Done()
}
