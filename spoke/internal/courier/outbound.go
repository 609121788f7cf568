package courier

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/pace"
	"nave.dev/nave/spoke/internal/meter"
)

const (
	// figureSpacing is the least time between a report and one that has only new figures: usage, or a Monitor's counts.
	// However busy a share's pods are, they cost the hub one write in this time.
	figureSpacing = 5 * time.Second

	// holdForCapacity bounds how long a report waits for the cluster's capacity to go first.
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

// answer writes the refusal, or else the report on the order, unless the hub has it already.
func (t *trip) answer(ctx context.Context, received *letter, held *v1alpha1.Assignment, refusal *v1alpha1.AssignmentStatus, n *note) error {
	known := received.Status
	if n.reported != nil && n.reported.UID == received.UID && kube.Newer(n.reported, received) {
		known = n.reported.Status
	} else {
		n.reported = nil
	}
	report := t.Runner.Report(received.Name)
	report.Usage = t.Meter.Of(received.Spec.Resource)
	if refusal != nil {
		if report.Sequence == 0 && held != nil {
			// What the spoke keeps running has had no pass since the agent started.
			report = known
		}
		refusal.Sequence, refusal.Digest, refusal.Available, refusal.Usage = received.Spec.Sequence, received.digest, report.Available, report.Usage
		report = *refusal
	}
	if report.Drift == nil {
		report.Drift = known.Drift
	}
	if len(report.Warnings) == 0 || equality.Semantic.DeepEqual(report.Warnings, n.warned) {
		// Only a new warning is worth a write, whether or not the hub has kept the earlier ones.
		report.Warnings = known.Warnings
	}
	if report.Sequence != received.Spec.Sequence || report.Digest != received.digest || equality.Semantic.DeepEqual(report, known) {
		n.delay = nil
		t.progress.Release(received.Name)
		return nil
	}
	wait := t.hold(received.Name, report, known, n)
	if meter.OnlyFigures(received.Spec.Resource, report, known) {
		// The first of them waits too: after a restart, one share's figures depend on passes over others.
		wait = max(pace.Hold-t.Clock.Since(n.delay.since), figureSpacing-t.Clock.Since(n.reportedAt))
	}
	if wait > 0 {
		t.queue.AddAfter(received.Name, wait)
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	written, err := assignment.WriteStatus(ctx, t.hub.Client, client.ObjectKeyFromObject(received), report)
	if err != nil {
		return client.IgnoreNotFound(fmt.Errorf("report to the hub: %w", err))
	}
	n.reported, n.reportedAt, n.delay = &v1alpha1.Assignment{ObjectMeta: written, Status: report}, t.Clock.Now(), nil
	if len(report.Warnings) > 0 {
		n.warned = report.Warnings
	}
	t.progress.Release(received.Name)
	return nil
}

// hold returns how much longer a report should wait.
func (t *trip) hold(name string, report, known v1alpha1.AssignmentStatus, n *note) time.Duration {
	if n.delay == nil {
		n.delay = &delay{since: t.Clock.Now(), scheduled: scheduled(known), capacityReported: func() bool { return true }}
	}
	if count := scheduled(report); count > n.delay.scheduled {
		n.delay.scheduled, n.delay.capacityReported = count, t.MarkCapacity()
	}
	waited := t.Clock.Since(n.delay.since)
	if report.Phase == v1alpha1.PhaseProgressing {
		// A share that is ready sooner costs the hub one write.
		remaining := t.progress.Remaining(name, t.Clock.Now())
		if known.Sequence == report.Sequence && known.Phase != v1alpha1.PhaseProgressing {
			// The hub has a verdict that is no longer true, which no crowd may keep standing.
			remaining = pace.Hold - waited
		}
		if remaining > 0 {
			return remaining
		}
	}
	// The hub drops its reservation for replicas that it hears are on nodes, so it must know their room is taken.
	if !n.delay.capacityReported() && waited < holdForCapacity {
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
