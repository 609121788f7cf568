package apply

import (
	"encoding/json"
	"errors"
	"testing"

	"nave.dev/nave/pkg/assignment"
)

func TestALedgerThatReturnsToItsLastStateIsStoredAgainAfterALostReply(t *testing.T) {
	memory, err := LoadMemory(nil)
	if err != nil {
		t.Fatal(err)
	}
	var onServer []byte
	lost := errors.New("no reply")
	for _, write := range []struct {
		notes string
		reply error
	}{{"1", nil}, {"2", lost}, {"1", nil}} {
		memory.SetNotes(json.RawMessage(write.notes))
		err := memory.store(func(packed []byte) error {
			onServer = packed
			return write.reply
		})
		if !errors.Is(err, write.reply) {
			t.Fatalf("want the error %v, got %v", write.reply, err)
		}
	}
	recalled, err := LoadMemory(onServer)
	if err != nil || string(recalled.Notes()) != "1" {
		t.Fatalf("want a new agent to recall the notes 1, got %s and the error %v", recalled.Notes(), err)
	}
}

func memoryOf(t *testing.T, ledger string) *Memory {
	t.Helper()
	memory, err := LoadMemory(assignment.Compress([]byte(ledger)))
	if err != nil {
		t.Fatal(err)
	}
	return memory
}

func TestARemovalLeavesItsLedgerUnwrittenOnlyIfThatMerelyListsObjects(t *testing.T) {
	const web = `"kind":"Deployment","name":"web","version":"v1"`
	for ledger, want := range map[string]bool{
		`{}`: true,
		`{"objects":[{` + web + `,"admitted":"a"}]}`:            true,
		`{"objects":[{` + web + `,"applied":"a"}]}`:             false,
		`{"objects":[{` + web + `,"retired":true}]}`:            false,
		`{"objects":[{` + web + `,"claimPrefixes":["data-"]}]}`: false,
		`{"objects":[{` + web + `,"job":{"content":"a"}}]}`:     false,
		`{"startedJobs":["a"]}`:                                 false,
		`{"notes":{"podUID":"a"}}`:                              false,
	} {
		memory := memoryOf(t, ledger)
		if len(memory.entries) > 0 && memory.onlyEmptied() {
			t.Errorf("%s counts as emptied while it has an object", ledger)
		}
		memory.load(assignment.Ledger{})
		if got := memory.onlyEmptied(); got != want {
			t.Errorf("%s: want %t, got %t", ledger, want, got)
		}
	}
}

func TestACheckpointTakesBackAllThatAPassHasEntered(t *testing.T) {
	const ledger = `{"objects":[{"kind":"Job","name":"seed","version":"v1","admitted":"a","job":{"content":"a","complete":true}}],"startedJobs":["a"]}`
	memory := memoryOf(t, ledger)
	restore := memory.Checkpoint()
	seed := memory.entries[assignment.Ref{Kind: "Job", Name: "seed"}]
	seed.Admitted, seed.Job.Complete, memory.startedJobs = "b", false, append(memory.startedJobs, "b")
	memory.entries[assignment.Ref{Kind: "ConfigMap", Name: "new"}] = &entry{}
	restore(true)
	if got := string(memory.encode()); got != ledger {
		t.Errorf("want %s, got %s", ledger, got)
	}
	// A policy that refuses the order would refuse this write too, and so stop the repairs.
	written := errors.New("the ledger is written")
	if err := memory.store(func([]byte) error { return written }); err != nil {
		t.Errorf("after a refusal, %v", err)
	}
	restore(false)
	if err := memory.store(func([]byte) error { return written }); err == nil {
		t.Error("after a lost reply, the ledger is not written again")
	}
}
