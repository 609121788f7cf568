package dashboard

import (
	"bytes"
	"encoding/json"

	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/pkg/text"
)

// documentKey addresses one JSON document of those that the pages show.
type documentKey struct {
	table, key string
}

// update holds documents by table and key. A null document has been removed.
type update map[string]map[string]json.RawMessage

// subscriber is one open page. However far a page falls behind, it gets each changed document only once.
type subscriber struct {
	unsent map[documentKey]struct{}
	// changed has a value if the model has changed since the page last looked.
	changed pace.Signal
}

// subscribe returns a subscriber whose first update has all documents.
func (m *model) subscribe() (s *subscriber, unsubscribe func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s = &subscriber{unsent: map[documentKey]struct{}{}, changed: pace.NewSignal()}
	m.refresh()
	for key := range m.documents {
		s.unsent[key] = struct{}{}
	}
	m.subscribers[s] = struct{}{}
	return s, func() { m.change(func() { delete(m.subscribers, s) }) }
}

// change edits the model under its lock, and wakes the subscribers.
func (m *model) change(edit func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit()
	for s := range m.subscribers {
		s.changed.Send()
	}
}

// nextUpdate returns the documents that have changed since the subscriber's last update.
func (m *model) nextUpdate(s *subscriber) update {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refresh()
	next := update{}
	for at := range s.unsent {
		if next[at.table] == nil {
			next[at.table] = map[string]json.RawMessage{}
		}
		next[at.table][at.key] = m.documents[at]
	}
	clear(s.unsent)
	return next
}

// setDocument stores a document, or removes it if it is not present. The caller holds the model's lock.
func setDocument[T any](m *model, table, key string, document T, present bool) {
	var encoded json.RawMessage
	if present {
		encoded = text.JSON(document)
	}
	at := documentKey{table, key}
	if bytes.Equal(m.documents[at], encoded) {
		return
	}
	setOrDelete(m.documents, at, encoded, present)
	for s := range m.subscribers {
		s.unsent[at] = struct{}{}
	}
}

func setOrDelete[K comparable, V any](index map[K]V, key K, value V, present bool) {
	if present {
		index[key] = value
	} else {
		delete(index, key)
	}
}
