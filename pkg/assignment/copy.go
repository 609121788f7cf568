package assignment

import (
	"encoding/json"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

// CopyRecord is what an agent notes in the spec.record of its own copy of an Assignment. A status cannot be written along with
// a spec, so this is what lets one write store an order together with the ledger that the order needs.
type CopyRecord struct {
	// Of is the UID of the hub's Assignment.
	Of types.UID `json:"of"`
	// Ledger is a compressed Ledger. It is empty while there is nothing to remember.
	Ledger []byte `json:"ledger,omitempty"`
}

// String returns the record as it is stored.
func (r CopyRecord) String() string {
	return string(text.JSON(r))
}

// RecordOfCopy reads the record of a spoke's own copy. In stored format 1, the record is the bare UID, and the ledger is in
// the status. The copy's next write moves the ledger, and the status is not read again.
func RecordOfCopy(stored *v1alpha1.Assignment) (record CopyRecord, _ error) {
	if !strings.HasPrefix(stored.Spec.Record, "{") {
		return CopyRecord{Of: types.UID(stored.Spec.Record), Ledger: stored.Status.Ledger}, nil
	}
	if json.Unmarshal([]byte(stored.Spec.Record), &record) != nil || record.Of == "" {
		return CopyRecord{}, errors.New("the inventory cannot be read: spec.record is damaged")
	}
	return record, nil
}

// LedgerOf decodes the ledger of a spoke's own copy. It also returns the ledger's JSON.
func LedgerOf(stored *v1alpha1.Assignment) (ledger Ledger, plain []byte, err error) {
	record, err := RecordOfCopy(stored)
	if err != nil {
		return Ledger{}, nil, err
	}
	return ReadLedger(record.Ledger)
}
