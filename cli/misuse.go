package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"nave.dev/nave/pkg/names"
)

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; see `%s --help`", args[0], cmd.CommandPath())
	}
	return nil
}

func oneCluster(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) != 1:
		return fmt.Errorf("give the name of one cluster, as in `%s eu-1`", cmd.CommandPath())
	case len(validation.IsDNS1123Label(args[0])) > 0 || len(validation.IsDNS1123Label(names.Mailbox(args[0]))) > 0:
		return fmt.Errorf("%q is no name for a cluster; use at most %d lower-case letters, digits and inner hyphens",
			args[0], validation.DNS1123LabelMaxLength-len(names.Mailbox("")))
	}
	return nil
}

func oneResource(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one KIND/NAME, as in `%s app/shop`", cmd.CommandPath())
	}
	return nil
}

// resourceOrAll accepts one KIND/NAME, or no argument for a list. Only the list can cover every namespace.
func resourceOrAll(allNamespaces *bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return nil
		case *allNamespaces:
			return errors.New("-A is for the whole list; give one resource's namespace with -n")
		}
		return oneResource(cmd, args)
	}
}

// knownSubcommand accepts no argument: cobra has already taken the name of any subcommand that exists.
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

// requireSubcommand makes a command fail, and list its subcommands, if it is run without one.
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
	// If the subcommand is misspelt, report that and not its flags.
	if args := cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return knownSubcommand(cmd, args)
	}
	if invalid, is := errors.AsType[*pflag.InvalidValueError](err); is && invalid.GetFlag().Value.Type() == "duration" {
		return fmt.Errorf("%w; write a duration such as 90s, 30m or 48h", err)
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// oneOf words a choice among two or more, as in "csv, json or yaml".
func oneOf(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
