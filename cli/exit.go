package cli

import (
	"context"
	"errors"
	"fmt"

	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
)

// interruptedCode is what a shell reports for a process that Ctrl-C ended.
const interruptedCode = 130

// exitsLikeDiff annotates a command whose exit code 1 is a result, as in diff. Its failures, even of usage, exit with 2.
const exitsLikeDiff = "exits-like-diff"

// exitError ends a command with a code of its choice. With no cause, nothing is printed.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.cause.Error()
}

// exitAs makes a remote command's exit code this process's.
func exitAs(code int, err error) error {
	if err == nil && code != 0 {
		return exitError{code: code}
	}
	return err
}

// conclude prints a command's error, and returns the exit code.
func conclude(ctx context.Context, env *environment, err error) int {
	if err == nil {
		return 0
	}
	code := 1
	if chosen, is := errors.AsType[exitError](err); is {
		code, err = chosen.code, chosen.cause
	} else if ctx.Err() != nil {
		code, err = interruptedCode, errors.New("interrupted")
	}
	if err != nil {
		_, _ = fmt.Fprintln(env.ErrOut, "error:", text.Escape(kube.Explain(err)))
	}
	return code
}
