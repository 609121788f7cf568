package assignment_test

import (
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

func TestACopysRecordIsReadInEachStoredFormat(t *testing.T) {
	for name, tc := range map[string]struct {
		record, inStatus string
		// want has the UID and the ledger, or is empty for an error.
		want string
	}{
		"format 1":                       {"uid", "old", "uid old"},
		"format 1 with no ledger":        {"uid", "", "uid "},
		"format 2":                       {`{"of":"uid","ledger":"bmV3"}`, "", "uid new"},
		"format 2 after format 1":        {`{"of":"uid","ledger":"bmV3"}`, "old", "uid new"},
		"emptied after format 1":         {`{"of":"uid"}`, "old", "uid "},
		"cut off":                        {`{"of":"uid","led`, "old", ""},
		"the hub's record, copied there": {`{"share":{"active":true}}`, "", ""},
	} {
		stored := &v1alpha1.Assignment{Spec: v1alpha1.AssignmentSpec{Record: tc.record}, Status: v1alpha1.AssignmentStatus{Ledger: []byte(tc.inStatus)}}
		got := ""
		if record, err := assignment.RecordOfCopy(stored); err == nil {
			got = string(record.Of) + " " + string(record.Ledger)
		}
		if got != tc.want {
			t.Errorf("%s: want %q, got %q", name, tc.want, got)
		}
	}
}
