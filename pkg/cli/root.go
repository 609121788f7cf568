// Package cli is nave's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/internal/interrupt"
	"nave.dev/nave/internal/version"
	"nave.dev/nave/pkg/settings"
)

// commands lists the commands that talk to the hub. Each gets kubectl's flags.
func commands(env *environment) []*cobra.Command {
	return []*cobra.Command{
		initCommand(env),
		uninstallCommand(env),
		doctorCommand(env),
		joinCommand(env),
		leaveCommand(env),
		cordonCommand(env),
		uncordonCommand(env),
		drainCommand(env),
		orphansCommand(env),
		statusCommand(env),
		explainCommand(env),
		planCommand(env),
		usageCommand(env),
		rolloutCommand(env),
		scaleCommand(env),
		bundleCommand(env),
		podsCommand(env),
		logsCommand(env),
		execCommand(env),
		cpCommand(env),
		shellCommand(env),
		runCommand(env),
		uiCommand(env),
	}
}

// Run runs the command that the process's arguments name, and returns its exit code. The given commands stand beside
// this package's own. A command's context ends on SIGINT, SIGTERM or SIGHUP; a second signal ends the process.
func Run(processes ...*cobra.Command) int {
	ctx, stop := interrupt.Context(context.Background())
	defer stop()

	// Libraries log what they also return. The hub and the agent set a logger of their own.
	klog.SetLogger(logr.Discard())
	ctx = log.IntoContext(ctx, logr.Discard())

	env := newEnvironment(genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	root := rootCommand(env)
	root.AddCommand(processes...)
	cmd, err := root.ExecuteContextC(ctx)
	if _, chosen := errors.AsType[exitError](err); err != nil && !chosen && ctx.Err() == nil && cmd.Annotations[exitsLikeDiff] != "" {
		err = exitError{code: 2, cause: err}
	}
	return conclude(ctx, env, err)
}

func rootCommand(env *environment) *cobra.Command {
	root := &cobra.Command{
		Use:           "nave",
		Short:         "Run work on many Kubernetes clusters from one",
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl nave"}
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	settings.Bind(root)
	for _, cmd := range commands(env) {
		env.flags.AddFlags(cmd.PersistentFlags())
		root.AddCommand(cmd)
	}
	return root
}
