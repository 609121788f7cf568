package apply

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/pkg/assignment"
)

// maxLedger bounds a ledger once it is inflated, far above that of the largest bundle.
const maxLedger = 64 << 20

// ledger is what a spoke must remember of a resource across restarts. It is a stored format.
type ledger struct {
	// Objects is the inventory: all that nave may have made. An object is entered before it is applied, and struck off
	// only once it is seen gone, or seen to be somebody else's.
	Objects []*entry `json:"objects,omitempty"`
	// StartedJobs lists the content of the Jobs that were started, the latest last, so that a rollback starts none again.
	StartedJobs []string `json:"startedJobs,omitempty"`
	// Notes are the kind's own.
	Notes json.RawMessage `json:"notes,omitempty"`
}

type entry struct {
	assignment.Ref `json:",inline"`
	Version        string `json:"version"`

	// Admitted is the hash of the content that has passed its gates. That content is repaired whatever they say later.
	Admitted string `json:"admitted,omitempty"`
	// Applied is the hash of the content that is known to have been applied, under the drift policy Report.
	Applied string `json:"applied,omitempty"`
	// ZeroReplicas says that the manifest that was last applied states zero replicas.
	ZeroReplicas bool `json:"zeroReplicas,omitempty"`
	// ClaimPrefixes holds how the names of a StatefulSet's claims begin.
	ClaimPrefixes []string `json:"claimPrefixes,omitempty"`
	// Retired says that the object is no longer managed, but that it or its claims are there for DeleteAll to take.
	Retired bool `json:"retired,omitempty"`
	// Spared says, of a retired entry, that the object itself was left in place, and not only its claims.
	Spared bool    `json:"spared,omitempty"`
	Job    *jobRun `json:"job,omitempty"`

	// enteredAt and droppedAt are when this process saw the object join the content and leave it, if it has.
	enteredAt, droppedAt time.Time
}

// jobRun is the one run of a Job's present content.
type jobRun struct {
	Content string `json:"content"`
	Attempt string `json:"attempt,omitempty"`
	// UID is empty until the Job is known to exist.
	UID types.UID `json:"uid,omitempty"`
	// Replaces is the failed run of the same content that this one tries again.
	Replaces types.UID `json:"replaces,omitempty"`
	Complete bool      `json:"complete,omitempty"`
	Failure  string    `json:"failure,omitempty"`
}

// Memory is what the passes over one resource share: its ledger, and what saves them requests. It is not safe for
// concurrent use.
type Memory struct {
	entries     map[assignment.Ref]*entry
	startedJobs []string
	notes       json.RawMessage
	// stored is the ledger as it was last written, and dirty says that it may have changed since.
	stored []byte
	dirty  bool

	seen map[assignment.Ref]*sighting
}

// Recall starts a Memory from a stored ledger, which may be empty.
func Recall(packed []byte) (*Memory, error) {
	memory := &Memory{entries: map[assignment.Ref]*entry{}, seen: map[assignment.Ref]*sighting{}, stored: []byte("{}")}
	if len(packed) == 0 {
		return memory, nil
	}
	var stored ledger
	var err error
	if memory.stored, err = assignment.Inflate(packed, maxLedger); err == nil {
		err = json.Unmarshal(memory.stored, &stored)
	}
	if err != nil {
		return nil, fmt.Errorf("the inventory cannot be read: %w", err)
	}
	memory.startedJobs, memory.notes = stored.StartedJobs, stored.Notes
	for _, entry := range stored.Objects {
		if entry != nil {
			memory.entries[entry.Ref] = entry
		}
	}
	return memory, nil
}

// Notes returns what the resource's kind has noted for itself.
func (m *Memory) Notes() json.RawMessage {
	return m.notes
}

// SetNotes replaces that.
func (m *Memory) SetNotes(notes json.RawMessage) {
	m.notes, m.dirty = notes, true
}

// Unstored says that the stored ledger was lost, so that the next pass writes it again.
func (m *Memory) Unstored() {
	m.stored, m.dirty = []byte("{}"), true
}

func (m *Memory) sorted() []*entry {
	return slices.SortedFunc(maps.Values(m.entries), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

// store calls write with the packed ledger, if that has changed.
func (m *Memory) store(write func(packed []byte) error) error {
	if !m.dirty {
		return nil
	}
	plain, err := json.Marshal(ledger{Objects: m.sorted(), StartedJobs: m.startedJobs, Notes: m.notes})
	if err != nil {
		return err
	}
	if !bytes.Equal(plain, m.stored) {
		if err := write(assignment.Compress(plain)); err != nil {
			// It may have been stored all the same, so a return to the earlier ledger is a change too.
			m.stored = nil
			return fmt.Errorf("store the inventory: %w", err)
		}
	}
	m.stored, m.dirty = plain, false
	return nil
}
