package courier

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/meter"
)

const (
	// figureSpacing is the least time between a report and the next, if that only has new figures: usage, or a Monitor's counts.
	// So a share whose pods keep changing costs the hub one write in this time.
	figureSpacing = 5 * time.Second

	// holdForCapacity bounds how long a report waits for the cluster's capacity to be sent first.
	holdForCapacity = 2 * time.Second
	capacityPoll    = 50 * time.Millisecond

	writeTimeout = 15 * time.Second
)

// delay is a report that is being held back.
type delay struct {
	since time.Time
	// scheduled is the count of replicas on nodes when capacityReported was marked.
	scheduled        int32
	capacityReported func() bool
}

// answer sends the hub the refusal if there is one, and otherwise the report on the order. It sends nothing that the hub has
// already.
func (m *mailboxSync) answer(ctx context.Context, received *incoming, stored *v1alpha1.Assignment, refusal *v1alpha1.AssignmentStatus) error {
	state, known := m.reportStateOf(received.Name), received.Status
	if latest := m.reported.Get(received.Name, &received.Assignment); latest.UID == received.UID {
		known = latest.Status
	}
	report := m.Runner.Report(received.Name)
	report.Usage = m.Meter.Of(received.Spec.Resource)
	if refusal != nil {
		if report.Sequence == 0 && stored != nil {
			// The share that goes on running has had no pass since the agent started.
			report = known
		}
		refusal.Sequence, refusal.Digest, refusal.Available, refusal.Usage = received.Spec.Sequence, received.digest, report.Available, report.Usage
		refusal.Targets = report.Targets
		report = *refusal
	}
	report.Trial = m.trials.Follow(&received.Assignment, func() { m.queue.Add(received.Name) })
	if report.Drift == nil {
		report.Drift = known.Drift
	}
	if len(report.Warnings) == 0 || equality.Semantic.DeepEqual(report.Warnings, state.warned) {
		// Only a new warning is worth a write, whether or not the hub has kept the earlier ones.
		report.Warnings = known.Warnings
	}
	if report.Sequence != received.Spec.Sequence || report.Digest != received.digest || equality.Semantic.DeepEqual(report, known) {
		state.delay = nil
		m.delayed.End(received.Name)
		return nil
	}
	wait := m.hold(received.Name, report, known, state)
	if meter.OnlyFigures(received.Spec.Resource, report, known) {
		// The first such report waits too: after a restart, one share's figures depend on the passes over other shares.
		wait = max(pace.Hold-time.Since(state.delay.since), figureSpacing-time.Since(state.reportedAt))
	}
	if wait > 0 {
		m.queue.AddAfter(received.Name, wait)
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	written, err := assignment.WriteStatus(ctx, m.hub.Client, client.ObjectKeyFromObject(received), report)
	if err != nil {
		return client.IgnoreNotFound(fmt.Errorf("report to the hub: %w", err))
	}
	m.reported.Put(received.Name, &v1alpha1.Assignment{ObjectMeta: written, Status: report})
	state.reportedAt, state.delay = time.Now(), nil
	if len(report.Warnings) > 0 {
		state.warned = report.Warnings
	}
	m.delayed.End(received.Name)
	return nil
}

// hold returns how much longer a report should wait.
func (m *mailboxSync) hold(name string, report, known v1alpha1.AssignmentStatus, state *reportState) time.Duration {
	if state.delay == nil {
		state.delay = &delay{since: time.Now(), scheduled: scheduled(known), capacityReported: func() bool { return true }}
	}
	if count := scheduled(report); count > state.delay.scheduled {
		state.delay.scheduled, state.delay.capacityReported = count, m.MarkCapacity()
	}
	waited := time.Since(state.delay.since)
	if report.Phase == v1alpha1.PhaseProgressing {
		// Ready often follows within the delay, and makes this write needless.
		remaining := m.delayed.Remaining(name, time.Now())
		if known.Sequence == report.Sequence && known.Phase != v1alpha1.PhaseProgressing {
			// The hub still shows a phase that is no longer true, so the delay must not grow with the number of other reports.
			remaining = pace.Hold - waited
		}
		if remaining > 0 {
			return remaining
		}
	}
	// The hub stops reserving room for replicas once it hears that they are on nodes. It must first know that their room is taken.
	if !state.delay.capacityReported() && waited < holdForCapacity {
		return capacityPoll
	}
	return 0
}

func scheduled(report v1alpha1.AssignmentStatus) (replicas int32) {
	for _, unit := range report.Units {
		replicas += unit.Scheduled
	}
	return replicas
}
