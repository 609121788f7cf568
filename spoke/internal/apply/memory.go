package apply

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/text"
	"nave.dev/nave/spoke/internal/live"
)

// entry is one object of the inventory.
type entry struct {
	assignment.InventoryEntry
	// enteredAt and droppedAt are when this process saw the object join the payload and leave it, if it has.
	enteredAt, droppedAt time.Time
}

// Memory is what the passes over one resource share: its ledger, and what they know of each object, which saves requests. It is
// not safe for concurrent use.
type Memory struct {
	entries     map[assignment.Ref]*entry
	startedJobs []string
	notes       json.RawMessage
	// stored is the ledger as it was last written, and dirty says that it may have changed since.
	stored []byte
	dirty  bool

	seen    map[assignment.Ref]*objectMemory
	written kube.OwnWrites[assignment.Ref, *live.Object]
}

// LoadMemory starts a Memory from a stored ledger, which may be empty.
func LoadMemory(packed []byte) (*Memory, error) {
	stored, plain, err := assignment.ReadLedger(packed)
	if err != nil {
		return nil, err
	}
	memory := &Memory{seen: map[assignment.Ref]*objectMemory{}, stored: plain}
	memory.load(stored)
	return memory, nil
}

func (m *Memory) load(stored assignment.Ledger) {
	m.entries = map[assignment.Ref]*entry{}
	m.startedJobs, m.notes = stored.StartedJobs, stored.Notes
	for _, object := range stored.Objects {
		if object != nil {
			m.entries[object.Ref] = &entry{InventoryEntry: *object}
		}
	}
}

// Notes returns the ledger's notes, whose format depends on the resource's kind.
func (m *Memory) Notes() json.RawMessage {
	return m.notes
}

// SetNotes replaces the ledger's notes.
func (m *Memory) SetNotes(notes json.RawMessage) {
	m.notes, m.dirty = notes, true
}

// Unstored says that the stored ledger was lost, so that the next pass writes it again.
func (m *Memory) Unstored() {
	m.stored, m.dirty = []byte("{}"), true
}

// Checkpoint returns a function that takes the ledger back to its present state, for a pass whose order could not be stored.
// Unless the write was refused, it may have been carried out all the same, and the ledger then has to be written again.
func (m *Memory) Checkpoint() (restore func(refused bool)) {
	plain, stored := m.encode(), m.stored
	return func(refused bool) {
		var ledger assignment.Ledger
		_ = json.Unmarshal(plain, &ledger) // It has just been encoded.
		m.load(ledger)
		if m.stored, m.dirty = nil, true; refused {
			m.stored = stored
		}
	}
}

// Unadmit makes every object wait for its dependencies again. It is for a ledger that is loaded with an order to remove: that may
// list objects which are long gone. See onlyEmptied.
func (m *Memory) Unadmit() {
	for _, known := range m.entries {
		known.Admitted = ""
	}
}

// onlyEmptied reports whether the ledger is empty, and the stored one does no more than list objects. That misleads nobody who
// loads it, since each object is looked up before anything is done to it.
func (m *Memory) onlyEmptied() bool {
	var stored assignment.Ledger
	if len(m.entries)+len(m.startedJobs)+len(m.notes) > 0 || json.Unmarshal(m.stored, &stored) != nil || len(stored.StartedJobs)+len(stored.Notes) > 0 {
		return false
	}
	return !slices.ContainsFunc(stored.Objects, func(e *assignment.InventoryEntry) bool {
		return e != nil && !reflect.DeepEqual(*e, assignment.InventoryEntry{Ref: e.Ref, Version: e.Version, Admitted: e.Admitted})
	})
}

func (m *Memory) encode() []byte {
	ledger := assignment.Ledger{StartedJobs: m.startedJobs, Notes: m.notes}
	for _, known := range m.sorted() {
		ledger.Objects = append(ledger.Objects, &known.InventoryEntry)
	}
	return text.JSON(ledger)
}

func (m *Memory) sorted() []*entry {
	return slices.SortedFunc(maps.Values(m.entries), func(a, b *entry) int { return a.Compare(b.Ref) })
}

// store calls write with the packed ledger, if that has changed.
func (m *Memory) store(write func(packed []byte) error) error {
	if !m.dirty {
		return nil
	}
	plain := m.encode()
	if !bytes.Equal(plain, m.stored) {
		if err := write(assignment.Compress(plain)); err != nil {
			// The write may have been carried out all the same, so even the earlier ledger would have to be written again.
			m.stored = nil
			return fmt.Errorf("store the inventory: %w", err)
		}
	}
	m.stored, m.dirty = plain, false
	return nil
}
