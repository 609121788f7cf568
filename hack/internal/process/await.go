package process

import (
	"context"
	"fmt"
	"time"
)

const (
	awaitInterval = 100 * time.Millisecond
	// awaitTimeout is far above the usual wait, because several fleets may be starting on a small machine.
	awaitTimeout = 5 * time.Minute
	probeTimeout = 15 * time.Second
)

// Await calls probe until it returns nil. It gives up as soon as a process of the Group exits, and after five minutes
// with the probe's last error.
func (g Group) Await(ctx context.Context, what string, probe func(context.Context) error) error {
	deadline := time.Now().Add(awaitTimeout)
	for {
		probeCtx, cancel := context.WithTimeout(ctx, probeTimeout)
		err := probe(probeCtx)
		cancel()
		if err == nil {
			return nil
		}
		if exited := g.Check(); exited != nil {
			return exited
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting for %s after %s: %w", what, awaitTimeout, err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("stopped waiting for %s (%w): %w", what, ctx.Err(), err)
		case <-time.After(awaitInterval):
		}
	}
}
