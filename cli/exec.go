package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/remote"
)

func execCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "exec KIND/NAME -- COMMAND",
		Short:             "Run a command in one of a resource's pods, and exit with its exit code",
		Example:           "  nave exec app/shop --component web -- cat /www/index.html\n  nave exec -it app/shop --component web --cluster eu-1 -- sh",
		ValidArgsFunction: completeResource(env, podKinds...),
	}
	selected := addTargetFlags(cmd, firstContainer)
	stdin := cmd.Flags().BoolP("stdin", "i", false, "pass standard input to the command")
	tty := cmd.Flags().BoolP("tty", "t", false, "give the command a terminal, if nave runs in one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case cmd.ArgsLenAtDash() != 1 || len(args) < 2:
			return errors.New("give one KIND/NAME and a command, as in `nave exec app/shop -- date`")
		case *tty && !*stdin:
			return errors.New("-t needs -i; pass -it")
		}
		target, err := selected.open(cmd.Context(), env, args[0])
		if err != nil {
			return err
		}
		console := remote.Console{Out: env.Out, Err: env.ErrOut, Interactive: *tty}
		if *stdin {
			console.In = env.In
		}
		return exitAs(target.Exec(cmd.Context(), console, args[1:]...))
	}
	return cmd
}
