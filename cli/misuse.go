package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// knownSubcommand accepts no argument, since cobra has taken the name of a subcommand away.
func knownSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	cmd.SuggestionsMinimumDistance = 2
	if alike := cmd.SuggestionsFor(args[0]); len(alike) > 0 {
		return fmt.Errorf("unknown command %q; did you mean `%s %s`?", args[0], cmd.CommandPath(), alike[0])
	}
	return fmt.Errorf("unknown command %q; see `%s --help`", args[0], cmd.CommandPath())
}

// requireSubcommand finishes a command that does nothing by itself.
func requireSubcommand(cmd *cobra.Command) *cobra.Command {
	cmd.Args = knownSubcommand
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var known []string
		for _, sub := range cmd.Commands() {
			known = append(known, sub.Name())
		}
		return fmt.Errorf("give one of %s; see `%s --help`", oneOf(known), cmd.CommandPath())
	}
	return cmd
}

func explainFlagError(cmd *cobra.Command, err error) error {
	// After a misspelt command, its flags are not the mistake.
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return knownSubcommand(cmd, args)
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// oneOf words a choice among two or more, as in "csv, json or yaml".
func oneOf(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
