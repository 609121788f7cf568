package notify

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

const byAudience = "audience"

// feed is a cache of the Events that have the label of milestones.
type feed struct {
	informer toolscache.SharedIndexInformer
}

func newFeed(core rest.Interface) *feed {
	labelled := toolscache.NewFilteredListWatchFromClient(core, "events", metav1.NamespaceAll, func(options *metav1.ListOptions) {
		options.LabelSelector = v1alpha1.LabelMilestone + "=true"
	})
	return &feed{toolscache.NewSharedIndexInformer(labelled, &corev1.Event{}, 0, toolscache.Indexers{
		byAudience: func(event any) ([]string, error) { return []string{audienceOf(event.(*corev1.Event))}, nil },
	})}
}

// run keeps the cache until ctx ends, and tells added of each new Event's audience.
func (f *feed) run(ctx context.Context, added func(audience string)) {
	// These two fail only for an informer that has run before.
	utilruntime.Must(f.informer.SetTransform(trimEvent))
	_, err := f.informer.AddEventHandler(kube.OnChange(func(_, after *corev1.Event) {
		if after != nil {
			added(audienceOf(after))
		}
	}))
	utilruntime.Must(err)
	f.informer.RunWithContext(ctx)
}

// trimEvent drops what is not posted, since a tenant can create Events of any size.
func trimEvent(object any) (any, error) {
	if event, ok := object.(*corev1.Event); ok {
		event.Labels, event.Annotations, event.ManagedFields, event.OwnerReferences = nil, nil, nil, nil
		event.Message = text.Clip(event.Message, text.MaxMessage)
	}
	return object, nil
}

// awaitSynced reports false if ctx ends first.
func (f *feed) awaitSynced(ctx context.Context) bool {
	return toolscache.WaitForCacheSync(ctx.Done(), f.informer.HasSynced)
}

// heardIn returns the Events that the Notifiers of a namespace may hear. They are shared with the cache, and must not be changed.
func (f *feed) heardIn(namespace string) []*corev1.Event {
	// The only error is that of an unknown index.
	objects, _ := f.informer.GetIndexer().ByIndex(byAudience, namespace)
	events := make([]*corev1.Event, len(objects))
	for i, object := range objects {
		events[i] = object.(*corev1.Event)
	}
	return events
}
