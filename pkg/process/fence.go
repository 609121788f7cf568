package process

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// tenure is how long a renewal lets a leader act. The rest of the Lease is for its last request to arrive.
const tenure = leaseDuration - time.Second

var errDeposed = fmt.Errorf("this process is no longer the leader: %w", context.Canceled)

// fence stops one term's requests once its Lease may have expired. The elector alone would let a process that has been
// frozen, or starved of CPU, go on for a whole renewDeadline beside its successor.
type fence struct {
	resourcelock.Interface

	// depose ends the term.
	depose func()

	mu     sync.Mutex
	until  time.Time
	closed bool
}

// Create implements resourcelock.Interface.
func (f *fence) Create(ctx context.Context, lease resourcelock.LeaderElectionRecord) error {
	return f.extend(func() error { return f.Interface.Create(ctx, lease) })
}

// Update implements resourcelock.Interface.
func (f *fence) Update(ctx context.Context, lease resourcelock.LeaderElectionRecord) error {
	return f.extend(func() error { return f.Interface.Update(ctx, lease) })
}

// extend renews the Lease. The tenure starts before the write, so that it ends before a standby sees the Lease expire.
func (f *fence) extend(renew func() error) error {
	began := time.Now()
	if err := renew(); err != nil {
		return err
	}
	if f.open() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.until = began.Add(tenure)
	}
	return nil
}

// open reports whether the term may act. A closed fence stays closed, since another leader may have come and gone.
func (f *fence) open() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	// The monotonic clock stands still in a suspended machine, so the wall clock counts too.
	if now := time.Now(); !f.until.IsZero() && (now.After(f.until) || now.Round(0).After(f.until)) {
		f.closed = true
		f.depose()
	}
	return !f.closed
}

// betweenTerms marks the context of Program.Deposed, whose requests pass the closed fence of the last term's clients.
type betweenTerms struct{}

func (f *fence) roundTrip(request *http.Request, next http.RoundTripper) (*http.Response, error) {
	if request.Context().Value(betweenTerms{}) != nil || f.open() {
		return next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, errDeposed
}
