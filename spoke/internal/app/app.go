// Package app runs Apps on a spoke. The hub has rendered their objects; here they get their replicas and their order.
package app

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

// pollInterval is how often to look for what no watch tells of: the last pod that uses an old config.
const pollInterval = 3 * time.Second

// Reconciler implements local.Reconciler.
type Reconciler struct{}

// Accept implements local.Reconciler.
func (Reconciler) Accept(payload assignment.Content) error {
	return assignment.Decode(payload.Spec, &assignment.App{})
}

// Run implements local.Reconciler.
func (Reconciler) Run(ctx context.Context, work local.Work) (v1alpha1.AssignmentStatus, error) {
	var spec assignment.App
	if err := assignment.Decode(work.Spec, &spec); err != nil {
		return v1alpha1.AssignmentStatus{}, err
	}
	unclaimed := map[assignment.Ref]*unstructured.Unstructured{}
	for _, object := range work.Objects {
		unclaimed[assignment.RefOf(object)] = object
	}
	components := make([]*component, len(spec.Components))
	for i, plan := range spec.Components {
		components[i] = declare(work, plan, unclaimed)
	}
	shared := slices.DeleteFunc(slices.Clone(work.Objects), func(object *unstructured.Unstructured) bool { return unclaimed[assignment.RefOf(object)] == nil })
	sharedOutcomes := work.EnsureAll(ctx, work.Declare(shared), health.Healthy())

	verdict, outcomes := health.Healthy(), slices.Clone(sharedOutcomes)
	for _, c := range components {
		c.run(ctx, work, gateOf(c, components))
		outcomes = append(outcomes, c.outcomes...)
		if c.verdict.Worse(verdict) {
			verdict = c.verdict.About(c.Name)
		}
	}
	pruning := work.Prune(ctx, func(stale assignment.Ref) bool { return stillNeeded(work, stale, components, sharedOutcomes) })
	status, err := report(health.Worst(verdict, apply.Worst(sharedOutcomes), pruning), components, outcomes)
	status.Retained = work.Retained()
	return status, err
}

// gateOf judges what a component depends on, directly or not. Those have had their turn, since they come first.
func gateOf(dependent *component, components []*component) health.Verdict {
	for _, c := range components {
		switch {
		case !slices.Contains(dependent.DependsOn, c.Name):
		case c.verdict.Blocks():
			return c.verdict.Awaited(c.Name)
		case !c.gate.Fine():
			return c.gate
		}
	}
	return health.Healthy()
}

// stillNeeded holds an object that the payload has dropped for as long as what replaces it is not in place.
func stillNeeded(work local.Work, stale assignment.Ref, components []*component, shared []apply.Outcome) bool {
	if apply.IsConfig(stale) {
		// A workload in mid-update may have no old pod at this moment, and still need to make one.
		if slices.ContainsFunc(components, func(c *component) bool { return !c.verdict.Fine() }) {
			return true
		}
		if work.Health.Pods.Uses(stale.Kind, stale.Namespace, stale.Name) {
			work.RecheckIn(pollInterval)
			return true
		}
	}
	for _, c := range components {
		if c.workload != nil && c.workload.Ref.Name == stale.Name {
			// The component has changed its type, or dropped an attachment.
			return !c.applied() || (stale.Group == "apps" && !c.verdict.Fine())
		}
	}
	return apply.MayBeReplacing(shared, stale)
}

func report(verdict health.Verdict, components []*component, outcomes []apply.Outcome) (v1alpha1.AssignmentStatus, error) {
	status := local.ReportWithNotes(verdict, apply.Notes(outcomes))
	serving, _ := apply.Serving(outcomes)
	onlyJobs := !slices.ContainsFunc(outcomes, func(o apply.Outcome) bool { return o.Ref.Group == "apps" })
	status.Available = serving || (onlyJobs && verdict.Fine())
	status.Unverified = apply.Unverified(outcomes)
	var detail assignment.AppDetail
	for _, c := range components {
		status.Units = append(status.Units, local.Unit(c.Name, c.verdict))
		detail.Components = append(detail.Components, assignment.ComponentDetail{
			Name:     c.Name,
			Content:  c.Content,
			Share:    c.share,
			Message:  c.message(),
			Endpoint: c.endpoint(),
		})
	}
	var err error
	status.Detail, err = local.Detail(&detail, nil)
	return status, err
}
