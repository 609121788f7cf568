package workers

import (
	"context"
	"slices"
	"strings"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/pods"
)

// slowStart is how long a worker may take to start before its pool stops counting as warm.
const slowStart = time.Minute

func loadPoolNotes(work local.Work, template string) (notes assignment.PoolNotes) {
	local.LoadNotes(work, &notes)
	if notes.Template != template {
		return assignment.PoolNotes{Template: template}
	}
	return notes
}

func reportPool(ctx context.Context, work local.Work, notes assignment.PoolNotes, d demand, p plan, obstacle health.Verdict, now time.Time) v1alpha1.AssignmentStatus {
	// A claimed worker with the new template shows that the template works, as an idle one does. A claimed worker with an old
	// template leaves less room for new ones.
	proven, spared := len(p.idle), 0
	for _, w := range p.claimed {
		if w.template() == d.template {
			proven++
		} else {
			spared++
		}
	}
	if proven >= min(d.minIdle, d.maxWorkers-spared) {
		notes.WarmMinIdle = &d.minIdle
	}
	local.SaveNotes(work, notes)

	verdict := health.Healthy()
	overdue := slices.ContainsFunc(p.starting, func(w *worker) bool { return now.Sub(w.CreationTimestamp.Time) >= slowStart })
	if notes.WarmMinIdle == nil || *notes.WarmMinIdle < d.minIdle || overdue {
		verdict = health.Progressing("%d of %d workers are idle", len(p.idle), d.minIdle)
	}
	verdict = health.Worst(obstacle, faultOf(p), verdict)
	verdict.Replicas = countWorkers(work, d, p, now)
	if verdict.Replicas.Unschedulable > 0 {
		pending := work.Health.Pending(ctx, work.Health.Pods.Under(assignment.Ref{Kind: assignment.KindWorkerPool, Namespace: work.Owner.Namespace, Name: work.Owner.Name}))
		verdict.Replicas.Declined = min(pending.Declined, verdict.Replicas.Unschedulable)
		work.RecheckIn(pending.RecheckIn)
	}

	status := local.Report(verdict)
	idle := len(p.idle) + len(p.outdated)
	status.Available = idle+len(p.claimed) > 0 || verdict.Fine()
	status.Units = []v1alpha1.UnitStatus{local.Unit(assignment.UnitWorkers, verdict)}
	status.Detail = local.Detail(assignment.PoolDetail{
		WorkerCounts: v1alpha1.WorkerCounts{Idle: int32(idle), Claimed: int32(len(p.claimed)), Waiting: int32(d.waiting)},
		MaxWorkers:   int32(d.maxWorkers),
	})
	return status
}

// faultOf returns the fault of a failed worker, and goes on returning it until the replacement is idle.
func faultOf(p plan) health.Verdict {
	for _, w := range slices.Concat(p.broken, p.starting) {
		fault := w.fault
		if slices.Contains(p.broken, w) {
			fault = failureOf(w)
		}
		if reason, message, failed := strings.Cut(w.Annotations[assignment.AnnotationLastFailure], ": "); fault == nil && failed {
			fault = &pods.Fault{Reason: reason, Message: message}
		}
		if fault != nil {
			return health.Degraded(fault.Reason, "%s", fault.Message).About("a worker")
		}
	}
	for _, r := range slices.Concat(p.create, p.deferred) {
		if reason, message, failed := strings.Cut(r.LastFailure, ": "); failed {
			return health.Degraded(reason, "%s", message).About("a worker")
		}
	}
	return health.Healthy()
}

// countWorkers counts the unclaimed workers against minIdle, which placement treats as the replicas.
func countWorkers(work local.Work, d demand, p plan, now time.Time) health.Replicas {
	counts := health.Replicas{Wanted: int32(d.minIdle), Ready: int32(min(len(p.idle), d.minIdle))}
	counts.Scheduled = counts.Ready
	for _, w := range p.starting {
		if slow := w.CreationTimestamp.Add(slowStart); slow.After(now) {
			work.RecheckAt(slow)
		} else if w.fault != nil && w.fault.Reason == pods.ReasonUnschedulable {
			counts.Unschedulable++
		}
		if w.scheduled {
			counts.Scheduled = min(counts.Scheduled+1, counts.Wanted)
		}
	}
	return counts
}
