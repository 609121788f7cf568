package apply

import (
	"encoding/json"
	"errors"
	"testing"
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
