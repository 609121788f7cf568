package pace

import (
	"context"
	"sync"
)

// Work calls do with the items of a queue, some at a time, until ctx ends. It then shuts the queue down. An item that fails is
// tried again later. failed is not told of its first failure, which mostly comes from a cache that was behind.
func Work[T comparable](ctx context.Context, queue Queue[T], workers int, do func(context.Context, T) error, failed func(T, error)) {
	var running sync.WaitGroup
	defer running.Wait()
	defer queue.ShutDown()
	for range workers {
		running.Go(func() {
			for item, shutdown := queue.Get(); !shutdown; item, shutdown = queue.Get() {
				if err := do(ctx, item); err == nil {
					queue.Forget(item)
				} else if ctx.Err() == nil {
					if queue.NumRequeues(item) > 0 {
						failed(item, err)
					}
					queue.AddRateLimited(item)
				}
				queue.Done(item)
			}
		})
	}
	<-ctx.Done()
}
