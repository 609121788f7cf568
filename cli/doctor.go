package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/doctor"
)

func doctorCommand(env *environment) *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the hub and its agents, and say how to mend what is wrong",
		Long: "Check nave's CRDs and rights, the hub's process, and each agent's heartbeat, version, tunnel, token and authorities.\n" +
			"It changes nothing. The exit code is 1 if something is broken, and 2 if the hub cannot be asked.",
		Example:     "  nave doctor\n  nave doctor -o json",
		Args:        noArguments,
		Annotations: map[string]string{exitsLikeDiff: "true"},
		RunE:        func(cmd *cobra.Command, _ []string) error { return examine(cmd.Context(), env, output) },
	}
	output.add(cmd.Flags())
	return cmd
}

func examine(ctx context.Context, env *environment, output format) error {
	config, err := env.config()
	if err != nil {
		return err
	}
	hub, err := env.connect(ctx, config)
	if err != nil {
		return err
	}
	report, err := doctor.Examine(ctx, hub, config, time.Now())
	if err != nil {
		return err
	}
	if err := output.print(env.Out, report); err != nil || !report.Broken() {
		return err
	}
	return exitError{code: 1}
}
