package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/rollout"
	"nave.dev/nave/pkg/text"
)

func milestone(reason v1alpha1.Milestone, warning bool, message string) kinds.Event {
	return kinds.Event{Milestone: true, Warning: warning, Reason: string(reason), Message: message}
}

// milestones tells how the new status differs from the stored one, in the sequence in which things have happened.
func (d *decision) milestones() []kinds.Event {
	return slices.Concat(d.approvalsGiven(), d.rolloutEnded(), d.approvalsAwaited())
}

func (d *decision) approvalsGiven() (events []kinds.Event) {
	for _, given := range d.status.Approvals {
		known := slices.ContainsFunc(d.before.Approvals, func(other v1alpha1.ApprovalRecord) bool {
			return other.Revision == given.Revision && other.Stage == given.Stage && other.By == given.By && slices.Equal(other.Clusters, given.Clusters)
		})
		if !known && (len(given.Clusters) > len(given.Unknown) || (given.Stage != "" && given.Revision != d.before.GoodRevision)) {
			events = append(events, approved("revision "+given.Revision, given))
		}
	}
	return events
}

func approved(what string, given v1alpha1.ApprovalRecord) kinds.Event {
	where := "the stage " + given.Stage
	if given.Stage == "" {
		where = text.List(given.Clusters, 5)
	}
	return milestone(v1alpha1.MilestoneApproved, false, fmt.Sprintf("%s approved %s for %s", cmp.Or(given.By, "An unnamed user"), what, where))
}

// rolloutEnded has no event for a plain create, which would cost every new resource a write.
func (d *decision) rolloutEnded() []kinds.Event {
	before, after := d.before, d.status
	switch {
	case rollout.Withdrawn(after.Rollout):
		if before.Rollout != nil && before.Rollout.Revision == after.Rollout.Revision && before.Rollout.Phase == after.Rollout.Phase || !d.recalls() {
			return nil
		}
		message := "The " + after.Rollout.Message
		if after.Rollout.Phase == v1alpha1.RolloutRolledBack {
			message += "; rolled back to " + after.GoodRevision
		}
		if len(after.Holds) > 0 {
			message += "; but " + describeHold(after.Holds[0])
		}
		return []kinds.Event{milestone(v1alpha1.MilestoneRolledBack, after.Rollout.Phase == v1alpha1.RolloutRolledBack, message)}
	case after.GoodRevision == before.GoodRevision || after.GoodRevision != after.Revision:
		return nil
	case before.GoodRevision == "" && d.policy.Rollout == nil && len(after.Approvals) == 0:
		return nil
	}
	return []kinds.Event{milestone(v1alpha1.MilestoneRolloutComplete, false,
		fmt.Sprintf("Revision %s is healthy on %s", after.Revision, text.Count(after.Summary.Ready, "cluster")))}
}

// recalls is false for an undo that names a revision which is not kept, and so changes nothing.
func (d *decision) recalls() bool {
	return !slices.ContainsFunc(d.problems, func(problem kinds.Problem) bool { return problem.Reason == rollout.ReasonRevisionMissing })
}

func describeHold(held v1alpha1.Hold) string {
	return held.Clusters[0] + " " + held.Message + andMore(len(held.Clusters)-1)
}

func (d *decision) approvalsAwaited() (events []kinds.Event) {
	known := awaitedIn(d.before)
	for _, awaited := range awaitedIn(d.status) {
		isKnown := slices.ContainsFunc(known, func(other v1alpha1.ApprovalRecord) bool {
			return other.Revision == awaited.Revision && other.Stage == awaited.Stage &&
				!slices.ContainsFunc(awaited.Clusters, func(name string) bool { return !slices.Contains(other.Clusters, name) })
		})
		switch {
		case isKnown:
		case awaited.Stage != "":
			events = append(events, milestone(v1alpha1.MilestoneAwaitingApproval, false, fmt.Sprintf(
				"Revision %s waits at the stage %s for %s", awaited.Revision, awaited.Stage, rollout.Command(d.Resource.ID(), "approve"))))
		default:
			events = append(events, milestone(v1alpha1.MilestoneAwaitingApproval, false, fmt.Sprintf(
				"Revision %s waits for %s: it %s", awaited.Revision, text.List(awaited.Clusters, 5), needsApproval(d.Resource.ID(), awaited.Revision))))
		}
	}
	return events
}

// awaitedIn lists the approvals that a status waits for.
func awaitedIn(status *v1alpha1.FleetStatus) (awaited []v1alpha1.ApprovalRecord) {
	if status.Rollout != nil {
		for _, stage := range status.Rollout.Stages {
			if stage.Phase == v1alpha1.StageAwaitingApproval {
				awaited = append(awaited, v1alpha1.ApprovalRecord{Revision: status.Rollout.Revision, Stage: stage.Name})
			}
		}
	}
	for _, held := range status.Holds {
		if held.Reason == v1alpha1.HoldAwaitingApproval {
			awaited = append(awaited, v1alpha1.ApprovalRecord{Revision: held.Revision, Clusters: held.Clusters})
		}
	}
	return awaited
}

// failovers tells of the clusters that lose their share with this decision because they are not Ready.
func (d *decision) failovers() (events []kinds.Event) {
	placed := d.outcome.Placement
	for _, name := range slices.Sorted(maps.Keys(placed.Shares)) {
		if stored := d.Assignments[name]; placed.Shares[name].FailedOver && stored.Runs() && !stored.Record.Share.FailedOver {
			event := milestone(v1alpha1.MilestoneFailedOver, true, fmt.Sprintf("Failed over from %s, which is not Ready; now placed %s", name, strings.TrimPrefix(placed.Summary, "divided ")))
			if i := slices.IndexFunc(d.slots, func(s *slot) bool { return s.order == nil && s.held != nil }); i >= 0 {
				event.Message += "; but nothing runs on " + d.slots[i].cluster.Name + " yet, since it " + d.slots[i].held.Message
			}
			// The status may change again before the Assignment does.
			event.Key = fmt.Sprint(name, stored.UID, stored.Generation)
			events = append(events, event)
		}
	}
	return events
}

// Stalling returns the event for a resource of any kind that has become Stalled, or is so for another reason now. A rollback and
// an undo have their own.
func Stalling(before, after []metav1.Condition) []kinds.Event {
	was, is := meta.FindStatusCondition(before, v1alpha1.ConditionStalled), meta.FindStatusCondition(after, v1alpha1.ConditionStalled)
	switch {
	case is == nil || is.Status != metav1.ConditionTrue || (was != nil && was.Status == is.Status && was.Reason == is.Reason):
		return nil
	case is.Reason == string(v1alpha1.RolloutRolledBack) || is.Reason == string(v1alpha1.RolloutUndone):
		return nil
	}
	return []kinds.Event{milestone(v1alpha1.MilestoneStalled, true, is.Reason+": "+is.Message)}
}
