package cli

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/doctor"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
)

// versionTimeout is how long `nave version` waits for a hub, unless --request-timeout says otherwise.
const versionTimeout = 3 * time.Second

func versionCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the versions of this command, the hub and the agents",
		Long: "Print the versions of this command, the hub and the agents.\n" +
			"If no hub answers, the reason goes to standard error, and the exit code is still 0.",
		Example: "  nave version\n  nave version --client -o json",
		Args:    noArguments,
	}
	clientOnly := cmd.Flags().Bool("client", false, "print only this command's version, without contacting the hub")
	output := addOutput(cmd, "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var found doctor.Versions
		var incomplete error
		if !*clientOnly {
			found, incomplete = fleetVersions(cmd.Context(), env)
		}
		found.Client = doctor.ClientVersion{Version: names.Version, GoVersion: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
		if err := cmp.Or(cmd.Context().Err(), output.print(env, found)); err != nil {
			return err
		}
		if incomplete != nil {
			env.notef("note: %s", kube.Explain(incomplete))
		}
		return nil
	}
	return cmd
}

// fleetVersions returns the versions that it could find, and an error that says why others are missing.
func fleetVersions(ctx context.Context, env *environment) (doctor.Versions, error) {
	config, err := env.config()
	if err != nil {
		return doctor.Versions{}, fmt.Errorf("no hub was asked: %s", kube.Explain(err))
	}
	limit := cmp.Or(config.Timeout, versionTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	found, err := abandonable(ctx, func() (doctor.Versions, error) {
		hub, err := env.hub(ctx)
		if err != nil {
			return doctor.Versions{}, fmt.Errorf("the hub's version is not known: %w", err)
		}
		return doctor.ReadVersions(ctx, hub)
	})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the hub at %s gave no answer within %s; pass --request-timeout to wait longer", config.Host, limit)
	}
	return found, err
}
