package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/rand"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/rollout"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

// Approval says what to approve. With neither a stage nor clusters, that is all that waits and that the user may approve.
type Approval struct {
	Stage    string
	Clusters []string
	// Revision, if set, has to be the newest, or one that clusters wait for. Only the newest is approved without it.
	Revision string
}

// Approve lets a revision into a stage, or into clusters that have requireApproval.
func (h Handle) Approve(ctx context.Context, asked Approval) (outcome Outcome, err error) {
	r, notes, err := h.awaitNewest(ctx)
	if err != nil {
		return Outcome{}, err
	}
	status, clusters := r.Status(), asked.Clusters
	revision := cmp.Or(asked.Revision, status.Revision)
	waiting := awaitingApprover(status, revision)
	if asked.Stage == "" && len(clusters) == 0 {
		clusters = waiting
	}
	switch {
	case revision != status.Revision && (asked.Stage != "" || (len(waiting) == 0 && (revision != status.GoodRevision || len(clusters) == 0))):
		return Outcome{}, fmt.Errorf("the newest revision of %s is %s, not %s; nothing was approved", h, status.Revision, revision)
	case asked.Stage == "" && len(clusters) == 0 && describeGate(r) == "" && len(status.Approvals) > 0 && checkUnderWay(r) == nil:
		last := status.Approvals[len(status.Approvals)-1]
		outcome.Lines = []string{fmt.Sprintf("Revision %s of %s is approved already, by %s, and nothing else waits for an approval now.", last.Revision, h, cmp.Or(last.By, "an unnamed user"))}
	case len(clusters) == 0:
		outcome, err = h.approveStage(ctx, r, asked.Stage)
	case len(asked.Clusters) > 0 || revision != status.Revision || gateOf(r) == "":
		outcome, err = h.approveClusters(ctx, r, revision, clusters)
	default:
		outcome, err = h.approveBoth(ctx, r, clusters)
	}
	if err == nil {
		outcome.Advice = append(notes, outcome.Advice...)
	}
	return outcome, err
}

// approveBoth is for a stage and clusters that wait at once. They are mostly for different people to approve.
func (h Handle) approveBoth(ctx context.Context, r kinds.Resource, clusters []string) (Outcome, error) {
	ofStage, stageErr := h.approveStage(ctx, r, "")
	ofClusters, clustersErr := h.approveClusters(ctx, r, r.Status().Revision, clusters)
	outcome := Outcome{Lines: slices.Concat(ofStage.Lines, ofClusters.Lines), Advice: slices.Concat(ofStage.Advice, ofClusters.Advice)}
	switch {
	case stageErr == nil && apierrors.IsForbidden(clustersErr):
		outcome.Advice = append(outcome.Advice, "A holder of nave-approver has yet to approve it for "+text.List(clusters, 3)+".")
		return outcome, nil
	case clustersErr == nil && errors.Is(stageErr, errNotTheTeam):
		outcome.Advice = append(outcome.Advice, "The resource's own team has yet to approve the stage "+gateOf(r)+".")
		return outcome, nil
	}
	return outcome, cmp.Or(stageErr, clustersErr)
}

// approveStage approves the newest revision for a stage, or for "" for the stage that waits.
func (h Handle) approveStage(ctx context.Context, seen kinds.Resource, stage string) (outcome Outcome, _ error) {
	user, err := whoAmI(ctx, h.Hub)
	if err != nil {
		return outcome, err
	}
	err = h.annotateSame(ctx, seen, func(r kinds.Resource, annotations map[string]string) error {
		stage, err := stageToApprove(r, stage)
		if err != nil {
			return fmt.Errorf("cannot approve %s: %w%s", h, err, otherWait(r))
		}
		newest := r.Status().Revision
		entry := rollout.Sign(r.Object(), newest, stage, nonce(), user)
		annotations[v1alpha1.AnnotationApproved] = withApproval(annotations[v1alpha1.AnnotationApproved], r.Status(), stage, entry)
		outcome = Outcome{Lines: []string{fmt.Sprintf("Revision %s of %s is approved for the stage %s.", newest, h, stage)}}
		if annotations[v1alpha1.AnnotationPaused] == "true" {
			outcome.Advice = []string{"The rollout is paused until you run `nave rollout resume " + h.Arguments() + "`."}
		}
		return nil
	})
	if apierrors.IsForbidden(err) {
		return Outcome{}, fmt.Errorf("a stage of %s is approved by its own team, %w", h, errNotTheTeam)
	} else if err != nil {
		return Outcome{}, err
	}
	return outcome, nil
}

var errNotTheTeam = errors.New("who may edit it; nave-approver is for clusters with requireApproval")

// otherWait ends a refusal with the clusters that wait for an approval, if any do.
func otherWait(r kinds.Resource) string {
	for _, held := range r.Status().Holds {
		if held.Reason == v1alpha1.HoldAwaitingApproval {
			return fmt.Sprintf("; revision %s waits for %s, which `%s` approves", held.Revision, text.List(held.Clusters, 3),
				"nave rollout approve "+names.Arguments(r.ID())+" --revision "+held.Revision)
		}
	}
	return ""
}

// checkUnderWay fails if the newest revision goes nowhere until it is resumed, which would make an approval expire.
func checkUnderWay(r kinds.Resource) error {
	switch status := r.Status(); {
	case status.FailedRevision == status.Revision:
		return fmt.Errorf("revision %s has failed; run `nave rollout resume %s` first", status.Revision, names.Arguments(r.ID()))
	case undone(r):
		return fmt.Errorf("revision %s was undone; run `nave rollout resume %s` first", status.Revision, names.Arguments(r.ID()))
	}
	return nil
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
	case checkUnderWay(r) != nil:
		return "", checkUnderWay(r)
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

// withApproval adds the entry for a stage to the annotation's list, unless that has one, and drops those that no longer count.
func withApproval(list string, status *v1alpha1.FleetStatus, stage, approval string) string {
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
		approvals = append(approvals, approval)
	}
	return strings.Join(approvals, ",")
}

// nonce makes an annotation's value differ from an earlier value for the same revision, which the hub has used up.
func nonce() string {
	return rand.String(8)
}
