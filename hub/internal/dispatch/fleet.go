package dispatch

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/hub/internal/services"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/placement"
)

// fleet holds the clusters, and the room on them that decisions have promised. All of it follows from SpokeClusters
// and Assignments, so a restart loses nothing.
type fleet struct {
	silence services.Silence

	mu sync.Mutex
	// clusters is sorted by name, and replaced rather than changed.
	clusters []*placement.Cluster
	reserved decide.Reserved
	// reservedOn names the clusters on which a resource has reserved room.
	reservedOn map[v1alpha1.ResourceID][]string
	waiting    map[v1alpha1.ResourceID]bool
}

func newFleet(silence services.Silence) *fleet {
	return &fleet{
		silence:    silence,
		reserved:   decide.Reserved{},
		reservedOn: map[v1alpha1.ResourceID][]string{},
		waiting:    map[v1alpha1.ResourceID]bool{},
	}
}

// clusterChange says who has to hear of a change to a cluster.
type clusterChange int

const (
	nothingChanged clusterChange = iota
	// roomChanged concerns the resources that lack room.
	roomChanged
	// fellSilent concerns the resources that are on the cluster.
	fellSilent
	// eligibilityChanged may concern any resource.
	eligibilityChanged
)

func (f *fleet) update(before, after *v1alpha1.SpokeCluster) clusterChange {
	var parsed []*placement.Cluster
	if after != nil {
		parsed = append(parsed, placement.NewCluster(after))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	i, found := slices.BinarySearchFunc(f.clusters, cmp.Or(after, before).Name, byName)
	rest := f.clusters[i:]
	if found {
		rest = rest[1:]
	}
	f.clusters = slices.Concat(f.clusters[:i], parsed, rest)
	return classify(before, after)
}

func classify(before, after *v1alpha1.SpokeCluster) clusterChange {
	if before == nil || after == nil || before.Generation != after.Generation || !maps.Equal(before.Labels, after.Labels) ||
		!before.DeletionTimestamp.Equal(after.DeletionTimestamp) || !equality.Semantic.DeepEqual(before.Status.Taints, after.Status.Taints) ||
		!equality.Semantic.DeepEqual(before.Status.LiftedFence, after.Status.LiftedFence) || holdChanged(before, after) {
		return eligibilityChanged
	}
	wasReady := meta.IsStatusConditionTrue(before.Status.Conditions, v1alpha1.ConditionReady)
	isReady := meta.IsStatusConditionTrue(after.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case isReady && !wasReady:
		return eligibilityChanged
	case wasReady && !isReady:
		return fellSilent
	case !equality.Semantic.DeepEqual(before.Status.Capacity, after.Status.Capacity):
		return roomChanged
	}
	return nothingChanged
}

func holdChanged(before, after *v1alpha1.SpokeCluster) bool {
	differs := func(key string) bool { return before.Annotations[key] != after.Annotations[key] }
	return differs(v1alpha1.AnnotationFrozenUntil) || differs(v1alpha1.AnnotationFrozenReason) || !equality.Semantic.DeepEqual(before.Status.OwnHold, after.Status.OwnHold)
}

func (f *fleet) snapshot() []*placement.Cluster {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.clusters
}

func (f *fleet) drainsAll(name string) bool {
	clusters := f.snapshot()
	i, found := slices.BinarySearchFunc(clusters, name, byName)
	return found && clusters[i].DrainsAll()
}

func byName(c *placement.Cluster, name string) int {
	return strings.Compare(c.Name, name)
}

func (f *fleet) waitingForRoom() []v1alpha1.ResourceID {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.waiting))
}

// decide has one decision made, and reserves the room that it promises. It also reports whether the resource now reserves less
// than before. A decision that needs to know the reservations is made under the lock, so that no two count on the same room.
func (f *fleet) decide(id v1alpha1.ResourceID, situation *decide.Situation, needsRoom bool, decideNow func() decide.Actions) (actions decide.Actions, freed bool) {
	if !needsRoom {
		actions = decideNow()
		if actions.Missing.Any() || actions.Reserves == nil {
			return actions, false
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.reservedReplicas(id)
	if needsRoom {
		earlier, waited := map[string][]placement.Reservation{}, f.waiting[id]
		for _, cluster := range f.reservedOn[id] {
			earlier[cluster] = f.reserved[cluster][id]
		}
		// A share that has no Assignment yet is decided anew, and must not be kept out by its own reservation.
		f.reserve(id, storedReservations(situation.Assignments), false)
		situation.Clusters, situation.Reserved = f.withFreshRoom(situation.Clusters), f.reserved
		actions = decideNow()
		situation.Reserved = nil
		if actions.Missing.Any() || actions.Reserves == nil {
			f.reserve(id, earlier, waited)
			return actions, false
		}
	}
	f.reserve(id, actions.Reserves, actions.WaitsForRoom)
	return actions, f.reservedReplicas(id) < before
}

// withFreshRoom returns the present clusters if they are the same as a task's but for their capacity. Another task may have
// dropped a reservation meanwhile, because a later report of capacity already counts those pods.
func (f *fleet) withFreshRoom(clusters []*placement.Cluster) []*placement.Cluster {
	if slices.EqualFunc(clusters, f.clusters, func(a, b *placement.Cluster) bool {
		return a == b || (a.Name == b.Name && a.Ready == b.Ready && a.Leaving == b.Leaving && a.DrainsAll() == b.DrainsAll() && maps.Equal(a.Labels, b.Labels))
	}) {
		return f.clusters
	}
	return clusters
}

// reserveStored makes a resource reserve what its Assignments do.
func (f *fleet) reserveStored(id v1alpha1.ResourceID, assignments map[string]*decide.Assignment, waits bool) (freed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.reservedReplicas(id)
	f.reserve(id, storedReservations(assignments), waits)
	return f.reservedReplicas(id) < before
}

func storedReservations(assignments map[string]*decide.Assignment) map[string][]placement.Reservation {
	reservations := map[string][]placement.Reservation{}
	for cluster, stored := range assignments {
		reservations[cluster] = stored.Reservations()
	}
	return reservations
}

// reserve replaces a resource's reservations, and says whether it waits for more room.
func (f *fleet) reserve(id v1alpha1.ResourceID, reservations map[string][]placement.Reservation, waits bool) {
	for _, cluster := range f.reservedOn[id] {
		f.reserved.Set(cluster, id, nil)
	}
	delete(f.reservedOn, id)
	for cluster, reserved := range reservations {
		if len(reserved) > 0 {
			f.reserved.Set(cluster, id, reserved)
			f.reservedOn[id] = append(f.reservedOn[id], cluster)
		}
	}
	delete(f.waiting, id)
	if waits {
		f.waiting[id] = true
	}
}

func (f *fleet) reservedReplicas(id v1alpha1.ResourceID) (replicas int64) {
	for _, cluster := range f.reservedOn[id] {
		for _, reservation := range f.reserved[cluster][id] {
			replicas += int64(reservation.Replicas)
		}
	}
	return replicas
}
