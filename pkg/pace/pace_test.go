package pace

import (
	"slices"
	"testing"
	"time"
)

func TestTenantsTakeTurnsAndEachKeepsItsOrder(t *testing.T) {
	queue := FairQueue("", func(item string) string { return item[:1] })
	defer queue.ShutDown()
	for _, item := range []string{"a1", "a2", "a3", "a1", "a4", "b1", "c1", "b2"} {
		queue.Add(item)
	}
	var got []string
	for queue.Len() > 0 {
		item, _ := queue.Get()
		got = append(got, item)
	}
	if want := []string{"a1", "b1", "c1", "a2", "b2", "a3", "a4"}; !slices.Equal(want, got) {
		t.Errorf("want %v, got %v", want, got)
	}
}

func TestAHoldGrowsWithTheCrowdUpToItsLimitAndNeverShrinks(t *testing.T) {
	var holds Holds[int]
	start := time.Now()
	expect := func(key int, after, want time.Duration) {
		t.Helper()
		if got := holds.Remaining(key, start.Add(after)); got != want {
			t.Errorf("key %d after %s: want %s, got %s", key, after, want, got)
		}
	}
	expect(0, 0, Hold)
	expect(1, 0, Hold+holdPerOther)
	for key := range 1000 {
		holds.Remaining(key, start)
	}
	expect(0, Hold, longestHold-Hold)
	for key := range 1000 {
		holds.End(key + 1)
	}
	expect(0, longestHold, 0)
	holds.End(0)
	expect(0, time.Hour, Hold)
}

func TestThoseThatWaitForATurnAreWokenByTenantAndCannotBeOvertaken(t *testing.T) {
	var woken []string
	turns := NewTurns[string](1, func(item string) string { return item[:1] }, func(item string) { woken = append(woken, item) })
	if !turns.Take("key", "a1") || !turns.Take("other", "b9") {
		t.Fatal("a free place was not given")
	}
	for _, item := range []string{"a2", "a3", "a2", "b1"} {
		if turns.Take("key", item) {
			t.Fatalf("%s got a place that is taken", item)
		}
	}
	turns.End("a1")
	if turns.Take("key", "c1") || !turns.Take("key", "a2") {
		t.Fatal("the place was not kept for the one that was woken")
	}
	for _, item := range []string{"a2", "b1", "a3", "c1"} {
		turns.End(item)
	}
	if want := []string{"a2", "b1", "a3", "c1"}; !slices.Equal(want, woken) || !turns.Take("key", "d1") {
		t.Errorf("want %v woken and the place free, got %v", want, woken)
	}
}
