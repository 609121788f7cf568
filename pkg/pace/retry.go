package pace

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
)

const (
	firstDelay = 20 * time.Millisecond

	// longestDelay bounds how long a mended fault goes unnoticed. Kubernetes' default is 1,000 s.
	longestDelay = 30 * time.Second
)

// RetryLimiter returns a rate limiter for a controller's queue: each item's delay doubles, up to 30 s.
func RetryLimiter[T comparable]() workqueue.TypedRateLimiter[T] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[T](firstDelay, longestDelay)
}

// Backoff gives one loop the delays that RetryLimiter gives one item. Its zero value is ready to use.
type Backoff struct {
	delay time.Duration
}

// Next counts a failure and returns how long to wait.
func (b *Backoff) Next() time.Duration {
	b.delay = min(max(2*b.delay, firstDelay), longestDelay)
	return b.delay
}

// Reset starts again from the shortest delay, after a success.
func (b *Backoff) Reset() {
	b.delay = 0
}

// Sleep waits before another try, and reports false if ctx ends first.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(delay):
		return true
	}
}

// Signal wakes one loop. Any number of calls to Send while the loop is busy wake it once.
type Signal chan struct{}

// NewSignal returns a Signal that has not been sent.
func NewSignal() Signal {
	return make(Signal, 1)
}

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns true once the signal is sent. It returns false if the timeout passes or ctx ends first.
func (s Signal) Wait(ctx context.Context, timeout time.Duration) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
	case <-time.After(timeout):
	}
	return false
}
