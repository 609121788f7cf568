// Package app runs Apps on a spoke. The hub has rendered their objects. This package sets their replicas, and applies each
// component after those that it depends on.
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

// pollInterval is how often to look whether the last pod that uses an old ConfigMap or Secret has gone. No watch covers that.
const pollInterval = 3 * time.Second

// Kind returns how to run Apps.
func Kind() local.Kind {
	return local.Kind{
		Traits: apply.Traits{Generated: true, HandsOver: true}, OnlySyncs: true,
		Accept: local.Decodes[assignment.App], Run: local.WithSpec(run), Describe: describe,
	}
}

func run(ctx context.Context, work local.Work, spec assignment.App) (v1alpha1.AssignmentStatus, error) {
	remaining := map[assignment.Ref]*unstructured.Unstructured{}
	for _, object := range work.Objects {
		remaining[assignment.RefOf(object)] = object
	}
	components, budgets := make([]*component, len(spec.Components)), assignment.CountsOf(work.Order)
	for i, plan := range spec.Components {
		components[i] = declare(work, plan, budgets, remaining)
	}
	shared := slices.DeleteFunc(slices.Clone(work.Objects), func(object *unstructured.Unstructured) bool { return remaining[assignment.RefOf(object)] == nil })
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
	return work.WithTargets(ctx, report(work, health.Worst(verdict, apply.Worst(sharedOutcomes), pruning), components, outcomes), outcomes)
}

// gateOf returns the verdict on the components that one depends on, directly or not. They come earlier in the list, so they have
// been run already.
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

// stillNeeded reports whether an object that the payload has dropped must stay, because its replacement is not in place yet.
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

func report(work local.Work, verdict health.Verdict, components []*component, outcomes []apply.Outcome) v1alpha1.AssignmentStatus {
	status := work.ReportOn(verdict, outcomes)
	serving, _ := apply.Serving(outcomes)
	onlyJobs := !slices.ContainsFunc(outcomes, func(o apply.Outcome) bool { return o.Ref.Group == "apps" })
	status.Available = serving || (onlyJobs && verdict.Fine())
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
	status.Detail = local.Detail(detail)
	return status
}
