package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"nave.dev/nave/hack/testbed"
)

func newUpCommand(dir *string) *cobra.Command {
	options := testbed.Options{Detach: true}
	var noSamples bool
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Start a hub and its spokes, join them, and leave them running",
		Long: "Start a hub and its spokes, join them, and leave them running.\n\n" +
			"Run again, it keeps the clusters and installs the current nave on them. Your own kubeconfig is never touched.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Dir = *dir
			return up(cmd.Context(), cmd.OutOrStdout(), options, !noSamples)
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&options.Provider), "provider", string(testbed.Auto),
		"kind (real pods; needs a container engine), local (simulated nodes), or auto for kind where it can run")
	flags.IntVar(&options.Spokes, "spokes", 3, fmt.Sprintf("number of spokes, from 1 to %d", testbed.MaxSpokes))
	flags.StringVar(&options.NodeImage, "node-image", os.Getenv("NAVE_NODE_IMAGE"), "image of kind's nodes, if not the tested one; also NAVE_NODE_IMAGE")
	flags.BoolVar(&noSamples, "no-samples", false, "do not apply the sample App")
	return cmd
}

func up(ctx context.Context, out io.Writer, options testbed.Options, withSample bool) error {
	if options.Spokes < 1 || options.Spokes > testbed.MaxSpokes {
		return fmt.Errorf("--spokes is %d, and must be from 1 to %d", options.Spokes, testbed.MaxSpokes)
	}
	if options.Dir == "" {
		return errors.New("--dir is empty; name a directory or leave the flag out")
	}
	nave, err := findNave()
	if err != nil {
		return err
	}
	options.Nave, options.Progress = nave, newProgress(out)
	fleet, err := testbed.Up(ctx, options)
	if err != nil {
		return err
	}
	if err := present(ctx, out, options.Progress, fleet, withSample); err != nil {
		if fleet.Reused() {
			return err
		}
		fmt.Fprintln(options.Progress, "Removing the unfinished fleet")
		return errors.Join(err, fleet.Down(ctx))
	}
	return printNextSteps(out, fleet, nave, withSample)
}

// present gives the fleet something to do, and shows its status.
func present(ctx context.Context, out, progress io.Writer, fleet *testbed.Fleet, withSample bool) error {
	if err := expose(ctx, fleet); err != nil {
		return err
	}
	if withSample {
		if err := runSample(ctx, progress, fleet); err != nil {
			return err
		}
	}
	status, err := fleet.Nave(ctx, "status").CombinedOutput()
	if err != nil {
		return fmt.Errorf("`nave status` failed (%w): %s", err, status)
	}
	_, err = fmt.Fprintf(out, "\n%s\n", status)
	return err
}

// findNave prefers the nave beside this program, which is of the same build, to one on PATH.
func findNave() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), "nave"), "nave"} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("there is no nave beside %s or on PATH; `make build` builds both", self)
}
