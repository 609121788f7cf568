package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; see `%s --help`", args[0], cmd.CommandPath())
	}
	return nil
}

// oneName accepts exactly one argument, the name of a cluster.
func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give the name of one cluster, as in `%s eu-1`", cmd.CommandPath())
	}
	return checkClusterName(args[0])
}

func oneResource(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one KIND/NAME, as in `%s app/shop`", cmd.CommandPath())
	}
	return nil
}

// resourceOrAll accepts one KIND/NAME, or none for a list, which alone can cover every namespace.
func resourceOrAll(cmd *cobra.Command, args []string, everywhere bool) error {
	switch {
	case len(args) == 0:
		return nil
	case everywhere:
		return errors.New("-A is for the whole list; give one resource's namespace with -n")
	}
	return oneResource(cmd, args)
}
