package dashboard

import (
	"bytes"
	"encoding/json"
	"sync"
)

// cell is the address of one document of what the pages show.
type cell struct {
	table, key string
}

// update has documents by table and key. A null one is gone.
type update map[string]map[string]json.RawMessage

// board holds the documents, and for each page which of them it has yet to get. However far a page falls behind, it
// is owed each document once.
type board struct {
	mu        sync.Mutex
	documents map[cell]json.RawMessage
	readers   map[*reader]struct{}
}

type reader struct {
	owed map[cell]struct{}
	// news has a value while something is owed.
	news chan struct{}
}

func newBoard() *board {
	return &board{documents: map[cell]json.RawMessage{}, readers: map[*reader]struct{}{}}
}

// apply makes several changes as one. A nil document is removed.
func (b *board) apply(changes map[cell]json.RawMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for at, document := range changes {
		if bytes.Equal(b.documents[at], document) {
			continue
		}
		if b.documents[at] = document; document == nil {
			delete(b.documents, at)
		}
		for r := range b.readers {
			r.owe(at)
		}
	}
}

func (r *reader) owe(at cell) {
	r.owed[at] = struct{}{}
	signal(r.news)
}

func signal(news chan<- struct{}) {
	select {
	case news <- struct{}{}:
	default:
	}
}

// join returns a reader that is owed everything.
func (b *board) join() (r *reader, leave func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r = &reader{owed: map[cell]struct{}{}, news: make(chan struct{}, 1)}
	for at := range b.documents {
		r.owe(at)
	}
	b.readers[r] = struct{}{}
	return r, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.readers, r)
	}
}

// take returns what a reader is owed.
func (b *board) take(r *reader) update {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := update{}
	for at := range r.owed {
		if taken[at.table] == nil {
			taken[at.table] = map[string]json.RawMessage{}
		}
		taken[at.table][at.key] = b.documents[at]
	}
	clear(r.owed)
	return taken
}
