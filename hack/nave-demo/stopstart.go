package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"nave.dev/nave/hack/testbed"
)

func newStopCommand(dir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "stop NAME",
		Short: "Kill nave's process for the hub or a spoke; the cluster and its work keep running",
		Args:  oneCluster,
		RunE:  onCluster(dir, (*testbed.Fleet).Stop, "Stopped"),
	}
}

func newStartCommand(dir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "start NAME",
		Short: "Bring back nave's process for the hub or a spoke",
		Args:  oneCluster,
		RunE:  onCluster(dir, (*testbed.Fleet).Start, "Started"),
	}
}

func oneCluster(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one cluster, such as hub or spoke-1")
	}
	return nil
}

func onCluster(dir *string, act func(*testbed.Fleet, context.Context, string) error, done string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		fleet, err := testbed.Open(*dir)
		if errors.Is(err, testbed.ErrNoFleet) {
			return fmt.Errorf("%w; run `nave-demo up`, or name its directory with --dir", err)
		}
		if err != nil {
			return err
		}
		if err := act(fleet, cmd.Context(), args[0]); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s nave on %s\n", done, args[0])
		return nil
	}
}
