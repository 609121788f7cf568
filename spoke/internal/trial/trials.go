// Package trial runs the checks of a rollout's stage against the Prometheus that the spoke's owner has named.
package trial

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"nave.dev/nave/api/v1alpha1"
)

// The bounds of the time between readings, which is a tenth of the soak.
const (
	shortestInterval = time.Second
	longestInterval  = 30 * time.Second
)

// Trials runs the trials of a mailbox. They are in memory only: after a restart, a trial that has no verdict starts again.
type Trials struct {
	prometheus Prometheus
	ctx        context.Context
	stop       context.CancelFunc
	running    sync.WaitGroup

	mu sync.Mutex
	// byName is by the name of the Assignment. turns lets a namespace have one query under way.
	byName map[string]*attempt
	turns  map[string]*sync.Mutex
}

type attempt struct {
	id   string
	stop context.CancelFunc
	// verdict is nil until the first readings. changed is called when it changes.
	verdict *v1alpha1.TrialStatus
	changed func()
}

// New returns Trials that run until Close.
func New(ctx context.Context, prometheus Prometheus) *Trials {
	t := &Trials{prometheus: prometheus, byName: map[string]*attempt{}, turns: map[string]*sync.Mutex{}}
	t.ctx, t.stop = context.WithCancel(ctx)
	return t
}

// Close ends all trials, and waits for them.
func (t *Trials) Close() {
	t.stop()
	t.running.Wait()
}

// Follow makes an Assignment's trial run, and returns its verdict so far. It calls changed when that changes.
func (t *Trials) Follow(received *v1alpha1.Assignment, changed func()) *v1alpha1.TrialStatus {
	trial := received.Spec.Trial
	if trial == nil {
		t.End(received.Name)
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	a := t.byName[received.Name]
	if a == nil || a.id != trial.ID {
		if a != nil {
			a.stop()
		}
		a = t.start(received.Spec.Resource.Namespace, *trial, received.Status.Trial)
		t.byName[received.Name] = a
	}
	a.changed = changed
	return a.verdict
}

// End stops an Assignment's trial, if it has one.
func (t *Trials) End(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if a := t.byName[name]; a != nil {
		a.stop()
		delete(t.byName, name)
	}
}

// start keeps to a verdict that the hub has from before a restart. The caller holds mu.
func (t *Trials) start(namespace string, trial v1alpha1.Trial, reported *v1alpha1.TrialStatus) *attempt {
	ctx, stop := context.WithCancel(t.ctx)
	a, count := &attempt{id: trial.ID, stop: stop}, newTally(trial)
	if reported != nil && reported.ID == trial.ID {
		a.verdict = reported
		if reported.Phase == v1alpha1.TrialFailed {
			return a
		}
		if reported.Phase == v1alpha1.TrialPassed {
			count.since = time.Now().Add(-trial.Soak.Duration)
		}
	}
	if t.turns[namespace] == nil {
		t.turns[namespace] = &sync.Mutex{}
	}
	turn, interval := t.turns[namespace], min(max(trial.Soak.Duration/10, shortestInterval), longestInterval)
	t.running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			readings := make([]reading, len(trial.Checks))
			for i, check := range trial.Checks {
				turn.Lock()
				readings[i] = t.prometheus.read(ctx, namespace, check.Query)
				turn.Unlock()
			}
			if ctx.Err() == nil {
				t.post(a, count.add(readings, time.Now()))
			}
		}, interval)
	})
	return a
}

func (t *Trials) post(a *attempt, verdict v1alpha1.TrialStatus) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if a.verdict == nil || *a.verdict != verdict {
		a.verdict = &verdict
		a.changed()
	}
	if verdict.Phase == v1alpha1.TrialFailed {
		a.stop()
	}
}
