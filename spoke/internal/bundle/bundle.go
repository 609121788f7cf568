// Package bundle runs Bundles and ClusterBundles on a spoke.
package bundle

import (
	"context"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/spoke/internal/apply"
	"nave.dev/nave/spoke/internal/health"
	"nave.dev/nave/spoke/internal/local"
)

// Kind returns how to run Bundles and ClusterBundles.
func Kind() local.Kind {
	return local.Kind{
		Traits: apply.Traits{HandsOver: true}, OnlySyncs: true,
		Accept: local.Decodes[assignment.Bundle], Run: local.WithSpec(run), Adopts: adopts,
	}
}

func adopts(payload assignment.Content) bool {
	var spec assignment.Bundle
	return assignment.Decode(payload.Spec, &spec) == nil && spec.Adopt == v1alpha1.AdoptAlways
}

func run(ctx context.Context, work local.Work, spec assignment.Bundle) (v1alpha1.AssignmentStatus, error) {
	work.Rules = spec.BundleRules
	objects := declare(work)
	work.TakeOver(ctx, objects)
	work.FollowConfigs(ctx, objects)
	gate := work.Await(dependencies(work.Owner, spec.DependsOn))
	outcomes := work.EnsureAll(ctx, objects, gate)

	verdict := apply.Worst(outcomes)
	held := slices.ContainsFunc(objects, work.Held)
	if gate.Health == v1alpha1.HealthFailed || (held && !gate.Fine() && !verdict.Worse(gate)) {
		verdict = gate
	}
	pruning := work.Prune(ctx, func(stale assignment.Ref) bool {
		inUse := !verdict.Fine() && apply.IsConfig(stale) && work.Health.Pods.Uses(stale.Kind, stale.Namespace, stale.Name)
		return held || inUse || apply.MayBeReplacing(outcomes, stale)
	})

	if verdict.Fine() {
		verdict = work.AwaitRolls(ctx, objects)
	}

	report := work.ReportOn(health.Worst(verdict, pruning), outcomes)
	serving, hasWorkloads := apply.Serving(outcomes)
	report.Available = serving || (!hasWorkloads && verdict.Fine())
	report.Units, report.Detail = units(work.Order.Share, outcomes), detail(spec, outcomes)
	return work.WithTargets(ctx, report, outcomes)
}

// declare sets the share's numbers in the objects that take them.
func declare(work local.Work) []*apply.Object {
	// Declare may change an object's namespace, and the order names each as the payload does.
	all := assignment.CountsOf(work.Order)
	counts, refs := make([][]assignment.Count, len(work.Objects)), make([]assignment.Ref, len(work.Objects))
	for i, manifest := range work.Objects {
		counts[i], refs[i] = all.Of(manifest), assignment.RefOf(manifest)
	}
	objects := work.Declare(work.Objects)
	for i, object := range objects {
		object.SetCounts(counts[i]...)
	}
	for _, divided := range work.Order.Divided {
		if i := slices.Index(refs, assignment.Ref(divided.Object)); i >= 0 {
			scaler := divided.Autoscaler
			objects[i].Divided = &divided
			objects[i].Autoscaled = scaler != nil && scaler.Object.Group == autoscalingv2.GroupName && scaler.MinPath != "" &&
				slices.Contains(refs, assignment.Ref(scaler.Object))
		}
	}
	return objects
}

func dependencies(owner v1alpha1.ResourceID, references []v1alpha1.BundleReference) []v1alpha1.ResourceID {
	ids := make([]v1alpha1.ResourceID, len(references))
	for i, reference := range references {
		ids[i] = v1alpha1.ResourceID{Kind: reference.Kind, Name: reference.Name}
		if reference.Kind == assignment.KindBundle {
			ids[i].Namespace = owner.Namespace
		}
	}
	return ids
}

// units counts the replicas of the workloads that the hub has asked about.
func units(shares []v1alpha1.UnitShare, outcomes []apply.Outcome) []v1alpha1.UnitStatus {
	byName := map[string][]apply.Outcome{}
	for _, outcome := range outcomes {
		if outcome.Divided != nil {
			byName[outcome.Divided.Unit] = []apply.Outcome{outcome}
		} else if outcome.Ref.Group == "apps" {
			byName[outcome.Ref.UnitName()] = append(byName[outcome.Ref.UnitName()], outcome)
		}
	}
	var statuses []v1alpha1.UnitStatus
	for _, share := range shares {
		if assignment.IsBudget(share) {
			continue
		}
		var sum health.Replicas
		for _, outcome := range byName[share.Name] {
			sum.Wanted += outcome.Replicas.Wanted
			sum.Ready += outcome.Replicas.Ready
			sum.Scheduled += outcome.Replicas.Scheduled
			sum.Unschedulable += outcome.Replicas.Unschedulable
			sum.Declined += outcome.Replicas.Declined
			sum.OverQuota += outcome.Replicas.OverQuota
		}
		verdict := apply.Worst(byName[share.Name])
		verdict.Replicas = sum
		if sum.Wanted == 0 && !verdict.Fine() {
			verdict.Replicas.Wanted = share.Replicas
		}
		statuses = append(statuses, local.Unit(share.Name, verdict))
	}
	return statuses
}
