package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"nave.dev/nave/hack/testbed"
)

func newDownCommand(dir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "down",
		Short: "Remove all that up made, and nothing else",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			fleet, err := testbed.Open(*dir)
			if errors.Is(err, testbed.ErrNoFleet) {
				fmt.Fprintf(cmd.OutOrStdout(), "Nothing to remove: %v\n", err)
				return nil
			}
			if err != nil {
				return err
			}
			if err := fleet.Down(cmd.Context()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Removed the fleet in %s\n", fleet.Dir())
			return nil
		},
	}
}
