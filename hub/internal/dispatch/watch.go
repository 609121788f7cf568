package dispatch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/writeback"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// burst is how long changes to the fleet or to the API are collected, for one decision on each resource.
const burst = 200 * time.Millisecond

// A decision goes through all of a resource's clusters. If each of their reports brought one, the work would grow with the square of
// their number. So beyond a few clusters, reports are gathered for a time that grows with it.
const (
	fewClusters      = 10
	gatherPerCluster = time.Millisecond
	longestGathering = time.Second
)

// Subscription asks to hear of the changes to one kind.
type Subscription struct {
	Object  client.Object
	Handler toolscache.ResourceEventHandler
}

// watchAll connects every change that matters to the resources that it matters to. It returns when all that exists has
// been seen, so that no decision is made on a part of the fleet.
func (d *Dispatcher) watchAll(ctx context.Context, queue Queue) error {
	d.queue = queue
	subscriptions := []Subscription{
		{&v1alpha1.SpokeCluster{}, kube.OnChange(d.clusterChanged)},
		{&v1alpha1.Assignment{}, kube.OnChange(d.assignmentChanged)},
		{&v1alpha1.ServiceLink{}, kube.OnChange(d.linkChanged)},
		{&v1alpha1.Approval{}, kube.OnChange(d.approvalChanged)},
		{&v1alpha1.FleetQuota{}, kube.OnChange(d.quotaChanged)},
		{&appsv1.ControllerRevision{}, kube.OnChange(d.revisionChanged)},
		{kube.Metadata(namespaces), kube.OnChange(d.namespaceChanged)},
		{kube.Metadata(secrets), d.sourceHandler(secrets)},
		{kube.Metadata(configMaps), d.sourceHandler(configMaps)},
		{kube.Metadata(definitions), kube.OnChange(func(_, _ *metav1.PartialObjectMetadata) { d.apiChanged() })},
		{kube.Metadata(clusterRoles), kube.OnChange(d.roleChanged)},
	}
	for _, kind := range kinds.OfResources {
		subscriptions = append(subscriptions, Subscription{writeback.Untyped(kind), d.resourceHandler(kind)})
	}
	d.fleet.silence.OnChange(func() { d.wake(d.memos.all(), burst) })
	if err := d.Watch(ctx, subscriptions...); err != nil {
		return err
	}
	for id, assignments := range d.assignments.all(func(v1alpha1.ResourceID) bool { return true }) {
		d.fleet.reserveStored(id, assignments, false)
	}
	close(d.synced)
	return nil
}

// AwaitSynced returns once dispatch has seen all that exists, or ctx has ended.
func (d *Dispatcher) AwaitSynced(ctx context.Context) error {
	select {
	case <-d.synced:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Watch starts subscriptions, and returns when their handlers have been told of all that exists.
func (d *Dispatcher) Watch(ctx context.Context, subscriptions ...Subscription) error {
	var synced []toolscache.InformerSynced
	for _, s := range subscriptions {
		registration, err := d.subscribe(ctx, s)
		if err != nil {
			return err
		}
		synced = append(synced, registration.HasSynced)
	}
	toolscache.WaitForCacheSync(ctx.Done(), synced...)
	return ctx.Err()
}

func (d *Dispatcher) subscribe(ctx context.Context, s Subscription) (toolscache.ResourceEventHandlerRegistration, error) {
	from := d.cache
	switch s.Object.(type) {
	case *metav1.PartialObjectMetadata, *appsv1.ControllerRevision:
		from = d.background
	}
	return kube.Watch(ctx, from, s.Object, s.Handler)
}

func (d *Dispatcher) wake(ids []v1alpha1.ResourceID, after time.Duration) {
	for _, id := range ids {
		d.queue.AddAfter(id, after)
	}
}

func (d *Dispatcher) resourceHandler(kind string) toolscache.ResourceEventHandler {
	return kube.OnChange(func(before, after *unstructured.Unstructured) {
		object := cmp.Or(after, before)
		id := v1alpha1.ResourceID{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
		if kind != assignment.KindWorkflow && !d.writer.Wrote(id, after) {
			d.deletions.note(id, after)
			d.queue.Add(id)
		}
		// A Session or a run that has not started has its pools, or its Workflow, for sources.
		changed := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name, Labels: object.GetLabels()}}
		d.wake(d.sources.touch(v1alpha1.GroupVersion.WithKind(kind).GroupKind(), changed), 0)
	})
}

func (d *Dispatcher) clusterChanged(before, after *v1alpha1.SpokeCluster) {
	d.accounts.AddAfter(cmp.Or(after, before).Name, UsageDelay)
	change := d.fleet.update(before, after)
	d.wake(orphansChanged(before, after), 0)
	if before == nil || after == nil || nodesOf(before) != nodesOf(after) {
		// A DaemonSet is charged by the node.
		for _, namespace := range d.quotas.namespaces() {
			d.chargeChanged(namespace)
		}
	}
	if after != nil && !slices.Equal(scalableKinds(before), scalableKinds(after)) {
		d.apiChanged()
	}
	if before != nil && after != nil && (before.Status.KubernetesVersion != after.Status.KubernetesVersion || !slices.Equal(before.Status.APIs, after.Status.APIs)) {
		d.wake(d.sources.touchAll(func(known *interest) bool { return known.sampled }), burst)
		d.wake(d.fetcher.Bundles(), burst)
	}
	switch change {
	case roomChanged:
		d.wake(d.fleet.waitingForRoom(), burst)
	case fellSilent:
		d.wake(d.assignments.on(after.Name), 0)
	case eligibilityChanged:
		d.sources.touchAll(func(known *interest) bool { return known.sampled })
		d.wake(d.assignments.on(cmp.Or(after, before).Name), 0)
		d.wake(d.memos.all(), burst)
	case nothingChanged:
	}
}

func nodesOf(cluster *v1alpha1.SpokeCluster) int32 {
	return ptr.Deref(cluster.Status.Capacity, v1alpha1.Capacity{}).Nodes
}

func scalableKinds(cluster *v1alpha1.SpokeCluster) []v1alpha1.ScalableKind {
	if cluster == nil {
		return nil
	}
	return cluster.Status.ScalableKinds
}

// orphansChanged names the resources that have come into a cluster's list of orphans, or have left it.
func orphansChanged(before, after *v1alpha1.SpokeCluster) []v1alpha1.ResourceID {
	listed := func(cluster *v1alpha1.SpokeCluster) sets.Set[v1alpha1.ResourceID] {
		ids := sets.New[v1alpha1.ResourceID]()
		for i := 0; cluster != nil && i < len(cluster.Status.Orphans); i++ {
			// Only an App's generated Secrets and Once Jobs depend on it, and work with atMostOnce.
			if id := cluster.Status.Orphans[i].Resource(); slices.Contains([]string{assignment.KindApp, assignment.KindBundle, assignment.KindClusterBundle}, id.Kind) {
				ids.Insert(id)
			}
		}
		return ids
	}
	return listed(before).SymmetricDifference(listed(after)).UnsortedList()
}

func (d *Dispatcher) assignmentChanged(before, after *v1alpha1.Assignment) {
	changed := cmp.Or(after, before)
	id := changed.Spec.Resource
	cluster, inMailbox := names.ClusterOf(changed.Namespace)
	if !inMailbox || changed.Name != names.Assignment(id) {
		return
	}
	if after == nil {
		d.assignments.drop(cluster, before)
	} else {
		d.assignments.put(cluster, after)
	}
	if before != nil && after != nil {
		for _, notice := range newNotices(cluster, before.Status, after.Status) {
			d.memos.notify(id, notice)
		}
	}
	if before == nil || after == nil || before.Generation != after.Generation || (id.Kind == assignment.KindWorkflowRun && before.Status.Phase != after.Status.Phase) {
		d.chargeChanged(id.Namespace)
	}
	d.accounts.AddAfter(cluster, UsageDelay)
	d.queue.AddAfter(id, min(time.Duration(d.assignments.width(id)-fewClusters)*gatherPerCluster, longestGathering))
	if d.fleet.drainsAll(cluster) {
		d.wake(slices.DeleteFunc(d.assignments.on(cluster), func(other v1alpha1.ResourceID) bool { return other.Kind != assignment.KindClusterBundle }), burst)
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

func (d *Dispatcher) revisionChanged(before, after *appsv1.ControllerRevision) {
	if after != nil {
		return
	}
	if id, owned := v1alpha1.ParseResourceID(before.Annotations[v1alpha1.AnnotationOwner]); owned && d.memos.loseRevision(id, before.Name) {
		d.queue.Add(id)
	}
}

func (d *Dispatcher) namespaceChanged(before, after *metav1.PartialObjectMetadata) {
	if before != nil && after != nil && (!maps.Equal(before.Labels, after.Labels) || !maps.Equal(before.Annotations, after.Annotations)) {
		d.wakeNamespace(after.Name)
	}
}

func (d *Dispatcher) wakeNamespace(name string) {
	d.wake(slices.DeleteFunc(d.memos.all(), func(id v1alpha1.ResourceID) bool { return id.Namespace != name }), 0)
}

func (d *Dispatcher) roleChanged(before, after *metav1.PartialObjectMetadata) {
	if slices.ContainsFunc([]*metav1.PartialObjectMetadata{before, after}, func(role *metav1.PartialObjectMetadata) bool {
		return role != nil && role.Labels[v1alpha1.LabelSelectable] != ""
	}) {
		d.apiChanged()
	}
}

// apiChanged gathers anew for the resources that select, or wish to select, more than ConfigMaps and Secrets, and for
// those whose draft is invalid. It also wakes those that have public names, which need a CRD, and those that are being deleted,
// whose own CRD may be going.
func (d *Dispatcher) apiChanged() {
	d.wake(d.sources.touchAll(func(known *interest) bool { return known.unusual }), burst)
	d.wake(d.names.followers(""), burst)
	d.wake(d.deletions.underWay(), burst)
}

func (d *Dispatcher) sourceHandler(kind schema.GroupVersionKind) toolscache.ResourceEventHandler {
	return kube.OnChange(func(before, after *metav1.PartialObjectMetadata) {
		for _, object := range []*metav1.PartialObjectMetadata{before, after} {
			if object != nil {
				d.wake(d.sources.touch(kind.GroupKind(), object), 0)
			}
		}
	})
}

// watchSource makes sure that a change to a source's objects is heard.
func (d *Dispatcher) watchSource(ctx context.Context, id v1alpha1.ResourceID, source kinds.Source) error {
	if !d.sources.add(id, source) {
		return nil
	}
	_, err := d.subscribe(ctx, Subscription{kube.Metadata(source.Kind), d.sourceHandler(source.Kind)})
	if err != nil {
		d.sources.unwatch(source.Kind)
	}
	return err
}
