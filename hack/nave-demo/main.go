// Command nave-demo runs a fleet on this machine, to try nave on.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/process"
)

const (
	defaultDir = ".nave-demo"
	// exitInterrupted is what a shell reports for Ctrl-C.
	exitInterrupted = 130
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := process.Interruptible(context.Background())
	defer stop()

	err := newRootCommand().ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		fmt.Fprintln(os.Stderr, "nave-demo: interrupted:", err)
		return exitInterrupted
	}
	fmt.Fprintln(os.Stderr, "nave-demo:", err)
	return 1
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "nave-demo",
		Short:         "Run a hub and its spokes on this machine, to try nave on",
		Version:       names.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.HiddenDefaultCmd = true
	dir := root.PersistentFlags().String("dir", defaultDir, "directory for the fleet's kubeconfigs, logs and state")
	root.AddCommand(newUpCommand(dir), newStopCommand(dir), newStartCommand(dir), newDownCommand(dir))
	return root
}
