// Package preview puts the hub's own questions to the hub's own code, and writes nothing: why a resource is where it
// is, and what would happen if it, or the fleet, were changed.
package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/history"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/tenantview"
)

// Fleet is the clusters and their mailboxes at one moment.
type Fleet struct {
	hub          *overlay
	now          time.Time
	mostlySilent bool
	watchedSince time.Time
	// views is nil if the whole fleet was read. Otherwise it has, by namespace, the views that the rest was filled from.
	views map[string]tenantview.View

	spokes map[string]*v1alpha1.SpokeCluster
	// clusters is sorted by name.
	clusters  []*placement.Cluster
	mailboxes client.Reader
	selected  map[selection]bool
	// assignments is by resource and cluster. It has what has been selected from the mailboxes so far.
	assignments map[v1alpha1.ResourceID]map[string]*decide.Assignment
	reserved    decide.Reserved
	// drained has the resources that the plan of a drain has seen leave the cluster.
	drained map[v1alpha1.ResourceID]bool

	// foreseen has the Assignments that the resources of a plan would end up with, for the FleetQuotas of those that follow.
	foreseen   map[v1alpha1.ResourceID]map[string]*decide.Assignment
	footprints *gather.Footprints
	guardrails map[string]guardrails

	allowed source.Allowed
	fetched map[string]gather.Fetched
}

// Load reads the fleet. A caller who may not do that gets the part that some namespaces may see, if it names any.
func Load(ctx context.Context, hub *hubclient.Hub, now time.Time, namespaces ...string) (*Fleet, error) {
	f := &Fleet{
		now: now, spokes: map[string]*v1alpha1.SpokeCluster{},
		assignments: map[v1alpha1.ResourceID]map[string]*decide.Assignment{},
		mailboxes:   hub, selected: map[selection]bool{},
		reserved: decide.Reserved{},
		fetched:  map[string]gather.Fetched{},
	}
	err := f.loadAll(ctx, hub)
	if apierrors.IsForbidden(err) && len(namespaces) > 0 {
		err = f.loadViews(ctx, hub, namespaces)
	}
	return f, err
}

func (f *Fleet) loadAll(ctx context.Context, hub client.Client) error {
	// Assignments come first: a replica that is scheduled between the two reads then counts twice, and not never.
	for _, some := range reserving {
		if err := f.read(ctx, some); err != nil {
			return err
		}
	}
	var spokes v1alpha1.SpokeClusterList
	if err := hub.List(ctx, &spokes); err != nil {
		return fmt.Errorf("read the fleet: %w", err)
	}
	f.setSpokes(spokes.Items...)
	f.hub, f.allowed, f.mostlySilent = newOverlay(hub), allowedBy(ctx, hub), mostlySilent(f.spokes)
	// The Lease only refines when a failover is due, so a caller who may not read it does without.
	var lease coordinationv1.Lease
	if hub.Get(ctx, client.ObjectKey{Namespace: names.SystemNamespace, Name: names.HubLease}, &lease) == nil && lease.Spec.AcquireTime != nil {
		f.watchedSince = lease.Spec.AcquireTime.Time
	}
	return nil
}

func (f *Fleet) setSpokes(spokes ...v1alpha1.SpokeCluster) {
	for i := range spokes {
		f.spokes[spokes[i].Name] = &spokes[i]
	}
	f.clusters = nil
	for _, name := range slices.Sorted(maps.Keys(f.spokes)) {
		f.clusters = append(f.clusters, placement.NewCluster(f.spokes[name]))
	}
}

func (f *Fleet) ready(cluster string) bool {
	spoke := f.spokes[cluster]
	return spoke != nil && meta.IsStatusConditionTrue(spoke.Status.Conditions, v1alpha1.ConditionReady)
}

func (f *Fleet) forPlacement() placement.Fleet {
	return placement.Fleet{
		Clusters:     f.clusters,
		MostlySilent: f.mostlySilent,
		WatchedSince: f.watchedSince,
		Reserved:     f.reserved.On,
	}
}

// mostlySilent counts as the hub does, but by conditions: the hub itself notices a silence in half the time.
func mostlySilent(spokes map[string]*v1alpha1.SpokeCluster) bool {
	heard, silent := 0, 0
	for _, spoke := range spokes {
		ready := meta.FindStatusCondition(spoke.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.Reason == v1alpha1.ReasonAwaitingAgent || ready.Reason == v1alpha1.ReasonDuplicate {
			continue
		}
		if heard++; ready.Reason == v1alpha1.ReasonSilent {
			silent++
		}
	}
	return 2*silent > heard
}

// worldOf returns a resource's world. With stored set, the last stored revision stands for the spec
// whenever the hub has seen that, which spares reading Secrets.
func (f *Fleet) worldOf(ctx context.Context, object *unstructured.Unstructured, stored bool) (decide.World, error) {
	world := decide.World{Situation: decide.Situation{
		Clusters: f.clusters, MostlySilent: f.mostlySilent, WatchedSince: f.watchedSince, Reserved: f.reserved, Now: f.now,
	}}
	kind, err := kinds.Named(object.GetKind())
	if err != nil {
		return world, err
	}
	world.Resource, err = kind.Decode(object)
	if problem := kinds.AsProblem(err); problem != nil {
		world.Unreadable, world.Draft.Problem = true, problem
	} else if err != nil {
		return world, err
	}
	id := world.Resource.ID()
	if err := f.read(ctx, ofResource(id)); err != nil {
		return world, err
	}
	world.Assignments = map[string]*decide.Assignment{}
	maps.Copy(world.Assignments, f.assignments[id])
	if world.Busy, err = f.busy(ctx, id); err != nil {
		return world, err
	}
	if world.NamespaceLabels, err = f.namespaceLabels(ctx, id.Namespace); err != nil {
		return world, err
	}
	if err := f.loadGuardrails(ctx, &world); err != nil {
		return world, err
	}
	if world.History, err = history.List(ctx, f.hub, id); err != nil {
		return world, err
	}
	seen := world.Resource.Status().ObservedGeneration == object.GetGeneration()
	switch latest := world.History.Latest(); {
	case world.Unreadable:
	case stored && seen && latest != nil:
		world.Draft.Revision = latest
	default:
		world.Draft, err = f.newLoader().Draft(ctx, world.Resource, world.History, world.Holdings(id))
	}
	return world, err
}

// busy implements decide.World.Busy for one resource.
func (f *Fleet) busy(ctx context.Context, except v1alpha1.ResourceID) (map[string]bool, error) {
	busy := map[string]bool{}
	for _, cluster := range f.clusters {
		if !cluster.DrainsAll() {
			continue
		}
		if err := f.read(ctx, onCluster(cluster.Name)); err != nil {
			return nil, err
		}
		for id, byCluster := range f.assignments {
			if stored := byCluster[cluster.Name]; stored != nil && id != except && !f.drained[id] && stored.HoldsUpAddOns() {
				busy[cluster.Name] = true
			}
		}
	}
	return busy, nil
}

// namespaceLabels asks for the right to read a namespace only if some cluster selects by its labels.
func (f *Fleet) namespaceLabels(ctx context.Context, name string) (map[string]string, error) {
	if f.views != nil {
		return f.views[name].NamespaceLabels, nil
	}
	selective := func(spoke *v1alpha1.SpokeCluster) bool { return spoke.Spec.NamespaceSelector != nil }
	if name == "" || !slices.ContainsFunc(slices.Collect(maps.Values(f.spokes)), selective) {
		return nil, nil
	}
	namespace := kube.Untyped(corev1.SchemeGroupVersion.WithKind("Namespace"))
	if err := f.hub.Get(ctx, client.ObjectKey{Name: name}, namespace); err != nil {
		return nil, fmt.Errorf("read the namespace %s: %w", name, err)
	}
	return namespace.GetLabels(), nil
}
