package cli

import (
	"context"
)

// abandonable returns when ctx ends, even if do cannot be cancelled, as a read of standard input and a kubeconfig's
// credential plugin cannot. What is abandoned ends with the process.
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
