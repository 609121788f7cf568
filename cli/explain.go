package cli

import (
	"context"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/resource"
)

func explainCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "explain KIND/NAME",
		Short:   "Say why each cluster runs a resource, or does not",
		Example: "  nave explain app/shop",
	}
	output := addOutput(cmd, "")
	return onResource(env, cmd, func(ctx context.Context, r resource.Handle) error {
		explanation, err := r.Explain(ctx)
		if err != nil {
			return err
		}
		return output.print(env, explanation)
	})
}
