package soak_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nave.dev/nave/e2e/soak/internal/havoc"
	"nave.dev/nave/e2e/soak/internal/referee"
	"nave.dev/nave/pkg/pace"
)

// Faults last for seconds, so several of a gust are in force at once. The lull after it lets work that takes many
// steps, such as a rollout, get to its later ones before the next gust.
const (
	faultInterval  = 200 * time.Millisecond
	gust           = 20
	lull           = 5 * time.Second
	changeInterval = 400 * time.Millisecond
)

// tally counts the faults that have struck.
type tally struct {
	mu     sync.Mutex
	byKind map[string]int
	total  int
}

func (t *tally) add(kind *havoc.Kind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byKind[kind.Name]++
	t.total++
}

func (t *tally) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.total
}

// storm makes changes and faults until so many faults have struck, among at least half as many changes.
func (s *soak) storm(ctx context.Context, wanted int, kills bool) error {
	start, before := time.Now(), s.referee.Counts()
	struck, over := &tally{byKind: map[string]int{}}, make(chan struct{})
	var changes atomic.Int64
	var running sync.WaitGroup
	running.Go(func() { s.changeUntil(ctx, over, &changes) })
	enough := func() bool { return struck.count() >= wanted && int(changes.Load()) >= wanted/2 }
	// Some faults meet nothing, and many on a busy machine.
	next, tries := s.fleet.Faults(s.random, kills), 3*wanted+gust*int(s.patience/(gust*faultInterval+lull))
	for try := 1; try <= tries && !enough() && pace.Sleep(ctx, faultInterval); try++ {
		fault := next()
		running.Go(func() { s.strike(ctx, fault, struck) })
		if try%gust == 0 && !enough() {
			pace.Sleep(ctx, lull)
		}
	}
	close(over)
	running.Wait()

	s.t.Logf("%d faults and %d changes in %s", struck.total, changes.Load(), time.Since(start).Round(time.Second))
	for _, kind := range slices.Sorted(maps.Keys(struck.byKind)) {
		s.t.Logf("  struck %4d: %s", struck.byKind[kind], kind)
	}
	after := s.referee.Counts()
	for _, check := range referee.Continuous {
		s.t.Logf("  judged %4d: %s", after[check]-before[check], check)
	}
	if ctx.Err() == nil && !enough() {
		return fmt.Errorf("the soak proves too little: %d of %d faults have struck, among %d changes", struck.total, wanted, changes.Load())
	}
	return ctx.Err()
}

func (s *soak) changeUntil(ctx context.Context, over <-chan struct{}, changes *atomic.Int64) {
	for {
		select {
		case <-over:
			return
		case <-time.After(changeInterval):
		}
		if err := s.user.Change(ctx); err != nil {
			s.fail(err)
			return
		}
		changes.Add(1)
	}
}

func (s *soak) strike(ctx context.Context, fault *havoc.Fault, struck *tally) {
	s.journal.Printf("fault: %s", fault)
	hit, err := fault.Strike(ctx)
	s.journal.Printf("fault over, struck=%t: %s", hit, fault)
	if err != nil {
		s.fail(err)
	} else if hit {
		struck.add(fault.Kind)
	}
}
