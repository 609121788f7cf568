package decide

import (
	"encoding/json"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/names"
)

// Assignment is a stored Assignment, parsed. It is immutable.
type Assignment struct {
	*v1alpha1.Assignment
	Record assignment.Record
	digest string
}

// Parse reads an Assignment of a mailbox.
func Parse(stored *v1alpha1.Assignment) *Assignment {
	parsed := &Assignment{Assignment: stored, digest: assignment.Digest(stored.Spec.Order)}
	if json.Unmarshal([]byte(stored.Spec.Record), &parsed.Record) != nil && parsed.Runs() {
		// Even if the record is lost, the share must count as running, or it would be removed with no replacement.
		parsed.Record = assignment.Record{Share: assignment.Share{Active: true}}
		for _, unit := range stored.Spec.Share {
			if !assignment.IsBudget(unit) {
				parsed.Record.Share.Units = append(parsed.Record.Share.Units,
					assignment.UnitShare{Name: unit.Name, Replicas: unit.Replicas, Target: unit.Replicas, MaxReplicas: unit.MaxReplicas})
			}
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

// Phase returns what the spoke has reported on the present order, or nothing if it has not answered that yet.
func (a *Assignment) Phase() v1alpha1.AssignmentPhase {
	if a == nil || a.Status.Sequence != a.Spec.Sequence {
		return ""
	}
	if a.Status.Phase == v1alpha1.PhaseRewound && a.Status.Held != nil {
		// While the spoke refuses the order, the hub may change its content but not its sequence, so the refusal still stands.
		return v1alpha1.PhaseRewound
	}
	if a.Status.Reason == assignment.ReasonAgentTooOld {
		// Such an agent cannot read the order, and so cannot report its digest.
		return v1alpha1.PhaseFailed
	}
	if a.Status.Digest != a.digest || a.Status.Phase == v1alpha1.PhaseRewound {
		return ""
	}
	return a.Status.Phase
}

// payloadDigest is empty for an order without a payload.
func (a *Assignment) payloadDigest() string {
	if !a.Runs() {
		return ""
	}
	return assignment.PayloadDigest(a.Spec.Payload)
}

// paused reports whether the share is not ready only because something in it is paused or suspended.
func (a *Assignment) paused() bool {
	return a.Phase() == v1alpha1.PhaseProgressing && a.Status.Reason == assignment.ReasonPaused
}

// heldBack reports whether the agent keeps the order out for a freeze or a window. Status.Held then says what it runs instead.
func (a *Assignment) heldBack() bool {
	return a.Runs() && a.Phase() == v1alpha1.PhaseProgressing && a.Status.Reason == assignment.ReasonHeld && a.Status.Held != nil
}

// ran reports whether the record remembers a revision as one that the cluster ran before.
func (a *Assignment) ran(revision string) bool {
	return a.Runs() && slices.Contains(a.Record.Earlier, revision)
}

// partsLost reports whether the spoke could not read a payload's parts, so that they have to be stored again.
func (a *Assignment) partsLost() bool {
	return a.Status.Reason == assignment.ReasonPartUnreadable
}

// Idle reports whether an Assignment that is to run has nothing running: a Monitor's, or that of a run that has ended.
func (a *Assignment) Idle() bool {
	var run assignment.RunDetail
	kind := a.Spec.Resource.Kind
	return kind == assignment.KindMonitor || (kind == assignment.KindWorkflowRun && json.Unmarshal([]byte(a.Status.Detail), &run) == nil && run.Phase.Ended())
}

// HoldsUpAddOns reports whether the Assignment is work that has to be gone before a drain takes its cluster's add-ons away.
func (a *Assignment) HoldsUpAddOns() bool {
	return !a.Record.AddOn && a.Phase() != v1alpha1.PhaseFinished && (!a.Runs() || !a.Idle())
}

// possiblyHeld returns the digests of the orders that the cluster may hold: the last one that it is known to have stored, and
// all since. If they are too many, it keeps the oldest, for a cluster that fell silent, and the newest, for one that is back.
func (a *Assignment) possiblyHeld() []string {
	const kept = 16
	if a.Phase() != "" && !assignment.Unread(a.Status) {
		return []string{a.digest}
	}
	if a.Spec.Sequence > 1 && len(a.Spec.Follows) == 0 {
		// The hub that wrote this order did not list the orders before it, so the spoke has to go by the sequence alone.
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
func (a *Assignment) current(data assignment.Data) placement.Current {
	phase, verified := a.Phase(), a.Status.Unverified == ""
	current := placement.Current{Share: a.Record.Share, Ready: a.Runs() && phase == v1alpha1.PhaseReady && verified, Data: data.String()}
	current.Wanted, current.Stopping = a.autoscaled(), a.stopping()
	if a.heldBack() && a.Status.Held.Revision == "" {
		// The cluster never got the work, which may as well go elsewhere.
		current.Share = assignment.Share{}
	}
	if !a.Runs() || phase == "" || phase == v1alpha1.PhaseRewound || a.heldBack() {
		return current
	}
	current.Units = map[string]placement.Observed{}
	for _, share := range a.Record.Share.Units {
		unit, _ := a.unit(share.Name)
		observed := observedOf(unit)
		if _, ordered := a.share(share.Name); !ordered || unit.Phase == v1alpha1.PhaseReady {
			// A unit that this cluster's revision lacks, or whose count an override sets, has nothing to wait for.
			observed.Ready, observed.Scheduled = max(observed.Ready, share.Replicas), max(observed.Scheduled, share.Replicas)
		}
		if !verified {
			// While nave cannot tell whether the data here is healthy, no pod here counts as the replacement of one elsewhere.
			observed.Ready = 0
		}
		current.Units[share.Name] = observed
	}
	return current
}

// removed reports whether the cluster has confirmed that its copy is gone.
func (a *Assignment) removed() bool {
	return a.Phase() == v1alpha1.PhaseFinished && a.Spec.State == v1alpha1.StateRemove
}

// stopping reports whether the cluster has been told to remove its copy, and has not confirmed that.
func (a *Assignment) stopping() bool {
	return a.Spec.State == v1alpha1.StateRemove && !a.removed()
}

// autoscaled returns what the autoscalers last asked for, by unit. A pool's upper bound is no autoscaler's.
func (a *Assignment) autoscaled() (wanted map[string]int32) {
	for _, share := range a.Spec.Share {
		if unit, reported := a.unit(share.Name); reported && share.MaxReplicas > 0 && a.Spec.Resource.Kind != assignment.KindWorkerPool {
			if wanted == nil {
				wanted = map[string]int32{}
			}
			wanted[share.Name] = unit.Replicas
		}
	}
	return wanted
}

func observedOf(unit v1alpha1.UnitStatus) placement.Observed {
	return placement.Observed{Ready: unit.Ready, Scheduled: unit.Scheduled, Unschedulable: unit.Unschedulable, Declined: unit.Declined, OverQuota: unit.OverQuota}
}
