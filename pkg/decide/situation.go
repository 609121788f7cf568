package decide

import (
	"slices"
	"strings"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/schedule"
)

// Situation is what the decision on a resource of any kind knows of the fleet.
type Situation struct {
	// Clusters is the fleet, sorted by name.
	Clusters []*placement.Cluster
	// MostlySilent and WatchedSince are as in placement.Fleet.
	MostlySilent bool
	WatchedSince time.Time
	// Reserved may be nil. A decision that needs it then says so.
	Reserved Reserved

	// Assignments are the resource's, by cluster.
	Assignments map[string]*Assignment
	// NamespaceLabels are those of the resource's namespace.
	NamespaceLabels map[string]string
	// Approvals are those that name the resource.
	Approvals []v1alpha1.Approval
	Quota     Quota

	Now time.Time
}

// cluster returns nil for a cluster that is not in the fleet.
func (s *Situation) cluster(name string) *placement.Cluster {
	i, found := slices.BinarySearchFunc(s.Clusters, name, func(c *placement.Cluster, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return s.Clusters[i]
}

// Actions is what the outcome of any decision asks the hub to do.
type Actions struct {
	// Missing names what the decision needs and was not given. If there is any, the rest of the outcome means nothing: load
	// what is missing, and decide again.
	Missing Missing

	// Durable says that the new status holds a choice which must not be made twice. Store it before making the Changes.
	Durable bool
	// Changes may be cut short anywhere, as long as those that grow a share are made before those that shrink one.
	Changes []Change
	// Events tell of what the new status changes, and are stored with it.
	Events []kinds.Event

	// Reserves is the room that placement has promised, by cluster. It is nil if nothing was placed.
	Reserves map[string][]placement.Reservation
	// WaitsForRoom says that more room on some cluster could change the outcome.
	WaitsForRoom bool
	// WaitsForQuota says the same of more room in the namespace's FleetQuotas.
	WaitsForQuota bool
	// RecheckAt is when time alone may change the outcome, or zero.
	RecheckAt time.Time
}

// Missing lists the inputs that are costly to load and that most decisions do without.
type Missing struct {
	// Reserved asks for Situation.Reserved.
	Reserved bool
	// Renderings are for a resource with revisions.
	Renderings []revision.Need
	// Footprints and Others ask for the fields of Quota.
	Footprints []Payload
	Others     bool
	// The rest ask for the fields of SingleWorld and RunWorld that have these names.
	Pools, Turn, Steps bool
	Payload            *PayloadKey
}

// Any reports whether anything is missing.
func (m Missing) Any() bool {
	return m.Reserved || len(m.Renderings) > 0 || len(m.Footprints) > 0 || m.Others || m.Pools || m.Turn || m.Steps || m.Payload != nil
}

// Change is one write of an Assignment.
type Change struct {
	Cluster string
	// Spec is nil to delete the Assignment.
	Spec *v1alpha1.AssignmentSpec
	// Parts go into the mailbox first.
	Parts  []assignment.Part
	Effect Effect
}

// Effect is what a Change does to the size of a share.
type Effect int

// The effects.
const (
	Keeps Effect = iota
	Grows
	Shrinks
)

func (a *Actions) add(change *Change) {
	if change != nil {
		a.Changes = append(a.Changes, *change)
	}
}

func (a *Actions) recheckAt(at time.Time) {
	schedule.BringForward(&a.RecheckAt, at)
}

// place runs placement among some of the clusters, and notes what that promises. It finds Reserved missing if room matters.
func (a *Actions) place(s *Situation, among []*placement.Cluster, request placement.Request) placement.Decision {
	roomMatters := false
	decision := placement.Decide(placement.Fleet{
		Clusters: among, MostlySilent: s.MostlySilent, WatchedSince: s.WatchedSince,
		Reserved: func(cluster string) []placement.Reservation {
			roomMatters = true
			return s.Reserved.On(cluster)
		},
	}, request)
	if s.Reserved == nil && (roomMatters || decision.Waiting) {
		a.Missing.Reserved = true
		return decision
	}
	a.Reserves, a.WaitsForRoom = map[string][]placement.Reservation{}, decision.Waiting
	podsOn := s.pods(request.Demand)
	for cluster, share := range decision.Shares {
		a.Reserves[cluster] = Reservations(share, podsOn(cluster), s.Assignments[cluster])
	}
	a.recheckAt(decision.RecheckAt)
	return decision
}
