package decide

import (
	"cmp"
	"maps"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
)

// Reservations returns the room that the Assignment has been promised and does not occupy yet.
func (a *Assignment) Reservations() []placement.Reservation {
	if !a.Runs() {
		return nil
	}
	return Reservations(a.Record.Share, a.Record.Pods, a)
}

// ReservesUnder reports whether the Assignment would have reservations with another spec, until its agent has answered.
func (a *Assignment) ReservesUnder(spec v1alpha1.AssignmentSpec) bool {
	return len(Parse(&v1alpha1.Assignment{Spec: spec, Status: a.Status}).Reservations()) > 0
}

// Reservations returns the room that a share will take beyond what its Assignment, if it has one, is known to occupy.
func Reservations(share assignment.Share, pods map[string]assignment.Pod, stored *Assignment) []placement.Reservation {
	var reserved []placement.Reservation
	for _, unit := range share.Units {
		if replicas := unit.Replicas - stored.accountedFor(unit); share.Active && replicas > 0 {
			reserved = append(reserved, placement.Reservation{Pod: pods[unit.Name], Replicas: replicas})
		}
	}
	return reserved
}

// accountedFor counts the replicas of a unit that need no reservation: those that the cluster's capacity reflects, and
// those that the spoke cannot start, which must not block the cluster for everybody else.
func (a *Assignment) accountedFor(unit assignment.UnitShare) int32 {
	if !a.Runs() {
		return 0
	}
	reported, _ := a.unit(unit.Name)
	ordered, isOrdered := a.share(unit.Name)
	switch phase := a.Phase(); {
	case phase == "" || phase == v1alpha1.PhaseProgressing:
		return reported.Scheduled
	case isOrdered:
		return ordered.Replicas
	default:
		return unit.Replicas
	}
}

// pods returns a look-up of what each unit of a demand needs on one of the clusters.
func (s *Situation) pods(demand assignment.Demand) func(cluster string) map[string]assignment.Pod {
	stated, anywhere := map[string]assignment.Pod{}, map[string]assignment.Pod{}
	for _, unit := range demand.Units {
		pod := unit.Pod
		needs := len(pod.Requests)+len(pod.Tolerations) > 0
		if needs || len(pod.NodeSelector) > 0 || pod.NodeAffinity != nil {
			stated[unit.Name] = pod
		}
		if needs {
			anywhere[unit.Name] = assignment.Pod{Requests: pod.Requests, Tolerations: pod.Tolerations}
		}
	}
	selectsOwnNodes := placement.SelectsOwnNodes(demand)
	return func(cluster string) map[string]assignment.Pod {
		if selectsOwnNodes(s.cluster(cluster)) {
			return anywhere
		}
		return stated
	}
}

// Reserved is the room that has been promised and is not occupied yet, by cluster and resource.
type Reserved map[string]map[v1alpha1.ResourceID][]placement.Reservation

// Set replaces what one resource has reserved on one cluster.
func (r Reserved) Set(cluster string, id v1alpha1.ResourceID, reservations []placement.Reservation) {
	if r[cluster] == nil {
		r[cluster] = map[v1alpha1.ResourceID][]placement.Reservation{}
	}
	r[cluster][id] = reservations
	if len(reservations) == 0 {
		delete(r[cluster], id)
	}
	if len(r[cluster]) == 0 {
		delete(r, cluster)
	}
}

// On lists one cluster's reservations, sorted so that the result does not depend on who asks, or when.
func (r Reserved) On(cluster string) []placement.Reservation {
	byResource := r[cluster]
	var reservations []placement.Reservation
	for _, id := range slices.SortedFunc(maps.Keys(byResource), func(a, b v1alpha1.ResourceID) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind))
	}) {
		reservations = append(reservations, byResource[id]...)
	}
	return reservations
}
