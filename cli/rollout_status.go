package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/rollout"
)

type rolloutStatusOptions struct {
	watch   bool
	timeout timeout
}

func rolloutStatusCommand(env *environment) *cobra.Command {
	var options rolloutStatusOptions
	cmd := &cobra.Command{
		Use:     "status KIND/NAME",
		Short:   "Follow a rollout, stage by stage, until it is done",
		Long:    "Follow a rollout. The exit code is 0 once the resource is Ready, and 1 if it is Stalled or the timeout passes.",
		Example: "  nave rollout status app/shop --timeout 10m\n  nave rollout status app/shop --watch=false",
	}
	cmd.Flags().BoolVarP(&options.watch, "watch", "w", true, "keep showing changes until the rollout is done")
	options.timeout.add(cmd.Flags(), "the rollout")
	return onSubject(env, cmd, options.run)
}

func (o *rolloutStatusOptions) run(ctx context.Context, s subject) error {
	ctx, cancel := o.timeout.bound(ctx)
	defer cancel()
	last := rolloutProgress{waiting: "the hub did not answer"}
	sources := sourceCheck{subject: s}
	err := s.follow(ctx, func(r kinds.Resource) (bool, error) {
		unseen, err := sources.unseen(ctx, r)
		if err != nil {
			return false, err
		}
		next := progressOf(r, unseen)
		for _, line := range next.lines {
			if !slices.Contains(last.lines, line) {
				s.env.sayf("%s", line)
			}
		}
		last = next
		return !o.watch || next.ready || next.stalled != nil, nil
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s is not ready after %s: %s", s, o.timeout, last.waiting)
	case err != nil:
		return err
	case last.stalled != nil:
		return fmt.Errorf("%s is stalled (%s): %s", s, last.stalled.Reason, last.stalled.Message)
	case last.ready:
		s.env.sayf("%s is ready.", s)
	}
	return nil
}

// rolloutProgress is what one version of a resource says about its rollout.
type rolloutProgress struct {
	lines   []string
	waiting string
	ready   bool
	stalled *metav1.Condition
}

// progressOf takes the change that the hub has yet to see, if there is one.
func progressOf(r kinds.Resource, change string) rolloutProgress {
	if change != "" {
		return rolloutProgress{lines: []string{"Waiting for the hub to see " + change + "."}, waiting: "the hub has not seen " + change}
	}
	status := r.Status()
	progress := rolloutProgress{lines: describeRollout(status), waiting: "it has no Ready condition"}
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	switch {
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		progress.stalled = meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
	case ready == nil:
	case ready.Status == metav1.ConditionTrue:
		progress.ready = true
	default:
		progress.waiting = ready.Message
		// The stages' lines have said it already, unless the condition knows of something else.
		if status.Rollout == nil || len(status.Rollout.Stages) == 0 || ready.Message != status.Rollout.Message {
			progress.lines = append(progress.lines, "Not ready: "+ready.Message)
		}
	}
	return progress
}

// unseenChange names what the status does not answer yet. Annotations do not count towards the generation.
func unseenChange(r kinds.Resource) string {
	status, object := r.Status(), r.Object()
	resume := object.GetAnnotations()[v1alpha1.AnnotationResume]
	switch {
	case status.ObservedGeneration < object.GetGeneration():
		return fmt.Sprintf("generation %d", object.GetGeneration())
	case resume != "" && resume != status.Resumed:
		return "the resume"
	case undoStands(r) && !inPhase(r, v1alpha1.RolloutUndone) && !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		return "the undo"
	}
	return ""
}

// undoStands reports whether the annotations undo the newest revision.
func undoStands(r kinds.Resource) bool {
	annotations := r.Object().GetAnnotations()
	_, asked := rollout.Undo(annotations, r.Status().Revision)
	return asked && !slices.Contains(r.Status().Spent, annotations[v1alpha1.AnnotationUndo])
}

func inPhase(r kinds.Resource, phase v1alpha1.RolloutPhase) bool {
	return r.Status().Rollout != nil && r.Status().Rollout.Phase == phase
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
	return lines
}
