package assignment

import (
	"slices"
)

// Share is one cluster's part of a resource. It is stored, and each change costs a write, so it holds nothing that
// changes while the placement is at rest.
type Share struct {
	// Active says that the cluster runs something. A share that is not active is only a memory.
	Active bool `json:"active,omitempty"`

	// Leaving says that the share is active only until its replacement is ready.
	Leaving bool `json:"leaving,omitempty"`

	// Withdrawing says that the replacement is ready, and that the share ends once no callers are sent to its cluster.
	Withdrawing bool `json:"withdrawing,omitempty"`

	// Stranded says that the share should leave, and stays because no other cluster can take it.
	Stranded bool `json:"stranded,omitempty"`

	// FailedOver keeps the work away from the cluster until it has been Ready for a while, across hub restarts too.
	FailedOver bool `json:"failedOver,omitempty"`

	// Units has, for an active share, every unit of the demand, sorted like the demand's.
	Units []UnitShare `json:"units,omitempty"`

	// Note says why the share is leaving, or why it cannot.
	Note string `json:"note,omitempty"`

	// StandsInFor names the failed cluster whose place in a count this one took, and will give back.
	StandsInFor string `json:"standsInFor,omitempty"`

	// Successor names, under atMostOnce, the cluster that starts once this one has stopped. StandsInFor is then the successor's.
	Successor string `json:"successor,omitempty"`

	// RefusedRevision is the revision that the units marked Refused had.
	RefusedRevision string `json:"refusedRevision,omitempty"`
}

// UnitShare is one cluster's part of a unit. The fields after MaxReplicas are what placement remembers between decisions.
type UnitShare struct {
	Name string `json:"name"`

	// Replicas is how many to run now: Target, and those that wait for their replacements.
	Replicas int32 `json:"replicas,omitempty"`

	// Target is how many belong here.
	Target int32 `json:"target,omitempty"`

	// MaxReplicas is this cluster's part of the autoscaler's upper bound. It is never below Replicas.
	MaxReplicas int32 `json:"maxReplicas,omitempty"`

	// Overflow is how many are here beyond the cluster's weight, and stay when room appears elsewhere.
	Overflow int32 `json:"overflow,omitempty"`

	// Lent is how many a failed cluster gets back under DivideByCapacity.
	Lent int32 `json:"lent,omitempty"`

	// Borrowed is how many this cluster took while another had lent some.
	Borrowed int32 `json:"borrowed,omitempty"`

	// Arriving marks the receiving end of a move. Without it, a move of which only the growth was stored would look
	// like a scale-down, which waits for nothing.
	Arriving bool `json:"arriving,omitempty"`

	// Unconfirmed says that the cluster's report was still of an earlier, larger share when replicas began to arrive.
	Unconfirmed bool `json:"unconfirmed,omitempty"`

	// Refused says that the cluster could not schedule the unit, so that spilled replicas do not come back to it.
	Refused bool `json:"refused,omitempty"`

	// PendingSince is when replicas began to wait for a new node or for quota, in seconds since 1970.
	PendingSince int64 `json:"pendingSince,omitempty"`

	// BoundShift is how far lending has taken MaxReplicas from the part that the cluster's weight gives it.
	BoundShift int32 `json:"boundShift,omitempty"`

	// BoundFreed was taken off MaxReplicas for other clusters, which get it once this cluster has confirmed its lower bound.
	BoundFreed int32 `json:"boundFreed,omitempty"`

	// BoundHeld is the part of MaxReplicas that stays only while Replicas is above Target.
	BoundHeld int32 `json:"boundHeld,omitempty"`

	// BoundIdleSince is when the cluster stopped needing what it has borrowed, in seconds since 1970.
	BoundIdleSince int64 `json:"boundIdleSince,omitempty"`

	// Floor raises the autoscaler's lower bound for a while, because the cluster has taken over other clusters' load.
	Floor Floor `json:"floor,omitzero"`
}

// Floor is a passing lower bound of an autoscaler.
type Floor struct {
	Replicas int32 `json:"replicas"`
	// Until is in seconds since 1970.
	Until int64 `json:"until"`
	// For names the clusters whose load it includes.
	For string `json:"for"`
}

// Shrinking reports whether the share has something that runs only until its replacement is ready.
func (s *Share) Shrinking() bool {
	return s.Leaving || slices.ContainsFunc(s.Units, func(u UnitShare) bool { return u.Replicas > u.Target })
}

// Chosen reports whether the share's cluster had a place in the placement.
func (s *Share) Chosen() bool { return s.Active && !s.Leaving && !s.Stranded }

// Unit returns the zero value for a unit that the share lacks. It looks at the index likelyAt first.
func (s *Share) Unit(name string, likelyAt int) UnitShare {
	if likelyAt < len(s.Units) && s.Units[likelyAt].Name == name {
		return s.Units[likelyAt]
	}
	for _, u := range s.Units {
		if u.Name == name {
			return u
		}
	}
	return UnitShare{}
}
