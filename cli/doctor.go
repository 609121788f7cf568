package cli

import (
	"time"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/doctor"
)

func doctorCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the hub and its agents, and say how to fix what is wrong",
		Long: "Check nave's CRDs and roles, the hub's process and gateway, and each agent's heartbeat, version, tunnel, token and\n" +
			"trusted certificate authorities. Nothing is changed.\n" +
			"The exit code is 1 if something is broken, and 2 if the hub cannot be reached.",
		Example:     "  nave doctor\n  nave doctor -o json",
		Args:        noArguments,
		Annotations: map[string]string{exitsLikeDiff: "true"},
	}
	output := addOutput(cmd, "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hub, err := env.connect(cmd.Context(), requireCluster)
		if err != nil {
			return err
		}
		report, err := doctor.Examine(cmd.Context(), hub, time.Now())
		if err != nil {
			return err
		}
		if err := output.print(env, report); err != nil || !report.Broken() {
			return err
		}
		return exitCode(1)
	}
	return cmd
}
