// Package cli holds nave's commands. Each one reads its flags, calls an operation under cli/internal, and prints the result.
package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/cli/internal/settings"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/process"
)

// Run runs the command that the process's arguments name, and returns its exit code. The given commands are added to
// this package's own. A command's context ends on SIGINT, SIGTERM or SIGHUP; a second signal ends the process.
func Run(processes ...*cobra.Command) int {
	ctx, stop := process.Interruptible(context.Background())
	defer stop()

	// Libraries log errors that they also return. The hub and the agent set a logger of their own.
	klog.SetLogger(logr.Discard())
	ctx = log.IntoContext(ctx, logr.Discard())

	env := newEnvironment(genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	return execute(ctx, env, rootCommand(env, processes...), os.Args)
}

// execute runs a command line, whose first word is the name that the program was called by.
func execute(ctx context.Context, env *environment, root *cobra.Command, line []string) int {
	program, args := filepath.Base(line[0]), line[1:]
	// kubectl asks this program to complete what follows `kubectl nave`.
	if strings.HasPrefix(program, "kubectl_complete-") {
		if len(args) == 0 {
			args = []string{""}
		}
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	if strings.HasPrefix(program, "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl nave"}
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	return conclude(ctx, env, cmd, err)
}

func rootCommand(env *environment, processes ...*cobra.Command) *cobra.Command {
	root := &cobra.Command{
		Use:   "nave",
		Short: "Run work on many Kubernetes clusters from one hub cluster",
		Long: "Run work on many Kubernetes clusters from one hub cluster.\n" +
			"Apply Apps, Bundles and Workflows to the hub with kubectl. These commands find the hub through your kubeconfig.",
		Version:       names.Version,
		Args:          knownSubcommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(env.Out)
	root.SetErr(env.ErrOut)
	root.SetFlagErrorFunc(explainFlagError)
	settings.Bind(root)
	addCommands(root, env, processes)
	addBuiltins(root)
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	completeFlags(env, root)
	return root
}

// addCommands gives each command its heading in the help. As in kubectl, every command accepts the flags that choose a
// hub and a namespace, so that one alias or wrapper works for all of them.
func addCommands(root *cobra.Command, env *environment, processes []*cobra.Command) {
	kubectlFlags := env.kubectlFlags()
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	// Within a group, the commands that a user needs first come first.
	cobra.EnableCommandSorting = false
	group("See what runs where", statusCommand(env), clustersCommand(env), explainCommand(env), getCommand(env), eventsCommand(env), usageCommand(env), uiCommand(env))
	group("Roll out changes", bundleCommand(env), renderCommand(env), planCommand(env), rolloutCommand(env), scaleCommand(env))
	group("Work with pods, terminals and Workflows", podsCommand(env), logsCommand(env), execCommand(env), cpCommand(env),
		portForwardCommand(env), proxyCommand(env), shellCommand(env), runCommand(env))
	group("Manage the fleet", initCommand(env), joinCommand(env), cordonCommand(env), uncordonCommand(env), drainCommand(env),
		freezeCommand(env), unfreezeCommand(env), fenceCommand(env), leaveCommand(env), orphansCommand(env), secretsCommand(env), doctorCommand(env), uninstallCommand(env))
	root.AddCommand(versionCommand(env))
	for _, cmd := range root.Commands() {
		cmd.PersistentFlags().AddFlagSet(kubectlFlags)
	}
	group("Run the controllers", processes...)
}

// addBuiltins adds cobra's own commands, and makes them fail on a wrong argument. By default they would exit with 0.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Short, cmd.Example = "Print the script that completes nave's commands and names in a shell", "  source <(nave completion bash)"
			cmd.Long = cmd.Short + ".\n`nave completion SHELL --help` says how to install it. For `kubectl nave`, link kubectl_complete-nave to nave on your PATH."
			requireSubcommand(cmd)
		case "help":
			cmd.Short = "Show the help of a command"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				topic, rest, err := root.Find(args)
				if err != nil || !topic.HasSubCommands() {
					return err
				}
				return knownSubcommand(topic, rest)
			}
		}
	}
}
