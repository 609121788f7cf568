package kube

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type (
	state  = *metav1.ObjectMeta
	writes = OwnWrites[string, state]
)

var errUnreachable = errors.New("unreachable")

func at(uid types.UID, version int) state {
	return &metav1.ObjectMeta{Name: "web", UID: uid, ResourceVersion: strconv.Itoa(version)}
}

func describe(object state) string {
	if object == nil {
		return "none"
	}
	return string(object.UID) + object.ResourceVersion
}

func TestAReadGivesTheLaterOfTheCacheAndTheLastWrite(t *testing.T) {
	for reason, c := range map[string]struct {
		written, deleted, cached state
		doubted                  bool
		want                     string
		fetches                  bool
	}{
		"nothing anywhere":                  {want: "none"},
		"nothing was written":               {cached: at("a", 1), want: "a1"},
		"the cache lacks a new object":      {written: at("a", 1), want: "a1", fetches: true},
		"the cache is behind":               {written: at("a", 10), cached: at("a", 9), want: "a10", fetches: true},
		"the cache has caught up":           {written: at("a", 2), cached: at("a", 2), want: "a2"},
		"somebody else wrote later":         {written: at("a", 2), cached: at("a", 3), want: "a3"},
		"the cache has an earlier namesake": {written: at("b", 3), cached: at("a", 1), want: "b3", fetches: true},
		"the cache lacks a deletion":        {written: at("a", 2), deleted: at("a", 2), cached: at("a", 1), want: "none", fetches: true},
		"a namesake followed the deletion":  {deleted: at("a", 2), cached: at("b", 4), want: "b4"},
		"the object got its label back":     {deleted: at("a", 2), cached: at("a", 3), want: "a3"},
		"an earlier namesake was deleted":   {written: at("b", 3), deleted: at("a", 2), want: "b3", fetches: true},
		"a write failed":                    {doubted: true, cached: at("a", 1), want: "a1", fetches: true},
	} {
		var w writes
		if c.written != nil {
			w.Put("web", c.written)
		}
		if c.deleted != nil {
			w.Drop("web", c.deleted)
		}
		if c.doubted {
			w.Doubt("web")
		}
		if got := describe(w.Get("web", c.cached)); got != c.want {
			t.Errorf("%s: Get gave %s, want %s", reason, got, c.want)
		}
		var cached []state
		if c.cached != nil {
			cached = append(cached, c.cached)
		}
		listed := w.List(cached, state.GetName, func(state) bool { return true })
		if got := describe(append(listed, nil)[0]); got != c.want || len(listed) > 1 {
			t.Errorf("%s: List gave %v, want %s", reason, listed, c.want)
		}
		if others := w.List(nil, state.GetName, func(state) bool { return false }); len(others) > 0 {
			t.Errorf("%s: List gave %v, which does not match", reason, others)
		}
		stored := at("server", 99)
		if got, _ := w.Read("web", c.cached, func() (state, error) { return stored, nil }); (got == stored) != c.fetches {
			t.Errorf("%s: want Read to ask the API server: %t", reason, c.fetches)
		}
	}
}

func TestADoubtStaysUntilTheAPIServerHasAnswered(t *testing.T) {
	var w writes
	w.Doubt("web")
	w.Doubt("other")
	var asked []string
	for _, answer := range []error{errUnreachable, nil, nil} {
		err := w.Confirm(func(key string) bool { return key == "web" }, func(key string) error {
			asked = append(asked, key)
			return answer
		})
		if !errors.Is(err, answer) {
			t.Errorf("got %v, want %v", err, answer)
		}
	}
	if !slices.Equal(asked, []string{"web", "web"}) {
		t.Errorf("asked for %v, want web until the first answer", asked)
	}
}

// history is all the states that one name has had on an API server, and how far a cache has followed them.
type history struct {
	states []state
	cached int
}

func (h *history) current() state {
	return h.states[len(h.states)-1]
}

// change creates, updates or deletes the object. The index of a state is its resource version.
func (h *history) change(random *rand.Rand) (before, after state) {
	before, version := h.current(), len(h.states)
	if before == nil {
		after = at(types.UID("uid"+strconv.Itoa(version)+"-"), version)
	} else if random.IntN(3) > 0 {
		after = at(before.UID, version)
	}
	h.states = append(h.states, after)
	return before, after
}

func TestNoReadIsOlderThanAWriteThatMayHaveBeenCarriedOut(t *testing.T) {
	for seed := range uint64(300) {
		random, h, lastWrite := rand.New(rand.NewPCG(seed, 0)), history{states: []state{nil}}, 0
		var w writes
		for range 100 {
			switch random.IntN(6) {
			case 0:
				h.change(random)
			case 1:
				if h.current() != nil && random.IntN(3) == 0 {
					h.states = append(h.states, at(h.current().UID, len(h.states)))
					w.Doubt("web")
				} else if _, after := h.change(random); after != nil {
					w.Put("web", after)
				} else {
					continue
				}
				// A failed write to an object that is gone before anybody looks leaves no version to wait for.
				if got, _ := w.Read("web", h.states[h.cached], func() (state, error) { return h.current(), nil }); got != h.current() {
					t.Fatalf("seed %d: read %s straight after writing %s", seed, describe(got), describe(h.current()))
				}
				lastWrite = len(h.states) - 1
			case 2, 3:
				h.cached = min(h.cached+1, len(h.states)-1)
			default:
				got, err := w.Read("web", h.states[h.cached], func() (state, error) {
					if random.IntN(4) == 0 {
						return nil, errUnreachable
					}
					return h.current(), nil
				})
				if err == nil && !slices.Contains(h.states[lastWrite:], got) {
					t.Fatalf("seed %d: read %s after writing version %d", seed, describe(got), lastWrite)
				}
			}
		}
	}
}

func TestAnIndexEndsUpRightHoweverLateTheAnswersToWritesArrive(t *testing.T) {
	for seed := range uint64(300) {
		random, h := rand.New(rand.NewPCG(seed, 0)), history{states: []state{nil}}
		var w writes
		var indexed state
		var answers [][2]state
		tell := func(before, after state) {
			switch {
			case after == nil && w.Drop("web", before):
				indexed = nil
			case after != nil && w.Put("web", after):
				if indexed != nil && !Newer(after, indexed) {
					t.Fatalf("seed %d: went from %s back to %s", seed, describe(indexed), describe(after))
				}
				indexed = after
			}
		}
		for step := 0; step < 100 || len(answers) > 0 || h.cached < len(h.states)-1; step++ {
			switch choice := random.IntN(4); {
			case choice < 2 && step < 100:
				before, after := h.change(random)
				if choice == 0 {
					answers = append(answers, [2]state{before, after})
				}
			case choice == 2 && h.cached < len(h.states)-1:
				h.cached++
				tell(h.states[h.cached-1], h.states[h.cached])
			case choice == 3 && len(answers) > 0:
				i := random.IntN(len(answers))
				tell(answers[i][0], answers[i][1])
				answers = slices.Delete(answers, i, i+1)
			}
		}
		if indexed != h.current() {
			t.Fatalf("seed %d: the index has %s, want %s", seed, describe(indexed), describe(h.current()))
		}
	}
}
