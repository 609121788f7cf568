package membership

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/pace"
)

// Liveness times the silence of clusters, on the hub's own clock and within one term as leader.
type Liveness struct {
	clock        clock.Clock
	unknownAfter time.Duration
	termStart    time.Time

	// recount asks run to count the silent clusters again.
	recount pace.Signal

	mu           sync.Mutex
	histories    map[string]history
	listeners    []func()
	mostlySilent bool
	// watchedSince is zero until the first count.
	watchedSince time.Time
}

func newLiveness(clock clock.Clock, unknownAfter time.Duration) *Liveness {
	return &Liveness{
		clock:        clock,
		unknownAfter: unknownAfter,
		termStart:    clock.Now(),
		recount:      pace.NewSignal(),
		histories:    map[string]history{},
	}
}

// Silence says whether a cluster's silence can be blamed on the cluster. It is cheap.
//
// mostlySilent is true while more than half of the clusters that have ever been heard are silent, which more likely means
// that the hub is cut off. A cluster counts as silent here after half of unknownAfter. So when many go silent together,
// mostlySilent is true before the first of them is Unknown. watchedSince is when this term started or, if later, when
// mostlySilent last became false.
func (l *Liveness) Silence() (mostlySilent bool, watchedSince time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// Until the first count, nothing has been watched for any time at all.
	return l.mostlySilent, cmp.Or(l.watchedSince, l.clock.Now())
}

// OnChange calls listener, which must not block, each time that mostlySilent flips.
func (l *Liveness) OnChange(listener func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listeners = append(l.listeners, listener)
}

// observe notes what a Lease says, and reports whether that is news rather than one more timely heartbeat.
func (l *Liveness) observe(cluster string, b heartbeat) (news bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.clock.Now()
	before, known := l.histories[cluster]
	after := history{heartbeat: b, found: before.found, seen: before.seen}
	switch {
	case !known:
		after.found = now
	case b.renewed.IsZero():
		// A repaired Lease is empty, and says nothing about the agent.
		return false
	case !b.renewed.Equal(before.renewed):
		after.seen = now
	}
	l.histories[cluster] = after

	news = !now.Before(before.seen.Add(l.unknownAfter/2)) || b.clusterID != before.clusterID || b.fault != before.fault
	if news {
		l.recount.Send()
	}
	return news
}

func (l *Liveness) forget(cluster string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.histories, cluster)
}

func (l *Liveness) history(cluster string) history {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.histories[cluster]
}

func (l *Liveness) hear(cluster *v1alpha1.SpokeCluster) lastHeard {
	return hear(cluster, l.history(cluster.Name), l.termStart, l.unknownAfter)
}

// run counts the silent clusters whenever there is news, and whenever another cluster is due to become silent.
func (l *Liveness) run(ctx context.Context, members func(context.Context) ([]v1alpha1.SpokeCluster, error)) error {
	for {
		clusters, err := members(ctx)
		if err != nil {
			return fmt.Errorf("count the silent clusters: %w", err)
		}
		mostlySilent, validFor := l.count(clusters)
		l.publish(ctx, mostlySilent)
		select {
		case <-ctx.Done():
			return nil
		case <-l.recount:
		case <-l.clock.After(validFor):
		}
	}
}

func (l *Liveness) count(clusters []v1alpha1.SpokeCluster) (mostlySilent bool, validFor time.Duration) {
	now, period := l.clock.Now(), l.unknownAfter/2
	validFor = period
	heard, silent := 0, 0
	for i := range clusters {
		cluster := &clusters[i]
		h := l.hear(cluster)
		if !h.ever || readyReason(cluster) == v1alpha1.ReasonDuplicate {
			continue
		}
		heard++
		if h.silentFor(period, now) {
			silent++
		} else {
			validFor = min(validFor, h.last.Add(period).Sub(now))
		}
	}
	return 2*silent > heard, validFor
}

func (l *Liveness) publish(ctx context.Context, mostlySilent bool) {
	was, since := l.Silence()
	if was && !mostlySilent {
		since = l.clock.Now()
	}
	l.mu.Lock()
	l.mostlySilent, l.watchedSince = mostlySilent, since
	listeners := slices.Clone(l.listeners)
	l.mu.Unlock()
	if was == mostlySilent {
		return
	}
	if mostlySilent {
		log.FromContext(ctx).Info("Most clusters are silent, so nothing fails over")
	} else {
		log.FromContext(ctx).Info("Enough clusters are heard again for failover to resume")
	}
	for _, listener := range listeners {
		listener()
	}
}
