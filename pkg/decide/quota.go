package decide

import (
	"maps"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/quota"
)

// Quota is what a decision knows of its namespace's FleetQuotas. With no Limits, nothing is counted.
type Quota struct {
	Limits []v1alpha1.FleetQuota
	// These are loaded once a decision has found them missing. Footprints is by quota.Key. Others is what the namespace's other
	// resources ask for, which must not rise until the decision's changes are made.
	Footprints map[string]quota.Footprint
	Others     *quota.Amounts
}

// Payload is an order whose footprint is needed. Parts is set unless the cluster's mailbox has them.
type Payload struct {
	Resource v1alpha1.ResourceID
	Cluster  string
	Order    v1alpha1.Order
	Parts    []assignment.Part
}

// Charge returns what one resource's Assignments ask for, unless the footprints of some are missing.
func (s *Situation) Charge(assignments map[string]*Assignment) (quota.Amounts, []Payload) {
	var missing Missing
	charge := s.chargeAfter(assignments, nil, &missing)
	return charge.Total(), missing.Footprints
}

// chargeAfter returns what Assignments ask for once some changes are made.
func (s *Situation) chargeAfter(assignments map[string]*Assignment, changes []Change, missing *Missing) quota.Charge {
	var sum quota.Charge
	unchanged := maps.Clone(assignments)
	for _, change := range changes {
		delete(unchanged, change.Cluster)
		if change.Spec != nil {
			sum = sum.Plus(s.chargeOf(change.Cluster, Parse(&v1alpha1.Assignment{Spec: *change.Spec}), change.Parts, missing))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unchanged)) {
		sum = sum.Plus(s.chargeOf(name, unchanged[name], nil, missing))
	}
	return sum
}

// chargeOf returns too little if it finds the footprint missing.
func (s *Situation) chargeOf(name string, a *Assignment, parts []assignment.Part, missing *Missing) quota.Charge {
	kept, cluster := quota.Charge{Stays: a.Record.Kept}, s.cluster(name)
	if cluster == nil {
		return quota.Charge{}
	}
	if !a.Runs() || a.Spec.Payload == nil {
		return kept
	}
	footprint, known := s.Quota.Footprints[quota.Key(a.Spec.Order)]
	if !known {
		missing.Footprints = append(missing.Footprints, Payload{Resource: a.Spec.Resource, Cluster: name, Order: a.Spec.Order, Parts: parts})
	}
	charge := footprint.Charge(quota.Share{Order: a.Spec.Share, Placed: a.Record.Share, Nodes: cluster.Nodes, Ended: a.Idle()})
	return charge.Plus(kept)
}

// exceeds returns a Problem if a resource's charge must not go from before to after. It may find the others' charge missing.
func (s *Situation) exceeds(before, after quota.Amounts, missing *Missing) *kinds.Problem {
	if missing.Any() || !quota.Grows(s.Quota.Limits, before, after) {
		return nil
	}
	if s.Quota.Others == nil {
		missing.Others = true
		return nil
	}
	excess := quota.Excess(s.Quota.Limits, *s.Quota.Others, before, after)
	if excess == "" {
		return nil
	}
	return &kinds.Problem{Reason: string(v1alpha1.HoldQuotaExceeded), Message: excess + "; it waits until the namespace asks for less, or an admin raises the quota"}
}
