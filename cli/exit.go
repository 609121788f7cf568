package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

// interruptedCode is what a shell reports for a process that Ctrl-C ended.
const interruptedCode = 130

// exitsLikeDiff annotates a command whose exit code 1 is a result, as in diff. Its failures, even of usage, exit with 2.
const exitsLikeDiff = "exits-like-diff"

// exitCode ends a command with a code of its choice, and prints nothing.
type exitCode int

func (c exitCode) Error() string {
	return fmt.Sprintf("exit code %d", int(c))
}

// exitAs makes a remote command's exit code this process's.
func exitAs(code int, err error) error {
	if err == nil && code != 0 {
		return exitCode(code)
	}
	return err
}

// conclude prints a command's error, and returns the exit code.
func conclude(ctx context.Context, env *environment, cmd *cobra.Command, err error) int {
	code := 1
	switch chosen, isChosen := errors.AsType[exitCode](err); {
	case err == nil || isChosen:
		return int(chosen)
	case ctx.Err() != nil:
		code, err = interruptedCode, errors.New("interrupted")
	case cmd.Annotations[exitsLikeDiff] != "":
		code = 2
	}
	_, _ = fmt.Fprintln(env.ErrOut, "error:", text.Escape(kube.Explain(err)))
	return code
}
