package rig

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// patience is how long a condition may take on a busy machine. It is no measure of speed: on two slow cores, with
// the other tests beside it, a chain of real pods that wait for each other takes over 90 s.
const patience = 4 * time.Minute

// Must ends the test at any error.
func Must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Expect returns an error unless something holds.
func Expect(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Equal returns an error unless two values are the same.
func Equal[T any](want, got T) error {
	diff := cmp.Diff(want, got)
	return Expect(diff == "", "unexpected value (-want +got):\n%s", diff)
}

// Fails returns an error unless err is one that mentions the words.
func Fails(err error, words ...string) error {
	if err == nil {
		return fmt.Errorf("want an error that mentions %q, got none", words)
	}
	return Mentions(err.Error(), words...)
}

// Mentions returns an error unless text has each of the words.
func Mentions(text string, words ...string) error {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return fmt.Errorf("want %q in %q", word, text)
		}
	}
	return nil
}

// Eventually waits until check returns no error, and otherwise ends the test with its last one.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		began := time.Now()
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		// A check that starts a program would otherwise take the CPU from the work that it waits for.
		time.Sleep(max(pause, min(2*time.Since(began), time.Second)))
	}
}
