package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// settle gathers a burst of changes to the fleet or to the API into one decision for each resource.
const settle = 200 * time.Millisecond

type subscription struct {
	cache   cache.Informers
	object  client.Object
	handler toolscache.ResourceEventHandler
}

// watch connects every change that matters to the resources that it matters to. It returns when all that exists has
// been seen, so that no decision is made on a part of the fleet.
func (r *reconciler) watch(ctx context.Context, q queue) error {
	r.queue = q
	subscriptions := []subscription{
		{r.cache, &v1alpha1.SpokeCluster{}, kube.OnChange(r.clusterChanged)},
		{r.cache, &v1alpha1.Assignment{}, kube.OnChange(r.assignmentChanged)},
		{r.cache, untyped(runKind), kube.OnChange(r.runChanged)},
		{r.background, &appsv1.ControllerRevision{}, kube.OnChange(r.revisionChanged)},
		{r.background, metadataOf(namespaces), kube.OnChange(r.namespaceChanged)},
		{r.background, metadataOf(secrets), r.sourceHandler(secrets)},
		{r.background, metadataOf(configMaps), r.sourceHandler(configMaps)},
		{r.background, metadataOf(definitions), kube.OnChange(func(_, _ *metav1.PartialObjectMetadata) { r.apiChanged() })},
		{r.background, metadataOf(clusterRoles), kube.OnChange(r.roleChanged)},
	}
	for _, kind := range allKinds {
		subscriptions = append(subscriptions, subscription{r.cache, untyped(kind), r.resourceHandler(kind)})
	}
	var synced []toolscache.InformerSynced
	for _, s := range subscriptions {
		registration, err := s.start(ctx)
		if err != nil {
			return err
		}
		synced = append(synced, registration.HasSynced)
	}
	r.fleet.silence.OnChange(func() { r.wake(r.memos.all(), settle) })
	if !toolscache.WaitForCacheSync(ctx.Done(), synced...) {
		return ctx.Err()
	}
	for id, assignments := range r.assignments.all() {
		r.fleet.reserveStored(id, assignments)
	}
	close(r.synced)
	return nil
}

func (s subscription) start(ctx context.Context) (toolscache.ResourceEventHandlerRegistration, error) {
	informer, err := s.cache.GetInformer(ctx, s.object, cache.BlockUntilSynced(false))
	if err != nil {
		return nil, fmt.Errorf("watch %T %s: %w", s.object, s.object.GetObjectKind().GroupVersionKind().Kind, err)
	}
	return informer.AddEventHandler(s.handler)
}

// untyped is how resources are watched: a typed list fails as a whole if one tenant's spec does not decode.
func untyped(kind kinds.Kind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind.GroupVersionKind())
	return object
}

func (r *reconciler) wake(ids []v1alpha1.ResourceID, after time.Duration) {
	for _, id := range ids {
		r.queue.AddAfter(id, after)
	}
}

func (r *reconciler) resourceHandler(kind kinds.Kind) toolscache.ResourceEventHandler {
	return kube.OnChange(func(before, after *unstructured.Unstructured) {
		object := cmp.Or(after, before)
		id := v1alpha1.ResourceID{Kind: kind.Name, Namespace: object.GetNamespace(), Name: object.GetName()}
		if after == nil || !r.memos.wrote(id, after) {
			r.queue.Add(id)
		}
		// A Session or a run that has not started has its pools, or its Workflow, for sources.
		changed := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name, Labels: object.GetLabels()}}
		r.wake(r.sources.touch(kind.GroupVersionKind().GroupKind(), changed), 0)
	})
}

func (r *reconciler) clusterChanged(before, after *v1alpha1.SpokeCluster) {
	r.accounts.AddAfter(cmp.Or(after, before).Name, usageDelay)
	change := r.fleet.update(before, after)
	r.wake(orphansChanged(before, after), 0)
	switch change {
	case roomChanged:
		r.wake(r.fleet.waitingForRoom(), settle)
	case fellSilent:
		r.wake(r.assignments.on(after.Name), 0)
	case eligibilityChanged:
		r.wake(r.assignments.on(cmp.Or(after, before).Name), 0)
		r.wake(r.memos.all(), settle)
	case nothingChanged:
	}
}

// orphansChanged names the resources that have come into a cluster's list of orphans, or have left it.
func orphansChanged(before, after *v1alpha1.SpokeCluster) []v1alpha1.ResourceID {
	listed := func(cluster *v1alpha1.SpokeCluster) sets.Set[v1alpha1.ResourceID] {
		ids := sets.New[v1alpha1.ResourceID]()
		for i := 0; cluster != nil && i < len(cluster.Status.Orphans); i++ {
			// Only an App's generated Secrets and Once Jobs depend on it.
			if id := cluster.Status.Orphans[i].Resource(); id.Kind == assignment.KindApp {
				ids.Insert(id)
			}
		}
		return ids
	}
	return listed(before).SymmetricDifference(listed(after)).UnsortedList()
}

func (r *reconciler) assignmentChanged(before, after *v1alpha1.Assignment) {
	changed := cmp.Or(after, before)
	id := changed.Spec.Resource
	cluster, inMailbox := names.ClusterOf(changed.Namespace)
	if !inMailbox || changed.Name != names.Assignment(id) {
		return
	}
	if after == nil {
		r.assignments.drop(cluster, before)
	} else {
		r.assignments.put(cluster, after)
	}
	if before != nil && after != nil {
		for _, notice := range newNotices(cluster, before.Status, after.Status) {
			r.memos.notify(id, notice)
		}
	}
	r.accounts.AddAfter(cluster, usageDelay)
	r.queue.Add(id)
	if r.fleet.drainsAll(cluster) {
		r.wake(slices.DeleteFunc(r.assignments.on(cluster), func(other v1alpha1.ResourceID) bool { return other.Kind != assignment.KindClusterBundle }), settle)
	}
}

// newNotices returns an event for each notice that a cluster's report has gained.
func newNotices(cluster string, before, after v1alpha1.AssignmentStatus) (notices []kinds.Event) {
	if after.Drift != nil && (before.Drift == nil || *before.Drift != *after.Drift) {
		notices = append(notices, kinds.Event{Warning: true, Reason: "Drift", Message: cluster + ": " + after.Drift.Message})
	}
	for _, warning := range after.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			notices = append(notices, kinds.Event{Warning: true, Reason: "AppliedWithWarning", Message: cluster + ": " + warning.Message})
		}
	}
	return notices
}

func (r *reconciler) revisionChanged(before, after *appsv1.ControllerRevision) {
	if after != nil {
		return
	}
	for _, id := range r.memos.all() {
		if id.String() == before.Annotations[v1alpha1.AnnotationOwner] {
			r.memos.loseRevision(id, before.Name)
			r.queue.Add(id)
		}
	}
}

func (r *reconciler) namespaceChanged(before, after *metav1.PartialObjectMetadata) {
	if before != nil && after != nil && !maps.Equal(before.Labels, after.Labels) {
		r.wake(slices.DeleteFunc(r.memos.all(), func(id v1alpha1.ResourceID) bool { return id.Namespace != after.Name }), 0)
	}
}

func (r *reconciler) roleChanged(before, after *metav1.PartialObjectMetadata) {
	if slices.ContainsFunc([]*metav1.PartialObjectMetadata{before, after}, func(role *metav1.PartialObjectMetadata) bool {
		return role != nil && role.Labels[v1alpha1.LabelSelectable] != ""
	}) {
		r.apiChanged()
	}
}

// apiChanged gathers anew for the resources that select, or wish to select, more than ConfigMaps and Secrets.
func (r *reconciler) apiChanged() {
	r.wake(r.sources.touchUnusual(), settle)
}

func (r *reconciler) sourceHandler(kind schema.GroupVersionKind) toolscache.ResourceEventHandler {
	return kube.OnChange(func(before, after *metav1.PartialObjectMetadata) {
		for _, object := range []*metav1.PartialObjectMetadata{before, after} {
			if object != nil {
				r.wake(r.sources.touch(kind.GroupKind(), object), 0)
			}
		}
	})
}

// watchSource makes sure that a change to a source's objects is heard.
func (r *reconciler) watchSource(ctx context.Context, id v1alpha1.ResourceID, source kinds.Source) error {
	if !r.sources.add(id, source) {
		return nil
	}
	_, err := subscription{r.background, metadataOf(source.Kind), r.sourceHandler(source.Kind)}.start(ctx)
	if err != nil {
		r.sources.unwatch(source.Kind)
	}
	return err
}
