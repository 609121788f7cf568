package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/membership"
	"nave.dev/nave/pkg/hold"
)

const onTheSpoke = "\nWith --spoke-kubeconfig or --spoke-context, the command acts on the owner's freeze, which is kept on the spoke itself, and needs no hub."

func freezeCommand(env *environment) *cobra.Command {
	var (
		period        time.Duration
		until, reason string
		spoke         spokeFlags
	)
	cmd := &cobra.Command{
		Use:   "freeze NAME (--for DURATION | --until TIME) --reason TEXT",
		Short: "Keep new revisions and new resources off a cluster for a time",
		Long: "Keep new revisions, rollbacks and new resources off a cluster for a time. Repair, scaling and deletion go on there.\n" +
			"The freeze is in annotations, which a Git sync leaves alone. A second freeze replaces the first." + onTheSpoke,
		Example: "  nave freeze eu-1 --for 48h --reason Sale\n  nave freeze eu-1 --until 2030-01-07T08:00:00+01:00 --reason Stocktaking\n" +
			"  nave freeze eu-1 --for 2h --reason Upgrade --spoke-kubeconfig eu-1.kubeconfig",
		Args:              oneCluster,
		ValidArgsFunction: completeCluster(env),
		RunE: func(cmd *cobra.Command, args []string) error {
			end, err := endOfFreeze(period, until, time.Now())
			switch reason = strings.TrimSpace(reason); {
			case err != nil:
				return err
			case reason == "":
				return errors.New("give a --reason; the status of each resource that waits shows it")
			case len(reason) > hold.MaxReason:
				return fmt.Errorf("--reason has %d bytes, over the limit of %d", len(reason), hold.MaxReason)
			}
			return setFreeze(cmd.Context(), env, spoke, args[0], &membership.Freeze{Until: end, Reason: reason})
		},
	}
	cmd.Flags().DurationVar(&period, "for", 0, "how long the freeze lasts, such as 90m or 48h")
	cmd.Flags().StringVar(&until, "until", "", "when the freeze ends, in RFC 3339")
	cmd.Flags().StringVar(&reason, "reason", "", "why the cluster is frozen; tenants can read it")
	spoke.add(cmd.Flags())
	return cmd
}

func endOfFreeze(period time.Duration, until string, now time.Time) (time.Time, error) {
	switch {
	case (period == 0) == (until == ""):
		return now, errors.New("a freeze has an end: give either --for or --until")
	case period < 0:
		return now, errors.New("--for cannot be negative")
	case period > 0:
		// The annotation has whole seconds, and a freeze must not end early.
		return now.Add(period + time.Second - 1), nil
	}
	end, err := time.Parse(time.RFC3339, until)
	if err != nil {
		return now, fmt.Errorf("--until %q is not a time with a zone, such as %s", until, now.Add(24*time.Hour).Format(time.RFC3339))
	}
	if !end.After(now) {
		return now, fmt.Errorf("--until %s has passed", until)
	}
	return end, nil
}

func unfreezeCommand(env *environment) *cobra.Command {
	var spoke spokeFlags
	cmd := &cobra.Command{
		Use:               "unfreeze NAME",
		Short:             "End a cluster's freeze early",
		Long:              "End a cluster's freeze early. Its windows still apply." + onTheSpoke,
		Example:           "  nave unfreeze eu-1",
		Args:              oneCluster,
		ValidArgsFunction: completeCluster(env),
		RunE: func(cmd *cobra.Command, args []string) error {
			return setFreeze(cmd.Context(), env, spoke, args[0], nil)
		},
	}
	spoke.add(cmd.Flags())
	return cmd
}

// setFreeze lifts the freeze if it is given none.
func setFreeze(ctx context.Context, env *environment, flags spokeFlags, name string, freeze *membership.Freeze) error {
	spoke, err := flags.open(ctx, env)
	if err != nil {
		return err
	}
	var frozen membership.Frozen
	where := "on the hub"
	if spoke != nil {
		where = "on the spoke"
		frozen, err = spoke.SetFreeze(ctx, name, freeze)
	} else if hub, hubErr := env.hub(ctx); hubErr != nil {
		err = hubErr
	} else {
		frozen, err = membership.SetFreeze(ctx, hub, name, freeze)
	}
	if err != nil {
		return err
	}
	if freeze == nil && frozen.Was {
		env.sayf("The freeze of %s %s is lifted.", name, where)
	} else if freeze == nil {
		env.sayf("%s has no freeze %s.", name, where)
	}
	if frozen.Hold != nil {
		env.sayf("%s %s.", name, frozen.Hold.Message)
	}
	return nil
}
