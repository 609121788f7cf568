package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"nave.dev/nave/cli/internal/remote"
)

func execCommand(env *environment) *cobra.Command {
	var where target
	var stdin, tty bool
	cmd := &cobra.Command{
		Use:               "exec KIND/NAME -- COMMAND",
		Short:             "Run a command in one of a resource's pods, and exit as it does",
		Example:           "  nave exec app/shop --component web -- cat /www/index.html\n  nave exec -it app/shop --component web --cluster eu-1 -- sh",
		ValidArgsFunction: firstArgument(live(env, references(podKinds()...))),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.ArgsLenAtDash() != 1 || len(args) < 2:
				return errors.New("give one KIND/NAME and a command, as in `nave exec app/shop -- date`")
			case tty && !stdin:
				return errors.New("-t needs -i")
			}
			if err := where.open(cmd.Context(), env, args[0]); err != nil {
				return err
			}
			console := remote.Console{Out: env.Out, Err: env.ErrOut, Interactive: tty}
			if stdin {
				console.In = env.In
			}
			return where.run(cmd.Context(), console, args[1:]...)
		},
	}
	where.addFlags(cmd.Flags())
	where.addContainerFlag(cmd.Flags(), "the container (default: the first of the pod's template)")
	cmd.Flags().BoolVarP(&stdin, "stdin", "i", false, "pass standard input to the command")
	cmd.Flags().BoolVarP(&tty, "tty", "t", false, "give the command a terminal, if this is one")
	return cmd
}
