package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/resource"
	"nave.dev/nave/pkg/assignment"
)

func scaleCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "scale app/NAME --replicas N",
		Short:             "Set the replicas of an App's component",
		Long:              "Set the replicas of an App's component in its spec. Scaling creates no revision, and takes effect at once.",
		Example:           "  nave scale app/shop --component web --replicas 6",
		ValidArgsFunction: completeResource(env, assignment.KindApp),
	}
	component := cmd.Flags().String("component", "", "component to scale; needed if the App has more than one")
	replicas := cmd.Flags().Int32("replicas", 0, "replicas on each cluster, or in total if the App divides its replicas among clusters")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("replicas") || *replicas < 0 {
			return errors.New("give --replicas, with a number that is 0 or more")
		}
		return nil
	}
	return onResource(env, cmd, func(ctx context.Context, r resource.Handle) error {
		return env.report(r.Scale(ctx, *component, *replicas))
	})
}
