package soak_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nave.dev/nave/e2e/soak/internal/havoc"
	"nave.dev/nave/e2e/soak/internal/referee"
	"nave.dev/nave/e2e/soak/internal/workload"
	"nave.dev/nave/pkg/pace"
)

// What a process may gain without a leak: a spare connection, tables that have grown to their load, and the metrics of a
// status code that it had not met.
const (
	goroutineSlack = 6
	heapSlack      = 3 << 19
)

// growthPatience lets go of what the last requests hold until their timeouts.
const growthPatience = 40 * time.Second

// plan is one soak.
type plan struct {
	nave                   string
	seed                   uint64
	spokes, faults, gentle int
	// quiet is how long a settled fleet has to be silent, and patience how long it may take to get there.
	quiet, patience time.Duration
	// doomed says that the soak is meant to fail, so that its logs are not kept.
	doomed bool
}

// soak is a plan under way.
type soak struct {
	plan
	t       *testing.T
	fleet   *havoc.Fleet
	referee *referee.Referee
	user    *workload.User
	random  *rand.Rand
	journal *log.Logger
	fail    context.CancelCauseFunc
}

// run returns the first violation, or whatever else has ended the soak.
func (p plan) run(t *testing.T) (err error) {
	fleet, err := havoc.Up(t.Context(), p.nave, p.spokes)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Down(t.Context())) }()
	var journal strings.Builder
	s := &soak{plan: p, t: t, fleet: fleet, random: rand.New(rand.NewPCG(p.seed, 1)), journal: log.New(&journal, "", log.Ltime|log.Lmicroseconds)}
	if err = s.watchAndPlay(); err != nil && !p.doomed {
		err = errors.Join(err, s.keepEvidence(journal.String()))
	}
	return err
}

func (s *soak) watchAndPlay() (err error) {
	ctx, cancel := context.WithCancelCause(s.t.Context())
	defer cancel(nil)
	s.fail = cancel
	if s.referee, err = referee.Start(ctx, s.fleet.Fleet.Fleet, s.fail, s.journal.Printf); err != nil {
		return err
	}
	defer s.referee.Close()
	s.user = workload.New(s.fleet.Fleet, s.referee, rand.New(rand.NewPCG(s.seed, 2)), s.journal.Printf)
	err = s.play(ctx)
	err = cmp.Or(context.Cause(ctx), err)
	for _, process := range s.fleet.Processes {
		err = errors.Join(err, process.Check())
	}
	return err
}

func (s *soak) play(ctx context.Context) error {
	if s.gentle > 0 {
		if err := s.checkGrowth(ctx); err != nil {
			return err
		}
	}
	return s.round(ctx, s.faults, true)
}

// round fills the fleet, sends a storm over it, sees it settle, and empties it.
func (s *soak) round(ctx context.Context, faults int, kills bool) error {
	mended := func() ([]string, error) {
		err := errors.Join(s.user.Mend(ctx), s.referee.CatchUp(ctx))
		return s.referee.Unsettled(), err
	}
	emptied := func() ([]string, error) {
		err := errors.Join(s.user.Clear(ctx), s.referee.CatchUp(ctx))
		return append(s.referee.Unsettled(), s.referee.Records()...), err
	}
	if err := s.await(ctx, referee.Convergence, "before the faults", mended); err != nil {
		return err
	}
	if err := s.referee.Judge(ctx); err != nil {
		return err
	}
	before := s.referee.Counts()
	if err := s.storm(ctx, faults, kills); err != nil {
		return err
	}
	if err := s.await(ctx, referee.Convergence, "after the faults", mended); err != nil {
		return err
	}
	if err := s.awaitSilence(ctx, mended); err != nil {
		return err
	}
	after := s.referee.Counts()
	for _, check := range referee.Continuous {
		if after[check] == before[check] {
			return fmt.Errorf("the soak proves too little: the changes have given the check %q nothing to judge", check)
		}
	}
	if err := s.await(ctx, referee.Convergence, "after the deletion of all", emptied); err != nil {
		return err
	}
	return s.referee.Judge(ctx)
}

// await waits until nothing is left to object to.
func (s *soak) await(ctx context.Context, check referee.Check, when string, objections func() ([]string, error)) error {
	return s.awaitWithin(ctx, s.patience, check, when, objections)
}

func (s *soak) awaitWithin(ctx context.Context, patience time.Duration, check referee.Check, when string, objections func() ([]string, error)) error {
	s.journal.Printf("soak: %s, %s", check, when)
	for start := time.Now(); pace.Sleep(ctx, 200*time.Millisecond); {
		switch left, err := objections(); {
		case err != nil:
			return err
		case len(left) == 0:
			s.t.Logf("%s, %s: %s", check, when, time.Since(start).Round(time.Second/10))
			return nil
		case time.Since(start) > patience:
			return referee.Violated(check, "%s %s:\n%s", patience, when, strings.Join(left, "\n"))
		}
	}
	return ctx.Err()
}

// awaitSilence wants a whole stretch without a write. A busy machine may make a cluster miss its heartbeats, so that
// need not be the first stretch.
func (s *soak) awaitSilence(ctx context.Context, unsettled func() ([]string, error)) error {
	since := time.Now()
	return s.await(ctx, referee.Silence, "after that", func() ([]string, error) {
		left, err := unsettled()
		if write, link := s.fleet.LastWrite(); min(time.Since(write.At), time.Since(since)) < s.quiet {
			left = append(left, fmt.Sprintf("the last write was %s %s, over %s", write.Method, write.Path, link))
		}
		return left, err
	})
}

// checkGrowth compares each process, in an empty fleet, before and after a round of faults. A shorter round comes first,
// for what a process makes once and keeps.
func (s *soak) checkGrowth(ctx context.Context) error {
	if err := s.round(ctx, s.gentle/2, false); err != nil {
		return err
	}
	before, err := s.measure(ctx)
	if err != nil {
		return err
	}
	if err := s.round(ctx, s.gentle, false); err != nil {
		return err
	}
	var after []havoc.Usage
	err = s.awaitWithin(ctx, growthPatience, referee.Growth, "after the gentle faults", func() (grown []string, err error) {
		after, err = s.measure(ctx)
		for i, now := range after {
			if was := before[i]; now.Life != was.Life {
				return nil, fmt.Errorf("%s has exited, though nobody killed it", s.fleet.Processes[i])
			} else if now.Goroutines > was.Goroutines+goroutineSlack || now.Heap > was.Heap+heapSlack {
				grown = append(grown, fmt.Sprintf("%s had %s, and has %s", s.fleet.Processes[i], was, now))
			}
		}
		return grown, err
	})
	for i, now := range after {
		s.t.Logf("%s had %s, and has %s", s.fleet.Processes[i], before[i], now)
	}
	return err
}

func (s *soak) measure(ctx context.Context) (all []havoc.Usage, err error) {
	for _, process := range s.fleet.Processes {
		usage, err := process.Measure(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, usage)
	}
	return all, nil
}

// keepEvidence saves what the fleet's removal would take, and returns an error that says where.
func (s *soak) keepEvidence(journal string) error {
	dir, err := os.MkdirTemp("", fmt.Sprintf("nave-soak-seed-%d-", s.seed))
	if err != nil {
		return err
	}
	err = os.CopyFS(dir, os.DirFS(filepath.Dir(s.fleet.LogFile(s.fleet.Spokes()[0]))))
	return errors.Join(fmt.Errorf("the journal and all logs are in %s", dir), err, os.WriteFile(filepath.Join(dir, "journal"), []byte(journal), 0o600))
}
