package resource

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/rollout"
	"nave.dev/nave/pkg/text"
)

// Progress is what one version of a resource says about its rollout.
type Progress struct {
	// Lines describe the revision and each stage. Notes name the sources that cannot be checked.
	Lines, Notes []string
	// Waiting says why the resource is not Ready.
	Waiting string
	Ready   bool
	// Stalled is the Stalled condition, if that is True.
	Stalled *metav1.Condition
	// Gate names the stage or the clusters that wait for an approval, if any. ReadyButSilent says that only silent clusters keep it from being Ready.
	Gate           string
	ReadyButSilent bool
	Revision       string
	Summary        v1alpha1.Summary
}

// FollowRollout calls show with the progress after each change, until show is done.
func (h Handle) FollowRollout(ctx context.Context, show func(Progress) (done bool)) error {
	sources := sourceCheck{Handle: h}
	return hubclient.FollowObject(ctx, h.Hub, h.ID, h.decode, func(r kinds.Resource) (bool, error) {
		unseen, err := sources.unseen(ctx, r)
		if err != nil {
			return false, err
		}
		progress := progressOf(r, unseen)
		progress.Notes = sources.notes
		return show(progress), nil
	})
}

// progressOf ignores the status if there is a change that the hub has not seen.
func progressOf(r kinds.Resource, unseen string) Progress {
	if unseen != "" {
		return Progress{Lines: []string{"Waiting for the hub to see " + unseen + "."}, Waiting: "the hub has not seen " + unseen}
	}
	status := r.Status()
	progress := Progress{Lines: describeRollout(status), Waiting: "it has no Ready condition", Revision: status.Revision, Summary: status.Summary}
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	switch {
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		progress.Stalled = meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
	case ready == nil:
	case ready.Status == metav1.ConditionTrue:
		progress.Ready = true
	default:
		progress.Waiting, progress.Gate = ready.Message, describeGate(r)
		progress.ReadyButSilent = ready.Status == metav1.ConditionUnknown && status.Summary.Ready > 0 && !slices.ContainsFunc(stagesOf(status), func(stage v1alpha1.StageStatus) bool {
			return stage.Phase == v1alpha1.StageSoaking || stage.Phase == v1alpha1.StageAwaitingApproval
		})
		// Do not repeat a message that a stage's line already shows.
		if status.Rollout == nil || len(status.Rollout.Stages) == 0 || ready.Message != status.Rollout.Message {
			progress.Lines = append(progress.Lines, "Not ready: "+ready.Message)
		}
	}
	return progress
}

func stagesOf(status *v1alpha1.FleetStatus) []v1alpha1.StageStatus {
	return ptr.Deref(status.Rollout, v1alpha1.RolloutStatus{}).Stages
}

func describeGate(r kinds.Resource) string {
	if stage := gateOf(r); stage != "" {
		return "the stage " + stage
	}
	for _, held := range r.Status().Holds {
		if held.Reason == v1alpha1.HoldAwaitingApproval {
			return "the cluster " + text.List(held.Clusters, 1)
		}
	}
	return ""
}

// gateOf passes over a stage whose approval the hub has yet to see.
func gateOf(r kinds.Resource) string {
	status := r.Status()
	for _, stage := range stagesOf(status) {
		if stage.Phase == v1alpha1.StageAwaitingApproval && !rollout.Approved(r.Object().GetAnnotations(), status.Spent, status.Revision, stage.Name) {
			return stage.Name
		}
	}
	return ""
}

func describeRollout(status *v1alpha1.FleetStatus) []string {
	if status.Revision == "" {
		return nil
	}
	summary := status.Summary
	headline := fmt.Sprintf("Revision %s: %d of %d clusters updated, %d ready", status.Revision, summary.Updated, summary.Clusters, summary.Ready)
	if summary.Failed > 0 {
		headline += fmt.Sprintf(", %d failed", summary.Failed)
	}
	if summary.Unknown > 0 {
		headline += fmt.Sprintf(", %d silent", summary.Unknown)
	}
	if status.Rollout == nil {
		return []string{headline}
	}
	if status.Rollout.Phase == v1alpha1.RolloutPaused {
		headline += " (paused)"
	}
	lines := []string{headline}
	for _, stage := range status.Rollout.Stages {
		line := fmt.Sprintf("  stage %s: %s, %d of %d ready", stage.Name, stage.Phase, stage.Ready, stage.Clusters)
		if stage.Message != "" {
			line += "; " + stage.Message
		}
		lines = append(lines, line)
	}
	for _, held := range status.Holds {
		if !slices.ContainsFunc(status.Rollout.Stages, func(stage v1alpha1.StageStatus) bool { return strings.Contains(stage.Message, held.Message) }) &&
			len(status.Rollout.Stages) > 0 {
			lines = append(lines, fmt.Sprintf("  held for %s: the cluster %s", text.List(held.Clusters, 3), held.Message))
		}
	}
	return lines
}

// undone reports whether the annotations hold an undo of the newest revision that still counts.
func undone(r kinds.Resource) bool {
	annotations := r.Object().GetAnnotations()
	_, asked := rollout.Undo(annotations, r.Status().Revision)
	return asked && !slices.Contains(r.Status().Spent, annotations[v1alpha1.AnnotationUndo])
}

func inPhase(r kinds.Resource, phase v1alpha1.RolloutPhase) bool {
	return r.Status().Rollout != nil && r.Status().Rollout.Phase == phase
}
