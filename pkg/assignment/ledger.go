package assignment

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
)

// maxLedger bounds a ledger once it is inflated, far above the ledger of the largest bundle.
const maxLedger = 64 << 20

// Ledger is what an agent must remember of a share across restarts. The agent stores it as compressed JSON, in the
// CopyRecord of its own copy of the Assignment.
type Ledger struct {
	// Objects is the inventory: all that nave may have created. An object is entered before it is applied, and struck off
	// only once it is seen gone, or seen to be somebody else's.
	Objects []*InventoryEntry `json:"objects,omitempty"`
	// StartedJobs has the content hashes of the Jobs that were started, the latest last, so that a rollback starts none again.
	StartedJobs []string `json:"startedJobs,omitempty"`
	// Notes are SessionNotes, PoolNotes or RunNotes. Other kinds have none.
	Notes json.RawMessage `json:"notes,omitempty"`
}

// InventoryEntry is one object in a Ledger.
type InventoryEntry struct {
	Ref     `json:",inline"`
	Version string `json:"version"`

	// Admitted is the hash of the content whose dependencies and earlier waves have been ready. That content is repaired
	// even if they become unready later.
	Admitted string `json:"admitted,omitempty"`
	// Applied is the hash of the content that is known to have been applied. It is kept only under the drift policy Report.
	Applied string `json:"applied,omitempty"`
	// ZeroReplicas says that the last applied manifest states zero replicas.
	ZeroReplicas bool `json:"zeroReplicas,omitempty"`
	// Configs has, by Kind/name, the ConfigMaps and Secrets that a workload's pods have started with.
	Configs map[string]ConfigVersion `json:"configs,omitempty"`
	// ConfigChanged is the value of that annotation in the workload's pod template.
	ConfigChanged string `json:"configChanged,omitempty"`
	// PVCPrefixes has the beginnings of the names of a StatefulSet's PersistentVolumeClaims.
	PVCPrefixes []string `json:"claimPrefixes,omitempty"`
	// Retired says that nave no longer manages the object, but that an order with DeleteAll would still delete the object
	// or its PersistentVolumeClaims.
	Retired bool `json:"retired,omitempty"`
	// Spared says that the retired object itself was left in place, and not only its PersistentVolumeClaims.
	Spared bool    `json:"spared,omitempty"`
	Job    *JobRun `json:"job,omitempty"`
}

// ConfigVersion identifies a state of a ConfigMap or Secret by two hashes. Its zero value is for one that the bundle does not have.
type ConfigVersion struct {
	Manifest string `json:"manifest,omitempty"`
	Data     string `json:"data,omitempty"`
}

// JobRun is the one run of a Job's present content.
type JobRun struct {
	Content string `json:"content"`
	Attempt string `json:"attempt,omitempty"`
	// UID is empty until the Job is known to exist.
	UID types.UID `json:"uid,omitempty"`
	// Replaces is the UID of the failed Job with the same content that this run tries again.
	Replaces types.UID `json:"replaces,omitempty"`
	Complete bool      `json:"complete,omitempty"`
	Failure  string    `json:"failure,omitempty"`
}

// Finished reports whether there is a run, and it has completed or failed.
func (r *JobRun) Finished() bool {
	return r != nil && (r.Complete || r.Failure != "")
}

// ReadLedger decodes a stored ledger, which may be empty. It also returns the ledger's JSON.
func ReadLedger(packed []byte) (ledger Ledger, plain []byte, err error) {
	if len(packed) == 0 {
		return ledger, []byte("{}"), nil
	}
	plain, err = Inflate(packed, maxLedger)
	if err == nil {
		err = json.Unmarshal(plain, &ledger)
	}
	if err != nil {
		return Ledger{}, nil, fmt.Errorf("the inventory cannot be read: %w", err)
	}
	return ledger, plain, nil
}
