// Package run drives WorkflowRuns on a spoke. An attempt is in the ledger before its pod exists, and its outcome is there before
// any dependent step starts. So no crash repeats or loses a step.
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

// Reconciler runs WorkflowRuns.
type Reconciler struct {
	Tenants tenant.Tenants
	Workers *workers.Registry
	Scripts *Scripts
}

// driver makes one pass over one run.
type driver struct {
	Reconciler
	*graph
	work local.Work
	// obstacle is why the run's objects are not all in place, if they are not.
	obstacle health.Verdict
	// scheduled says that the run needs no room reserved for it any more.
	scheduled bool
	// unbound holds the pods that have no node, as of the last look at the attempts.
	unbound []*corev1.Pod
	// unheard says that a worker has not yet answered whether its step ended while the agent was down.
	unheard bool
}

// Kind returns how to run WorkflowRuns.
func (r Reconciler) Kind() local.Kind {
	return local.Kind{RunsOnce: true, Accept: local.Decodes[assignment.Run], Run: local.WithSpec(r.run), Withdraw: r.withdraw}
}

func (r Reconciler) run(ctx context.Context, work local.Work, spec assignment.Run) (v1alpha1.AssignmentStatus, error) {
	var stored assignment.RunNotes
	local.LoadNotes(work, &stored)
	d := &driver{Reconciler: r, graph: newGraph(&spec, stored, work.Health.Clock.Now()), work: work, obstacle: health.Healthy()}
	if err := r.Workers.Open(ctx); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	if err := d.recall(ctx); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	if d.Recall == assignment.RecallDone {
		return local.Report(health.Failed(assignment.ReasonRecalled, "this cluster could start no step, and has given the run back")), nil
	}
	if !d.phase().Ended() {
		d.provide(ctx, work.Objects)
		if err := d.drive(ctx); err != nil {
			return v1alpha1.AssignmentStatus{}, err
		}
	}
	d.dismissWorkers(ctx)
	d.stopSidecars(ctx)
	work.RecheckAt(d.recheckAt)
	status := d.report()
	d.reportWait(ctx, &status.Units[0])
	return status, nil
}

// provide applies the configuration and the workspace. It does not wait for the workspace's PersistentVolumeClaim, which may be
// bound only when a pod asks for it.
func (d *driver) provide(ctx context.Context, objects []*unstructured.Unstructured) {
	outcomes := d.work.EnsureAll(ctx, d.work.Declare(objects), health.Healthy())
	d.obstacle = apply.Worst(slices.DeleteFunc(outcomes, func(o apply.Outcome) bool { return o.Applied }))
}

// drive takes the run as far as it goes without waiting. Each round stores what it has decided before it acts.
func (d *driver) drive(ctx context.Context) error {
	// A step that ended while the agent was down counts as ended, even if its deadline has passed since.
	if _, err := d.checkAttempts(ctx, false); err != nil || d.unheard {
		return errors.Join(err, d.store(ctx))
	}
	for {
		d.advance()
		if err := d.store(ctx); err != nil {
			return err
		}
		concluded, err := d.checkAttempts(ctx, true)
		if err != nil || !concluded {
			return errors.Join(err, d.store(ctx))
		}
	}
}

func (d *driver) store(ctx context.Context) error {
	local.SaveNotes(d.work, d.RunNotes)
	return d.work.Flush(ctx)
}

// checkAttempts looks at each attempt that is under way. With act, it also creates, claims and stops pods. It reports whether an
// attempt has ended.
func (d *driver) checkAttempts(ctx context.Context, act bool) (concluded bool, err error) {
	d.unbound = nil
	for _, s := range d.steps {
		if s.Attempt == nil {
			d.scheduled = d.scheduled || s.Attempts > s.Recalls
			continue
		}
		pod, err := d.find(ctx, s)
		if pod != nil && pod.Spec.NodeName == "" {
			d.unbound = append(d.unbound, pod)
		}
		if err == nil {
			if o := d.checkAttempt(ctx, s, pod, act); o != nil {
				concluded, err = true, d.finish(ctx, s, pod, o)
			}
		}
		if err != nil {
			return false, fmt.Errorf("step %s: %w", s.Name, err)
		}
	}
	return concluded, nil
}

// finish enters the outcome of an attempt, whose pod may be nil.
func (d *driver) finish(ctx context.Context, s *step, pod *corev1.Pod, o *assignment.StepOutcome) (err error) {
	var secrets []string
	if pod != nil && (len(o.Outputs) > 0 || o.Phase != v1alpha1.StepSucceeded) {
		if secrets, err = d.secretsIn(ctx, pod); err != nil {
			return err
		}
	}
	d.Workers.Leave(d.work.Owner, d.podName(s))
	d.Scripts.forget(s.Attempt.PodUID)
	if fatal := d.conclude(s, withoutSecrets(o, secrets)); fatal && pod != nil {
		s.Log = d.logTail(ctx, pod, secrets)
	}
	return nil
}
