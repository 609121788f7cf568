package telemetry

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
)

// rolloutEnds are the phases that end a rollout.
var rolloutEnds = []v1alpha1.RolloutPhase{v1alpha1.RolloutComplete, v1alpha1.RolloutFailed, v1alpha1.RolloutRolledBack, v1alpha1.RolloutUndone}

// counters holds the counters and histograms, which watch events update.
type counters struct {
	clock clock.PassiveClock
	// ordered holds, for each Assignment that is not ready yet, when it got its order. Only assignmentChanged uses it.
	ordered map[types.UID]time.Time
	moved   *movedRuns

	answered, ready     *prometheus.HistogramVec
	waits               prometheus.Histogram
	failovers, rollouts *prometheus.CounterVec
}

func newCounters(clock clock.PassiveClock) *counters {
	histogram := func(name, help string, buckets ...float64) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"kind"})
	}
	c := &counters{
		clock: clock, ordered: map[types.UID]time.Time{},
		moved: &movedRuns{clock: clock, until: map[v1alpha1.ResourceID]time.Time{}},
		answered: histogram("nave_propagation_seconds", "Time from an order to a cluster until its first report on that order.",
			.025, .05, .1, .25, .5, 1, 2, 5, 15, 60),
		ready: histogram("nave_time_to_ready_seconds", "Time from an order to a cluster until it reports that order ready.",
			.1, .5, 1, 2, 5, 15, 30, 60, 180, 600),
		waits: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "nave_pool_wait_seconds", Help: "Time from a Session's creation until it has a worker, up to a second too long.",
			Buckets: []float64{2, 5, 10, 30, 60, 180, 600},
		}),
		failovers: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "nave_failovers_total", Help: "Shares, and runs, that were moved off a cluster because it was not Ready.",
		}, []string{"kind"}),
		rollouts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "nave_rollouts_total", Help: "Rollouts that have ended, by their last phase.",
		}, []string{"phase"}),
	}
	// Start each counter at zero: Prometheus sees no increase in a counter that first appears at one.
	for _, kind := range kinds.OfResources {
		c.failovers.WithLabelValues(kind)
	}
	for _, phase := range rolloutEnds {
		c.rollouts.WithLabelValues(string(phase))
	}
	return c
}

func (c *counters) collectors() []prometheus.Collector {
	return []prometheus.Collector{c.answered, c.ready, c.waits, c.failovers, c.rollouts}
}

func (c *counters) assignmentChanged(before, after *v1alpha1.Assignment) {
	if after == nil {
		delete(c.ordered, before.UID)
		return
	}
	kind, answered := after.Spec.Resource.Kind, after.Status.Sequence == after.Spec.Sequence
	if !slices.Contains(kinds.OfResources, kind) {
		return
	}
	if before != nil && before.Spec.Record != after.Spec.Record && decide.Parse(after).Record.Share.FailedOver && !decide.Parse(before).Record.Share.FailedOver {
		c.failovers.WithLabelValues(kind).Inc()
	}
	since, timed := c.ordered[after.UID]
	switch {
	case after.Spec.State != v1alpha1.StateRun:
		delete(c.ordered, after.UID)
	case before == nil || before.Spec.Sequence != after.Spec.Sequence:
		delete(c.ordered, after.UID)
		if !answered {
			c.ordered[after.UID] = c.clock.Now()
		}
	case timed && answered:
		if before.Status.Sequence != after.Status.Sequence {
			c.answered.WithLabelValues(kind).Observe(c.clock.Since(since).Seconds())
		}
		if after.Status.Phase == v1alpha1.PhaseReady {
			c.ready.WithLabelValues(kind).Observe(c.clock.Since(since).Seconds())
			delete(c.ordered, after.UID)
		}
	}
}

func (c *counters) resourceChanged(before, after *unstructured.Unstructured) {
	if before == nil || after == nil {
		return
	}
	change := func(path ...string) (was, is string) {
		path = append([]string{"status"}, path...)
		return textOf(before, path...), textOf(after, path...)
	}
	switch after.GetKind() {
	case assignment.KindSession:
		if was, is := change("claimedAt"); was == "" && is != "" {
			c.waits.Observe(c.clock.Since(after.GetCreationTimestamp().Time).Seconds())
		}
	case assignment.KindWorkflowRun:
		if was, is := change("cluster"); was != "" && is != "" && was != is {
			c.failovers.WithLabelValues(assignment.KindWorkflowRun).Inc()
			c.moved.add(idOf(after))
		}
	default:
		was, is := change("rollout", "phase")
		from, to := change("rollout", "revision")
		if (was != is || from != to) && slices.Contains(rolloutEnds, v1alpha1.RolloutPhase(is)) {
			c.rollouts.WithLabelValues(is).Inc()
		}
	}
}
