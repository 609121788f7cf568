package pace

import (
	"sync"
	"time"
)

const (
	// Hold is how long a Progressing report or status is delayed, since Ready often follows and makes the write needless.
	Hold = time.Second
	// When many are progressing at once, each takes longer to be ready, and more writes would slow them further.
	holdPerOther = 200 * time.Millisecond
	longestHold  = 30 * time.Second
)

// Holds tracks the writes that are being delayed. Its zero value is ready to use.
type Holds[K comparable] struct {
	mu   sync.Mutex
	held map[K]hold
}

type hold struct {
	since time.Time
	limit time.Duration
}

// Remaining starts to delay a key, unless it is delayed already, and returns how much longer the delay lasts. A delay grows with
// the number of other delayed keys, and never shrinks.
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

// Waited returns for how long a key has been delayed.
func (h *Holds[K]) Waited(key K, now time.Time) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if this, begun := h.held[key]; begun {
		return now.Sub(this.since)
	}
	return 0
}

// End stops delaying a key, if it is delayed.
func (h *Holds[K]) End(key K) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.held, key)
}
