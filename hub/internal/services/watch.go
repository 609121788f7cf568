package services

import (
	"cmp"
	"context"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/pace"
)

// burst is how long changes to one Service are collected. Each decision may write to every importer.
const burst = 300 * time.Millisecond

// watch returns when all that exists has been seen, so that no decision is made on a part of the fleet.
func (e *exchange) watch(ctx context.Context, queue pace.Queue[string]) error {
	e.queue = queue
	handlers := map[client.Object]toolscache.ResourceEventHandler{
		&v1alpha1.SpokeCluster{}: kube.OnChange(func(before, after *v1alpha1.SpokeCluster) { e.clusterChanged(ctx, before, after) }),
		&v1alpha1.ServiceIndex{}: kube.OnChange(e.indexChanged),
		&v1alpha1.ServiceLink{}:  kube.OnChange(e.linkChanged),
		&v1alpha1.Assignment{}: kube.OnChange(func(before, after *v1alpha1.Assignment) {
			if before == nil || after == nil || before.Generation != after.Generation {
				e.wakeExportsOf(ctx, cmp.Or(after, before).Spec.Resource)
			}
		}),
		kube.Metadata(namespaces): kube.OnChange(func(before, after *metav1.PartialObjectMetadata) {
			if before == nil || after == nil || !maps.Equal(before.Labels, after.Labels) {
				e.wake(e.roster.exported(func(namespace string) bool { return namespace == cmp.Or(after, before).Name })...)
			}
		}),
	}
	for _, kind := range exportingKinds {
		handlers[writeback.Untyped(kind)] = kube.OnChange(func(before, after *unstructured.Unstructured) {
			if before == nil || (after != nil && before.GetGeneration() == after.GetGeneration()) {
				return
			}
			id := v1alpha1.ResourceID{Kind: kind, Namespace: before.GetNamespace(), Name: before.GetName()}
			e.wakeExportsOf(ctx, id)
			var lingering v1alpha1.ServiceLinkList
			err := e.cache.List(ctx, &lingering, client.MatchingFields{byLingering: id.String()}, client.UnsafeDisableDeepCopy)
			e.wakeLinks(ctx, lingering.Items, err)
		})
	}
	e.silence.OnChange(e.wakeAll)
	return kube.WatchAll(ctx, e.cache, handlers)
}

func (e *exchange) wake(services ...string) {
	for _, name := range services {
		e.queue.AddAfter(name, burst)
	}
}

func (e *exchange) wakeAll() {
	e.wake(e.roster.exported(func(string) bool { return true })...)
}

func (e *exchange) wakeLinks(ctx context.Context, links []v1alpha1.ServiceLink, err error) {
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Some exported Services have to wait for their next change")
	}
	for i := range links {
		e.wake(links[i].Name)
	}
}

func (e *exchange) wakeExportsOf(ctx context.Context, id v1alpha1.ResourceID) {
	links, err := ExportsOf(ctx, e.cache, id)
	e.wakeLinks(ctx, links, err)
}

func (e *exchange) clusterChanged(ctx context.Context, before, after *v1alpha1.SpokeCluster) {
	edited := before == nil || after == nil || before.Generation != after.Generation
	if !edited && equality.Semantic.DeepEqual(before.Status.Conditions, after.Status.Conditions) {
		return
	}
	name := cmp.Or(after, before).Name
	if after == nil {
		e.roster.setCluster(name, nil)
	} else {
		// The rest of the status is large, and has no bearing on traffic.
		trimmed := *after
		trimmed.Status = v1alpha1.SpokeClusterStatus{Conditions: after.Status.Conditions}
		e.roster.setCluster(name, placement.NewCluster(&trimmed))
	}
	var links v1alpha1.ServiceLinkList
	err := e.cache.List(ctx, &links, client.InNamespace(names.Mailbox(name)), client.UnsafeDisableDeepCopy)
	e.wakeLinks(ctx, links.Items, err)
	if edited {
		e.wakeAll()
	}
}

func (e *exchange) indexChanged(before, after *v1alpha1.ServiceIndex) {
	cluster, inMailbox := names.ClusterOf(cmp.Or(after, before).Namespace)
	if !inMailbox || cmp.Or(after, before).Name != names.ServiceIndex {
		return
	}
	changed := e.roster.setIndex(cluster, cmp.Or(after, &v1alpha1.ServiceIndex{}).Status)
	e.wake(changed.exports.UnsortedList()...)
	if len(changed.namespaces) > 0 {
		e.wake(e.roster.exported(changed.namespaces.Has)...)
	}
}

func (e *exchange) linkChanged(before, after *v1alpha1.ServiceLink) {
	if after == nil {
		e.written.Drop(client.ObjectKeyFromObject(before), before)
	}
	e.wake(cmp.Or(after, before).Name)
}
