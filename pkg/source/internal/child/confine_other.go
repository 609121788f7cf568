//go:build !linux

package child

import (
	"os"
	"syscall"
)

func executable() (string, error) {
	return os.Executable()
}

// seal allows no further file descriptor, and so no file, socket or pipe to a program.
func seal() error {
	// Go's runtime opens its poller with the first pipe, and could not do so later.
	if _, _, err := os.Pipe(); err != nil {
		return err
	}
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{})
}
