package pace

import (
	"sync"
	"time"
)

const (
	// Hold is how long news of mere progress waits for a verdict to overtake it, while little else waits.
	Hold = time.Second
	// A crowd takes longer to reach its verdicts, and writes on the way there would slow it further.
	holdPerOther = 200 * time.Millisecond
	longestHold  = 30 * time.Second
)

// Holds keeps the writes that are being put off. Its zero value is ready to use.
type Holds[K comparable] struct {
	mu   sync.Mutex
	held map[K]hold
}

type hold struct {
	since time.Time
	limit time.Duration
}

// Remaining begins a hold, unless one has begun, and returns how much longer it lasts. A hold grows with the number of
// others, and never shrinks.
func (h *Holds[K]) Remaining(key K, now time.Time) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held == nil {
		h.held = map[K]hold{}
	}
	this, begun := h.held[key]
	if !begun {
		this.since, h.held[key] = now, this
	}
	this.limit = max(this.limit, min(Hold+time.Duration(len(h.held)-1)*holdPerOther, longestHold))
	h.held[key] = this
	return this.since.Add(this.limit).Sub(now)
}

// Release ends a hold, if there is one.
func (h *Holds[K]) Release(key K) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.held, key)
}
