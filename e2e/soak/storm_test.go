package soak_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"nave.dev/nave/e2e/soak/internal/havoc"
	"nave.dev/nave/e2e/soak/internal/referee"
	"nave.dev/nave/internal/retry"
)

// Faults last for seconds, so at this pace several are in force at once.
const (
	faultInterval  = 350 * time.Millisecond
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

// storm makes changes and faults until so many faults have struck, and each check has had something to judge meanwhile.
func (s *soak) storm(ctx context.Context, wanted int, kills bool) error {
	start, before := time.Now(), s.referee.Counts()
	struck, changes, over := &tally{byKind: map[string]int{}}, 0, make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { changes = s.changeUntil(ctx, over) })
	vacuous := func() []referee.Check {
		now := s.referee.Counts()
		return slices.DeleteFunc(slices.Clone(referee.Continuous), func(check referee.Check) bool { return now[check] > before[check] })
	}
	// A few faults in a hundred meet nothing, and many more on a busy machine.
	next, tries := s.fleet.Faults(s.random, kills), 3*wanted+int(s.patience/faultInterval)
	for ; tries > 0 && (struck.count() < wanted || len(vacuous()) > 0) && retry.Sleep(ctx, faultInterval); tries-- {
		fault := next()
		running.Go(func() { s.strike(ctx, fault, struck) })
	}
	close(over)
	running.Wait()

	s.t.Logf("%d faults and %d changes in %s", struck.total, changes, time.Since(start).Round(time.Second))
	for _, kind := range slices.Sorted(maps.Keys(struck.byKind)) {
		s.t.Logf("  fault: %5d  %s", struck.byKind[kind], kind)
	}
	after := s.referee.Counts()
	for _, check := range referee.Continuous {
		s.t.Logf("  check: %5d  %s", after[check]-before[check], check)
	}
	if idle := vacuous(); ctx.Err() == nil && (len(idle) > 0 || struck.total < wanted) {
		return fmt.Errorf("the soak proves too little: %d of %d faults have struck, and these checks had nothing to judge: %q", struck.total, wanted, idle)
	}
	return ctx.Err()
}

func (s *soak) changeUntil(ctx context.Context, over <-chan struct{}) (changes int) {
	for ; ; changes++ {
		select {
		case <-over:
			return changes
		case <-time.After(changeInterval):
		}
		if err := s.user.Change(ctx); err != nil {
			s.fail(err)
			return changes
		}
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
