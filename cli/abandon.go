package cli

import (
	"context"
)

// abandonable calls do, and returns early if ctx ends. It is for work that cannot be cancelled, such as reading standard
// input or running a kubeconfig's credential plugin. The abandoned goroutine ends with the process.
func abandonable[T any](ctx context.Context, do func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = do()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
