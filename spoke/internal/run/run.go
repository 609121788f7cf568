// Package run drives WorkflowRuns on a spoke. An attempt is in the ledger before its pod exists, and its outcome before
// anything that depends on it starts, so no crash repeats or loses a step.
package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
	"nave.dev/nave/spoke/internal/tenant"
	"nave.dev/nave/spoke/internal/workers"
)

// Reconciler implements local.Reconciler and local.Withdrawer.
type Reconciler struct {
	Tenants tenant.Tenants
	Desk    *workers.Desk
	Tasks   *Tasks
}

// pass is one pass over one run.
type pass struct {
	Reconciler
	*graph
	work local.Work
	// obstacle is why the run's objects are not all in place, if they are not.
	obstacle health.Verdict
	// scheduled says that the run needs no room reserved for it any more.
	scheduled bool
	// unbound holds the pods that have no node, as of the last look at the attempts.
	unbound []*corev1.Pod
	// unheard says that a worker has yet to tell what has happened while the agent was away.
	unheard bool
}

// Accept implements local.Reconciler.
func (Reconciler) Accept(payload assignment.Content) error {
	return assignment.Decode(payload.Spec, &assignment.Run{})
}

// Run implements local.Reconciler.
func (r Reconciler) Run(ctx context.Context, work local.Work) (v1alpha1.AssignmentStatus, error) {
	var spec assignment.Run
	if err := assignment.Decode(work.Spec, &spec); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	var stored progress
	local.Recollect(work.Session, &stored)
	p := &pass{Reconciler: r, graph: newGraph(&spec, stored, work.Health.Clock.Now()), work: work, obstacle: health.Healthy()}
	if err := r.Desk.Open(ctx); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	if err := p.recall(ctx); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	if p.Recall == recallDone {
		return local.Report(health.Failed(assignment.ReasonRecalled, "this cluster could start no step, and has given the run back")), nil
	}
	if !p.phase().Ended() {
		p.provide(ctx, work.Objects)
		if err := p.drive(ctx); err != nil {
			return v1alpha1.AssignmentStatus{}, err
		}
	}
	p.dismissWorkers(ctx)
	p.stopSidecars(ctx)
	work.RecheckAt(p.recheckAt)
	status, err := p.report()
	p.reportWait(ctx, &status.Units[0])
	return status, err
}

// provide makes the configuration and the workspace. A claim need not be bound before a pod asks for it.
func (p *pass) provide(ctx context.Context, objects []*unstructured.Unstructured) {
	outcomes := p.work.EnsureAll(ctx, p.work.Declare(objects), health.Healthy())
	p.obstacle = apply.Worst(slices.DeleteFunc(outcomes, func(o apply.Outcome) bool { return o.Applied }))
}

// drive takes the run as far as it goes without waiting. Each round stores what it has decided before it acts.
func (p *pass) drive(ctx context.Context) error {
	// What has happened while the agent was away counts before any deadline that has passed meanwhile.
	if _, err := p.tend(ctx, false); err != nil || p.unheard {
		return errors.Join(err, p.store(ctx))
	}
	for {
		p.advance()
		if err := p.store(ctx); err != nil {
			return err
		}
		concluded, err := p.tend(ctx, true)
		if err != nil || !concluded {
			return errors.Join(err, p.store(ctx))
		}
	}
}

func (p *pass) store(ctx context.Context) error {
	local.Note(p.work.Session, p.progress)
	return p.work.Flush(ctx)
}

// tend looks at each attempt that is under way, and with act does what it needs. It reports whether one has ended.
func (p *pass) tend(ctx context.Context, act bool) (concluded bool, err error) {
	p.unbound = nil
	for _, s := range p.Steps {
		if s.Attempt == nil {
			p.scheduled = p.scheduled || s.Attempts > s.Recalls
			continue
		}
		pod, err := p.find(ctx, s)
		if pod != nil && pod.Spec.NodeName == "" {
			p.unbound = append(p.unbound, pod)
		}
		if err == nil {
			if o := p.attend(ctx, s, pod, act); o != nil {
				concluded, err = true, p.finish(ctx, s, pod, o)
			}
		}
		if err != nil {
			return false, fmt.Errorf("step %s: %w", s.Name, err)
		}
	}
	return concluded, nil
}

// finish enters the outcome of an attempt, whose pod may be nil.
func (p *pass) finish(ctx context.Context, s *step, pod *corev1.Pod, o *outcome) (err error) {
	var secrets []string
	if pod != nil && (len(o.Outputs) > 0 || o.Phase != v1alpha1.StepSucceeded) {
		if secrets, err = p.secretsIn(ctx, pod); err != nil {
			return err
		}
	}
	p.Desk.Leave(p.work.Owner, p.podName(s))
	p.Tasks.forget(s.Attempt.PodUID)
	if fatal := p.conclude(s, withoutSecrets(o, secrets)); fatal && pod != nil {
		s.Log = p.logTail(ctx, pod, secrets)
	}
	return nil
}
