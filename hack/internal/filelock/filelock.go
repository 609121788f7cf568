// Package filelock lets separate processes take turns at a directory.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Acquire waits until no other caller holds the existing directory dir. It creates no file, and the kernel frees
// the lock when the process that took it dies.
func Acquire(ctx context.Context, dir string) (unlock func(), err error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = handle.Close() }
	err = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		err := syscall.Flock(int(handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return false, nil
		}
		return err == nil, err
	})
	if err != nil {
		unlock()
		return nil, fmt.Errorf("wait for another process to finish with %s: %w", dir, err)
	}
	return unlock, nil
}
