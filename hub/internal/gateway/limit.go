package gateway

import "sync"

// openLimit bounds how many calls each key, such as a namespace, has open at once.
type openLimit struct {
	limit int

	mu     sync.Mutex
	counts map[string]int
}

func newOpenLimit(limit int) *openLimit {
	return &openLimit{limit: limit, counts: map[string]int{}}
}

// take counts one more call, and returns the function that ends it. It returns nil if the key is at the limit.
func (l *openLimit) take(key string) (free func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts[key] >= l.limit {
		return nil
	}
	l.counts[key]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.counts[key]--
		if l.counts[key] == 0 {
			delete(l.counts, key)
		}
	}
}
