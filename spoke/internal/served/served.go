// Package served tells the hub what the spoke's API server serves: its APIs, for the capabilities of charts, and the kinds of custom
// resource that have a scale subresource. The hub needs its paths to divide such an object, and seldom has the CRD.
package served

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/catalog"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/link"
)

const (
	// settle gathers the changes to many CRDs, and gives discovery time to show them.
	settle = time.Second
	// recheck bounds how long a restored hub lacks the list, and how long a CRD is missed that discovery was slow to show.
	recheck = time.Minute
)

var definitions = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

// Reporter keeps the SpokeCluster's status.apis and status.scalableKinds up to date.
type Reporter struct {
	// Cache has the metadata of the CRDs. Reader asks the API server.
	Cache  cache.Cache
	Reader client.Reader
	Config *rest.Config
}

// Run is a link.Task.
func (r Reporter) Run(ctx context.Context, hub link.Connection) error {
	changed := pace.NewSignal()
	informer, err := r.Cache.GetInformer(ctx, kube.Metadata(definitions))
	if err != nil {
		return fmt.Errorf("watch the CRDs: %w", err)
	}
	registration, err := informer.AddEventHandler(kube.OnChange(func(_, _ *metav1.PartialObjectMetadata) { changed.Send() }))
	if err != nil {
		return fmt.Errorf("watch the CRDs: %w", err)
	}
	defer func() { _ = informer.RemoveEventHandler(registration) }()
	known := map[string][]v1alpha1.ScalableKind{}
	for pace.Sleep(ctx, settle) {
		lists, failed, err := r.discover()
		if err != nil {
			return fmt.Errorf("discover the APIs: %w", err)
		}
		kinds, err := r.scalableKinds(ctx, scaledResources(lists), known)
		if err == nil {
			err = hub.UpdateStatus(ctx, func(status *v1alpha1.SpokeClusterStatus) {
				status.APIs, status.ScalableKinds = apisOf(lists, failed, status.APIs), kinds
			})
		}
		if err != nil {
			return err
		}
		changed.Wait(ctx, recheck)
	}
	return nil
}

// discover also returns the API versions that could not be read, such as that of an aggregated API server which is down.
func (r Reporter) discover() ([]*metav1.APIResourceList, map[schema.GroupVersion]error, error) {
	server, err := discovery.NewDiscoveryClientForConfig(r.Config)
	if err != nil {
		return nil, nil, err
	}
	_, lists, err := server.ServerGroupsAndResources()
	if failed, partly := discovery.GroupDiscoveryFailedErrorGroups(err); partly {
		return lists, failed, nil
	}
	return lists, nil, err
}

// scalableKinds reads only the CRDs for which discovery lists a scale subresource, since a cluster may have thousands of large ones.
// known has what it has read before, by UID and generation.
func (r Reporter) scalableKinds(ctx context.Context, scaled sets.Set[string], known map[string][]v1alpha1.ScalableKind) (kinds []v1alpha1.ScalableKind, _ error) {
	listed := kube.MetadataList(definitions)
	if err := r.Cache.List(ctx, listed, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list the CRDs: %w", err)
	}
	for i := range listed.Items {
		metadata := &listed.Items[i]
		key := fmt.Sprint(metadata.UID, "/", metadata.Generation)
		if _, read := known[key]; !read && scaled.Has(metadata.Name) {
			definition := &apiextensionsv1.CustomResourceDefinition{}
			if err := r.Reader.Get(ctx, client.ObjectKey{Name: metadata.Name}, definition); client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("read the CRD %s: %w", metadata.Name, err)
			}
			known[key] = slices.DeleteFunc(catalog.ScalableKinds(definition), tooLong)
		}
		kinds = append(kinds, known[key]...)
	}
	slices.SortFunc(kinds, func(a, b v1alpha1.ScalableKind) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds[:min(len(kinds), v1alpha1.MaxScalableKinds)], nil
}

// tooLong reports whether the hub's schema would refuse a kind's paths.
func tooLong(kind v1alpha1.ScalableKind) bool {
	const maxPath = 256
	return max(len(kind.ReplicasPath), len(kind.ObservedPath)) > maxPath
}

// scaledResources returns PLURAL.GROUP for each resource with a scale subresource.
func scaledResources(lists []*metav1.APIResourceList) sets.Set[string] {
	scaled := sets.New[string]()
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // The client has made it of a group and a version.
		for _, resource := range list.APIResources {
			if plural, isScale := strings.CutSuffix(resource.Name, "/scale"); isScale {
				scaled.Insert(plural + "." + version.Group)
			}
		}
	}
	return scaled
}
