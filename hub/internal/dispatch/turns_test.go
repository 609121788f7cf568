package dispatch

import (
	"errors"
	"slices"
	"testing"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/pace"
)

func TestLargeContentIsRenderedOneAtATimeAndATenantsSlowWritesHoldOnlyItsOwn(t *testing.T) {
	var woken []string
	turns := newTurns(func(id v1alpha1.ResourceID) { woken = append(woken, id.Name) })
	of := func(name string) v1alpha1.ResourceID { return v1alpha1.ResourceID{Namespace: name[:1], Name: name} }
	enter := func(name string, wantTurn bool) {
		t.Helper()
		err := turns.enterLarge(of(name))
		if (err == nil) != wantTurn || (err != nil && !errors.Is(err, pace.ErrNotItsTurn)) {
			t.Fatalf("%s: got %v", name, err)
		}
		if err != nil {
			turns.end(of(name))
		}
	}
	wantWoken := func(want ...string) {
		t.Helper()
		if !slices.Equal(want, woken) {
			t.Fatalf("want %v woken, got %v", want, woken)
		}
		woken = nil
	}

	enter("a1", true)
	enter("a2", false)
	enter("b1", false)
	enter("b2", false)
	turns.rendering.End(of("a1"))
	wantWoken("b1")
	enter("b1", true)
	turns.end(of("b1"))
	wantWoken("b2")
	enter("b2", true)
	turns.end(of("b2"))
	wantWoken()
	turns.end(of("a1"))
	wantWoken("a2")
	enter("a2", true)
}
