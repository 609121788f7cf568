package gateway

import "sync"

// tally bounds how many of something each key has at once.
type tally struct {
	limit int

	mu     sync.Mutex
	counts map[string]int
}

func newTally(limit int) *tally {
	return &tally{limit: limit, counts: map[string]int{}}
}

// take returns the function that gives the place back, or nil if there is none.
func (t *tally) take(key string) (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts[key] >= t.limit {
		return nil
	}
	t.counts[key]++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.counts[key]--; t.counts[key] == 0 {
			delete(t.counts, key)
		}
	}
}
