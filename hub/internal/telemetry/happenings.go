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
)

// rolloutEnds are the phases that end a rollout.
var rolloutEnds = []v1alpha1.RolloutPhase{v1alpha1.RolloutComplete, v1alpha1.RolloutFailed, v1alpha1.RolloutRolledBack, v1alpha1.RolloutUndone}

// happenings counts and times what the watches tell of.
type happenings struct {
	clock clock.PassiveClock
	// ordered holds when each Assignment that is not ready yet got its order. Only that watch's handler touches it.
	ordered map[types.UID]time.Time

	answered, ready     *prometheus.HistogramVec
	waits               prometheus.Histogram
	failovers, rollouts *prometheus.CounterVec
}

func newHappenings(clock clock.PassiveClock) *happenings {
	histogram := func(name, help string, buckets ...float64) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{"kind"})
	}
	h := &happenings{
		clock: clock, ordered: map[types.UID]time.Time{},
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
	// A counter that first appears at one shows no increase.
	for _, kind := range kindNames() {
		h.failovers.WithLabelValues(kind)
	}
	for _, phase := range rolloutEnds {
		h.rollouts.WithLabelValues(string(phase))
	}
	return h
}

func (h *happenings) collectors() []prometheus.Collector {
	return []prometheus.Collector{h.answered, h.ready, h.waits, h.failovers, h.rollouts}
}

func (h *happenings) assignmentChanged(before, after *v1alpha1.Assignment) {
	if after == nil {
		delete(h.ordered, before.UID)
		return
	}
	kind, answered := after.Spec.Resource.Kind, after.Status.Sequence == after.Spec.Sequence
	if !slices.Contains(kindNames(), kind) {
		return
	}
	if before != nil && before.Spec.Record != after.Spec.Record && decide.Parse(after).Record.Share.FailedOver && !decide.Parse(before).Record.Share.FailedOver {
		h.failovers.WithLabelValues(kind).Inc()
	}
	since, timed := h.ordered[after.UID]
	switch {
	case after.Spec.State != v1alpha1.StateRun:
		delete(h.ordered, after.UID)
	case before == nil || before.Spec.Sequence != after.Spec.Sequence:
		if delete(h.ordered, after.UID); !answered {
			h.ordered[after.UID] = h.clock.Now()
		}
	case timed && answered:
		if before.Status.Sequence != after.Status.Sequence {
			h.answered.WithLabelValues(kind).Observe(h.clock.Since(since).Seconds())
		}
		if after.Status.Phase == v1alpha1.PhaseReady {
			h.ready.WithLabelValues(kind).Observe(h.clock.Since(since).Seconds())
			delete(h.ordered, after.UID)
		}
	}
}

func (h *happenings) resourceChanged(before, after *unstructured.Unstructured) {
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
			h.waits.Observe(h.clock.Since(after.GetCreationTimestamp().Time).Seconds())
		}
	case assignment.KindWorkflowRun:
		if was, is := change("cluster"); was != "" && is != "" && was != is {
			h.failovers.WithLabelValues(assignment.KindWorkflowRun).Inc()
		}
	default:
		was, is := change("rollout", "phase")
		from, to := change("rollout", "revision")
		if (was != is || from != to) && slices.Contains(rolloutEnds, v1alpha1.RolloutPhase(is)) {
			h.rollouts.WithLabelValues(is).Inc()
		}
	}
}
