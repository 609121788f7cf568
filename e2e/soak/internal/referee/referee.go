// Package referee watches a fleet, and finds where nave breaks a promise.
//
// It watches each cluster's etcd, which has every change in order. Between clusters there is no order, so a check sets
// an effect against its cause in one of two ways. A cause that is the test's own doing is recorded before it is done. For
// a cause on another cluster, the check waits until every watch has caught up with the moment at which the effect was seen.
package referee

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/types"

	"nave.dev/nave/hack/testbed"
	"nave.dev/nave/pkg/pace"
)

// Check names one promise.
type Check string

// The checks.
const (
	Deletion    Check = "nothing is deleted without a removal"
	Readiness   Check = "Ready is true"
	Claims      Check = "no worker is claimed twice"
	Jobs        Check = "no Job runs twice"
	Steps       Check = "no step runs twice"
	Stages      Check = "no revision is ahead of its stage"
	Convergence Check = "everything converges"
	Silence     Check = "settled means silent"
	Growth      Check = "nothing grows"
)

// Continuous lists the checks that are made at every change.
var Continuous = []Check{Deletion, Readiness, Claims, Jobs, Steps, Stages}

// Violation is a broken promise.
type Violation struct {
	Check Check
	What  string
}

func (v *Violation) Error() string { return fmt.Sprintf("the check %q failed: %s", v.Check, v.What) }

// Violated returns a Violation.
func Violated(check Check, format string, args ...any) error {
	return &Violation{Check: check, What: fmt.Sprintf(format, args...)}
}

// Referee judges one fleet.
type Referee struct {
	spokes  []string
	streams []*stream
	fail    func(error)
	note    func(format string, args ...any)
	stop    context.CancelFunc
	running sync.WaitGroup

	// judging makes a call of Judge wait for the verdicts that another one has taken on.
	judging sync.Mutex

	mu      sync.Mutex
	now     int
	counts  map[Check]int
	pending []func()

	intents   map[string][]Intent
	resources map[string]*Resource
	things    map[types.UID]*thing
	// internal holds nave's own records of resources.
	internal map[string]bool
	history
}

// Start begins to watch. It tells fail of each Violation, and note of each change that it sees.
func Start(ctx context.Context, fleet *testbed.Fleet, fail func(error), note func(format string, args ...any)) (*Referee, error) {
	r := &Referee{
		spokes: fleet.Spokes(), fail: fail, note: note, counts: map[Check]int{}, intents: map[string][]Intent{},
		resources: map[string]*Resource{}, things: map[types.UID]*thing{}, internal: map[string]bool{}, history: newHistory(),
	}
	ctx, r.stop = context.WithCancel(ctx)
	for _, cluster := range fleet.Clusters() {
		etcd, err := fleet.Etcd(cluster)
		if err != nil {
			r.Close()
			return nil, err
		}
		r.streams = append(r.streams, &stream{cluster: cluster, etcd: etcd})
	}
	for _, s := range r.streams {
		revision, err := s.head(ctx)
		if err != nil {
			r.Close()
			return nil, err
		}
		s.seen.Store(revision)
		r.run(ctx, func() error {
			return s.follow(ctx, func(event *clientv3.Event) error { return r.see(s.cluster, event) })
		})
	}
	r.run(ctx, func() (err error) {
		for err == nil && pace.Sleep(ctx, 10*time.Millisecond) {
			err = r.Judge(ctx)
		}
		return err
	})
	return r, nil
}

func (r *Referee) run(ctx context.Context, work func() error) {
	r.running.Go(func() {
		if err := work(); err != nil && ctx.Err() == nil {
			r.fail(err)
		}
	})
}

// Close ends the watches.
func (r *Referee) Close() {
	r.stop()
	r.running.Wait()
	for _, s := range r.streams {
		_ = s.etcd.Close()
	}
}

// Judge makes the checks that have been waiting for the watches to catch up.
func (r *Referee) Judge(ctx context.Context) error {
	r.judging.Lock()
	defer r.judging.Unlock()
	r.mu.Lock()
	due := r.pending
	r.pending = nil
	r.mu.Unlock()
	if len(due) == 0 {
		return nil
	}
	if err := r.CatchUp(ctx); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, check := range due {
		check()
	}
	return nil
}

// CatchUp returns once the Referee has seen all that had happened when it was called.
func (r *Referee) CatchUp(ctx context.Context) (err error) {
	for _, s := range r.streams {
		err = errors.Join(err, s.catchUp(ctx))
	}
	return err
}

// Counts says how often each check has had something to judge.
func (r *Referee) Counts() map[Check]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.counts)
}

func (r *Referee) tick() int {
	r.now++
	return r.now
}

// later makes a check whose evidence may be on another cluster.
func (r *Referee) later(check func()) { r.pending = append(r.pending, check) }

func (r *Referee) expect(check Check, holds bool, format string, args ...any) {
	r.counts[check]++
	if !holds {
		r.fail(Violated(check, format, args...))
	}
}
