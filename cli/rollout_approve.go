package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/rand"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/names"
)

type approveOptions struct {
	stage, revision string
}

func rolloutApproveCommand(env *environment) *cobra.Command {
	var options approveOptions
	cmd := &cobra.Command{
		Use:     "approve KIND/NAME",
		Short:   "Let the newest revision into a stage that requires approval",
		Example: "  nave rollout approve app/shop\n  nave rollout approve app/shop --stage prod",
	}
	cmd.Flags().StringVar(&options.stage, "stage", "", "stage to approve, even before its turn (default: the one that waits)")
	cmd.Flags().StringVar(&options.revision, "revision", "", "approve only if this is the newest revision")
	return onSubject(env, cmd, options.run)
}

func (o *approveOptions) run(ctx context.Context, s subject) error {
	revision, err := s.newestRevision(ctx)
	if err != nil {
		return err
	}
	if o.revision != "" && o.revision != revision {
		return fmt.Errorf("the newest revision of %s is %s, not %s; nothing was approved", s, revision, o.revision)
	}
	var stage string
	var paused bool
	err = s.annotate(ctx, func(r kinds.Resource, annotations map[string]string) error {
		if err := s.stillAt(r, revision); err != nil {
			return err
		}
		if stage, err = stageToApprove(r, o.stage); err != nil {
			return fmt.Errorf("cannot approve %s: %w", s, err)
		}
		annotations[v1alpha1.AnnotationApproved] = withApproval(annotations[v1alpha1.AnnotationApproved], r.Status(), stage)
		paused = annotations[v1alpha1.AnnotationPaused] == "true"
		return nil
	})
	if err != nil {
		return err
	}
	s.env.sayf("Revision %s of %s is approved for the stage %s.", revision, s, stage)
	if paused {
		s.env.notef("The rollout is paused until `nave rollout resume %s`.", s.arguments())
	}
	return nil
}

// stageToApprove checks the stage that was asked for, or else finds the one that waits.
func stageToApprove(r kinds.Resource, asked string) (string, error) {
	status, gates := r.Status(), gatesOf(r.Policy().Rollout)
	switch {
	case len(gates) == 0:
		return "", fmt.Errorf("no stage of revision %s requires approval", status.Revision)
	case asked != "" && !slices.Contains(gates, asked):
		return "", fmt.Errorf("no stage named %q requires approval; choose from %s", asked, strings.Join(gates, ", "))
	case status.FailedRevision == status.Revision:
		return "", fmt.Errorf("revision %s has failed; run `nave rollout resume %s` first", status.Revision, names.Arguments(r.ID()))
	case undoStands(r):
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
	return "", fmt.Errorf("no stage is waiting for approval; to approve one ahead of its turn, pass --stage with one of %s", strings.Join(gates, ", "))
}

func gatesOf(spec *v1alpha1.Rollout) (gates []string) {
	if spec == nil {
		return nil
	}
	for _, stage := range spec.Stages {
		if stage.RequireApproval {
			gates = append(gates, stage.Name)
		}
	}
	return gates
}

// withApproval adds an approval of the newest revision to a list, and drops those that no longer count. The random
// word tells it from an approval that an earlier rollout of the same revision has spent.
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
		approvals = append(approvals, status.Revision+"/"+stage+"/"+freshWord())
	}
	return strings.Join(approvals, ",")
}

func freshWord() string {
	return rand.String(8)
}
