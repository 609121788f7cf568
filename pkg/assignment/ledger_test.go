package assignment

import (
	"encoding/json"
	"testing"
)

func encodesAsItWasRead[T any](t *testing.T, stored string) {
	t.Helper()
	var value T
	if err := Decode([]byte(stored), &value); err != nil {
		t.Fatalf("%s: %v", stored, err)
	}
	if encoded, _ := json.Marshal(value); string(encoded) != stored {
		t.Errorf("read %s\nwrote %s", stored, encoded)
	}
}

// Spokes have ledgers like these. If the test fails, mend the code and not the ledgers.
func TestAnUpgradeChangesNoLedger(t *testing.T) {
	const at = `"2030-01-01T00:00:00Z"`
	encodesAsItWasRead[Ledger](t, `{}`)
	encodesAsItWasRead[Ledger](t, `{"objects":[{"group":"batch","kind":"Job","namespace":"shop","name":"migrate","version":"v1",`+
		`"admitted":"a","applied":"b","zeroReplicas":true,"claimPrefixes":["data-"],"retired":true,"spared":true,`+
		`"job":{"content":"c","attempt":"1","uid":"u","replaces":"r","complete":true,"failure":"f"}}],"startedJobs":["c"],"notes":{}}`)
	encodesAsItWasRead[SessionNotes](t, `{"sessionUID":"s","waitingSince":`+at+`,"claimedAt":`+at+`,"pod":"p","podUID":"u",`+
		`"furnished":true,"lostWorkers":1,"end":{"phase":"Expired","reason":"r","message":"m"}}`)
	encodesAsItWasRead[PoolNotes](t, `{"template":"t","warmMinIdle":0,"owed":[{"failures":1,"lastFailure":"f"}]}`)
	encodesAsItWasRead[RunNotes](t, `{"startedAt":`+at+`,"steps":[{"name":"a","phase":"Running","attempts":1,"attempt":{"since":`+at+`,"podUID":"u",`+
		`"unsureUntil":`+at+`,"stop":{"phase":"Failed","message":"m","final":true},"stopSince":`+at+`},"retryAt":`+at+`,"recalls":1}],`+
		`"doom":{"phase":"Failed","reason":"r","message":"m"},"recall":"Begun"}`)
}
