package decide

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/internal/names"
	"nave.dev/nave/internal/parcel"
	"nave.dev/nave/internal/revision"
	"nave.dev/nave/internal/wire"
	"nave.dev/nave/pkg/placement"
)

// Record is what the hub notes in an Assignment for itself. It is a stored format.
type Record struct {
	Share placement.Share `json:"share,omitzero"`
	// Pods says what each unit's replicas need, so that a restarted hub knows at once what it has promised.
	Pods map[string]placement.Pod `json:"pods,omitempty"`
	// Variant says which overrides the payload has.
	Variant revision.Variant `json:"variant,omitempty"`
	// Since is when the cluster's progress deadline started, while one runs.
	Since *metav1.Time `json:"since,omitempty"`
	// Resumed is the last request to resume that this Assignment has seen.
	Resumed string `json:"resumed,omitempty"`

	// UID and Generation are those of the Session or run that the payload was rendered from. Pool is a Session's.
	UID        types.UID `json:"uid,omitempty"`
	Pool       string    `json:"pool,omitempty"`
	Generation int64     `json:"generation,omitempty"`
}

// Assignment is a stored Assignment, parsed. It is immutable.
type Assignment struct {
	*v1alpha1.Assignment
	Record Record
	digest string
}

// Parse reads an Assignment of a mailbox.
func Parse(stored *v1alpha1.Assignment) *Assignment {
	parsed := &Assignment{Assignment: stored, digest: parcel.Digest(stored.Spec.Order)}
	if json.Unmarshal([]byte(stored.Spec.Record), &parsed.Record) != nil && parsed.Runs() {
		// With its notes lost, what runs must still count as running, or it would be removed with no replacement.
		parsed.Record = Record{Share: placement.Share{Active: true}}
		for _, unit := range stored.Spec.Share {
			parsed.Record.Share.Units = append(parsed.Record.Share.Units,
				placement.UnitShare{Name: unit.Name, Replicas: unit.Replicas, Target: unit.Replicas, MaxReplicas: unit.MaxReplicas})
		}
	}
	return parsed
}

// Cluster names the cluster whose mailbox holds the Assignment.
func (a *Assignment) Cluster() string {
	cluster, _ := names.ClusterOf(a.Namespace)
	return cluster
}

// Runs reports whether there is an Assignment, and its order is to run.
func (a *Assignment) Runs() bool {
	return a != nil && a.Spec.State == v1alpha1.StateRun
}

// Phase returns the spoke's verdict on the present order, or nothing if it has not answered that yet.
func (a *Assignment) Phase() v1alpha1.AssignmentPhase {
	if a == nil || a.Status.Sequence != a.Spec.Sequence {
		return ""
	}
	if a.Status.Phase == v1alpha1.PhaseRewound && a.Status.Held != nil {
		// The hub keeps the sequence while it is refused, whatever else it changes.
		return v1alpha1.PhaseRewound
	}
	if a.Status.Reason == wire.ReasonAgentTooOld {
		// It cannot hash what it cannot read.
		return v1alpha1.PhaseFailed
	}
	if a.Status.Digest != a.digest || a.Status.Phase == v1alpha1.PhaseRewound {
		return ""
	}
	return a.Status.Phase
}

// possiblyHeld returns the digests of the orders that the cluster may hold: the last that it is known to have stored,
// and all since. Of too many it keeps the first, for a cluster that fell silent, and the last, for one that is back.
func (a *Assignment) possiblyHeld() []string {
	const kept = 16
	if a.Phase() != "" && !wire.Unread(a.Status) {
		return []string{a.digest}
	}
	if a.Spec.Sequence > 1 && len(a.Spec.Follows) == 0 {
		// Whoever wrote that order did not say what came before it, so the sequence alone has to decide.
		return nil
	}
	digests := slices.Clone(a.Spec.Follows)
	if !slices.Contains(digests, a.digest) {
		digests = append(digests, a.digest)
	}
	if len(digests) > 2*kept {
		digests = slices.Delete(digests, kept, len(digests)-kept)
	}
	return digests
}

func (a *Assignment) unit(name string) (v1alpha1.UnitStatus, bool) {
	if a != nil {
		if i := slices.IndexFunc(a.Status.Units, func(u v1alpha1.UnitStatus) bool { return u.Name == name }); i >= 0 {
			return a.Status.Units[i], true
		}
	}
	return v1alpha1.UnitStatus{}, false
}

func (a *Assignment) share(name string) (v1alpha1.UnitShare, bool) {
	if a != nil {
		if i := slices.IndexFunc(a.Spec.Share, func(s v1alpha1.UnitShare) bool { return s.Name == name }); i >= 0 {
			return a.Spec.Share[i], true
		}
	}
	return v1alpha1.UnitShare{}, false
}

// current is the Assignment as placement sees it.
func (a *Assignment) current() placement.Current {
	phase := a.Phase()
	current := placement.Current{Share: a.Record.Share, Ready: a.Runs() && phase == v1alpha1.PhaseReady}
	if !a.Runs() || phase == "" || phase == v1alpha1.PhaseRewound {
		return current
	}
	current.Units = map[string]placement.Observed{}
	for _, share := range a.Record.Share.Units {
		unit, _ := a.unit(share.Name)
		observed := placement.Observed{Ready: unit.Ready, Scheduled: unit.Scheduled, Unschedulable: unit.Unschedulable}
		if _, ordered := a.share(share.Name); !ordered || unit.Phase == v1alpha1.PhaseReady {
			// A unit that this cluster's revision lacks, or whose count an override sets, has nothing to wait for.
			observed.Ready, observed.Scheduled = max(observed.Ready, share.Replicas), max(observed.Scheduled, share.Replicas)
		}
		current.Units[share.Name] = observed
	}
	return current
}

// Reservations returns the room that the Assignment has been promised and does not occupy yet.
func (a *Assignment) Reservations() []placement.Reservation {
	if !a.Runs() {
		return nil
	}
	return Reservations(a.Record.Share, a.Record.Pods, a)
}

// Reservations returns the room that a share will take beyond what its Assignment, if it has one, is known to occupy.
func Reservations(share placement.Share, pods map[string]placement.Pod, stored *Assignment) []placement.Reservation {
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
func (a *Assignment) accountedFor(unit placement.UnitShare) int32 {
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

// Pods returns what each unit of a demand needs.
func Pods(demand placement.Demand) map[string]placement.Pod {
	pods := map[string]placement.Pod{}
	for _, unit := range demand.Units {
		if len(unit.Pod.Requests) > 0 || len(unit.Pod.Tolerations) > 0 {
			pods[unit.Name] = unit.Pod
		}
	}
	return pods
}

// InOrder lists one cluster's reservations in an order that does not depend on who asks, or when.
func InOrder(byResource map[v1alpha1.ResourceID][]placement.Reservation) []placement.Reservation {
	var reservations []placement.Reservation
	for _, id := range slices.SortedFunc(maps.Keys(byResource), func(a, b v1alpha1.ResourceID) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind))
	}) {
		reservations = append(reservations, byResource[id]...)
	}
	return reservations
}
