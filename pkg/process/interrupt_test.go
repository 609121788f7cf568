package process_test

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"nave.dev/nave/pkg/process"
)

func TestAHangupThatWasIgnoredStaysIgnored(t *testing.T) {
	signal.Ignore(syscall.SIGHUP)
	ctx, stop := process.Interruptible(t.Context())
	defer stop()
	if !signal.Ignored(syscall.SIGHUP) {
		t.Fatal("SIGHUP is no longer ignored")
	}
	if err := errors.Join(syscall.Kill(os.Getpid(), syscall.SIGHUP), syscall.Kill(os.Getpid(), syscall.SIGTERM)); err != nil {
		t.Fatal(err)
	}
	<-ctx.Done()
	if cause := context.Cause(ctx); !strings.Contains(cause.Error(), syscall.SIGTERM.String()) {
		t.Errorf("want SIGTERM to end the context, got %v", cause)
	}
}
