package resource

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/rand"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
)

// Approve lets the newest revision into a stage, or for "" into the stage that waits. If expected is set, it has to be
// the newest revision.
func (h Handle) Approve(ctx context.Context, stage, expected string) (Outcome, error) {
	var outcome Outcome
	notes, err := h.annotateNewest(ctx, func(r kinds.Resource, annotations map[string]string) error {
		newest := r.Status().Revision
		if expected != "" && expected != newest {
			return fmt.Errorf("the newest revision of %s is %s, not %s; nothing was approved", h, newest, expected)
		}
		stage, err := stageToApprove(r, stage)
		if err != nil {
			return fmt.Errorf("cannot approve %s: %w", h, err)
		}
		annotations[v1alpha1.AnnotationApproved] = withApproval(annotations[v1alpha1.AnnotationApproved], r.Status(), stage)
		outcome = Outcome{Lines: []string{fmt.Sprintf("Revision %s of %s is approved for the stage %s.", newest, h, stage)}}
		if annotations[v1alpha1.AnnotationPaused] == "true" {
			outcome.Advice = []string{"The rollout is paused until you run `nave rollout resume " + h.Arguments() + "`."}
		}
		return nil
	})
	if err != nil {
		return Outcome{}, err
	}
	outcome.Advice = append(notes, outcome.Advice...)
	return outcome, nil
}

// stageToApprove checks the stage that was asked for, or else finds the stage that waits.
func stageToApprove(r kinds.Resource, asked string) (string, error) {
	var gated []string
	if spec := r.Policy().Rollout; spec != nil {
		for _, stage := range spec.Stages {
			if stage.RequireApproval {
				gated = append(gated, stage.Name)
			}
		}
	}
	status := r.Status()
	switch {
	case len(gated) == 0:
		return "", fmt.Errorf("no stage of revision %s requires approval", status.Revision)
	case asked != "" && !slices.Contains(gated, asked):
		return "", fmt.Errorf("no stage named %q requires approval; choose from %s", asked, strings.Join(gated, ", "))
	case status.FailedRevision == status.Revision:
		return "", fmt.Errorf("revision %s has failed; run `nave rollout resume %s` first", status.Revision, names.Arguments(r.ID()))
	case undone(r):
		return "", fmt.Errorf("revision %s was undone; run `nave rollout resume %s` first", status.Revision, names.Arguments(r.ID()))
	case status.GoodRevision == status.Revision:
		return "", fmt.Errorf("revision %s has been through every stage", status.Revision)
	case asked != "":
		return asked, nil
	}
	if status.Rollout != nil {
		for _, stage := range status.Rollout.Stages {
			if stage.Phase == v1alpha1.StageAwaitingApproval {
				return stage.Name, nil
			}
		}
	}
	return "", fmt.Errorf("no stage is waiting for approval; to approve a stage in advance, pass --stage with one of %s", strings.Join(gated, ", "))
}

// withApproval adds an approval of the newest revision to the annotation's list, and drops those that no longer count.
func withApproval(list string, status *v1alpha1.FleetStatus, stage string) string {
	var approvals []string
	given := false
	for entry := range strings.SplitSeq(list, ",") {
		entry = strings.TrimSpace(entry)
		if strings.HasPrefix(entry, status.Revision+"/") && !slices.Contains(status.Spent, entry) {
			approvals = append(approvals, entry)
			given = given || strings.HasPrefix(entry+"/", status.Revision+"/"+stage+"/")
		}
	}
	if !given {
		approvals = append(approvals, status.Revision+"/"+stage+"/"+nonce())
	}
	return strings.Join(approvals, ",")
}

// nonce makes an annotation's value differ from an earlier value for the same revision, which the hub has used up.
func nonce() string {
	return rand.String(8)
}
