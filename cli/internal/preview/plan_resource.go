package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/objectdiff"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/rollout"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/podspec"
	"nave.dev/nave/pkg/source"
	"nave.dev/nave/pkg/text"
)

// planResource compares what a resource runs with the end of its forecast.
func (f *Fleet) planResource(ctx context.Context, object *unstructured.Unstructured, stored bool) (ResourcePlan, *forecast, error) {
	c, err := f.foresee(ctx, object, stored)
	if err != nil {
		return ResourcePlan{}, nil, fmt.Errorf("plan %s: %w", assignment.RefOf(object), err)
	}
	plan := ResourcePlan{ResourceID: c.id, Placement: c.decision.Summary, Problem: stalledBy(c.world.Resource), Clusters: []ClusterPlan{}}
	if draft := c.world.Draft; draft.Source != nil && draft.Source.Failure != nil {
		// Whatever else would stall it, the plan has not seen its content.
		plan.Problem = &kinds.Problem{Reason: gather.ReasonSourceFailed, Message: draft.Source.Failure.Message}
	}
	diffs := differ{forecast: c, groups: groups{byLines: map[string]int{}}, known: map[[2]string][]objectdiff.Change{}}
	for _, cluster := range f.clusters {
		before, after := c.actual[cluster.Name], c.world.Assignments[cluster.Name]
		if cluster.Leaving || !before.Runs() && !after.Runs() {
			continue
		}
		share, err := diffs.compare(ctx, cluster.Name, orderOf(before), orderOf(after))
		if err != nil {
			return ResourcePlan{}, nil, fmt.Errorf("plan %s for %s: %w", assignment.RefOf(object), cluster.Name, err)
		}
		share.Note = c.noteFor(share, after)
		plan.Clusters, plan.Changes = append(plan.Clusters, share), plan.Changes || share.Effect != Unchanged
	}
	plan.Diffs, plan.Stages = diffs.groups.diffs, c.stages(plan.Clusters)
	plan.Holds = c.holds
	if plan.Changes {
		plan.Warnings = slices.Concat(c.warnOfSplits(), c.warnOfData(plan.Clusters), c.warnOfAdopted(plan.Clusters), c.warnOfDelays())
	}
	return plan, c, nil
}

// orderOf returns the zero Order where nothing is to run.
func orderOf(stored *decide.Assignment) v1alpha1.Order {
	if !stored.Runs() {
		return v1alpha1.Order{}
	}
	return stored.Spec.Order
}

func (c *forecast) noteFor(share ClusterPlan, after *decide.Assignment) string {
	switch {
	case !c.ready(share.Name) && share.Effect != Unchanged:
		return "not Ready: this happens when it returns"
	case after.Runs():
		return after.Record.Share.Note
	}
	return ""
}

func (c *forecast) stages(shares []ClusterPlan) []Stage {
	if c.spec == nil || !c.underWay() {
		return nil
	}
	renewed := map[string]bool{}
	for _, share := range shares {
		before, after := orderOf(c.actual[share.Name]), orderOf(c.world.Assignments[share.Name])
		renewed[share.Name] = after.Payload != nil && (after.Revision != before.Revision || assignment.PayloadDigest(after.Payload) != assignment.PayloadDigest(before.Payload))
	}
	clusters := slices.DeleteFunc(slices.Clone(c.clusters), func(cluster *placement.Cluster) bool { return !renewed[cluster.Name] })
	// Stages that do not parse are the plan's Problem, and have no order.
	byStage, _ := decide.ClustersByStage(c.spec, clusters)
	var stages []Stage
	for i, members := range byStage {
		if len(members) == 0 {
			continue
		}
		stage := Stage{Name: rollout.StageNames(c.spec)[i], Clusters: members}
		if i < len(c.spec.Stages) {
			rules := c.spec.Stages[i]
			stage.MaxConcurrent, stage.RequireApproval = ptr.Deref(rules.MaxConcurrent, 0), rules.RequireApproval
			if rules.Soak != nil {
				stage.Soak = rules.Soak.Duration.String()
			}
			for _, check := range rules.Checks {
				stage.Checks = append(stage.Checks, check.Name)
			}
		}
		stages = append(stages, stage)
	}
	return stages
}

// warnOfSplits names the stateful workloads whose replicas would be divided among clusters.
func (c *forecast) warnOfSplits() (warnings []string) {
	if c.world.Draft.Revision == nil {
		return nil
	}
	for _, unit := range c.world.Draft.Revision.Demand.Units {
		if hosts := c.hostsOf(unit.Name); unit.Divisible && c.stateful(unit) && len(hosts) > 1 {
			warnings = append(warnings, fmt.Sprintf(
				"%s is stateful and is divided over %s: each gets a separate set with its own data; to keep it together, set placement.count to 1",
				unit.Name, text.List(hosts, 5)))
		}
	}
	return warnings
}

func (c *forecast) stateful(unit assignment.Unit) bool {
	if app, isApp := c.world.Resource.Object().(*v1alpha1.App); isApp {
		return slices.ContainsFunc(app.Spec.Components, func(component v1alpha1.Component) bool {
			return component.Name == unit.Name && (component.Type == v1alpha1.ComponentStatefulSet || podspec.HasPVCs(&component.Template.Spec))
		})
	}
	// The differ has opened what the clusters would get.
	for _, content := range c.opened {
		for _, object := range content.Objects {
			if unit.Divided != nil && assignment.RefOf(object) == assignment.Ref(unit.Divided.Object) {
				return object.GetKind() == "StatefulSet" || kinds.DataOf([]*unstructured.Unstructured{object}) != assignment.Data{}
			}
		}
	}
	return false
}

func (c *forecast) hostsOf(unit string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.decision.Shares)), func(cluster string) bool {
		return !slices.ContainsFunc(c.decision.Shares[cluster].Units, func(u assignment.UnitShare) bool { return u.Name == unit && u.Target > 0 })
	})
}

func (c *forecast) warnOfData(shares []ClusterPlan) (warnings []string) {
	var left []string
	for _, share := range shares {
		if share.Effect == Lost && c.actual[share.Name].Record.Data != (assignment.Data{}) {
			left = append(left, share.Name)
		}
	}
	if len(left) > 0 {
		warnings = append(warnings, "its data stays on "+text.List(left, 5)+" and does not follow, so a new volume starts empty")
	}
	if c.guessed {
		warnings = append(warnings, "the chart looks objects up or makes values up, which a plan cannot: a lookup that the hub has no answer for has found nothing, "+
			"and a value that is yet to be made is shown as "+source.Unknown)
	}
	if c.random {
		warnings = append(warnings, "the hub will generate Secret values, so the revision and the names that hash them will differ from those shown")
	}
	return warnings
}

// warnOfAdopted corrects the deletions that a plan shows, since only a spoke knows which objects it has adopted.
func (c *forecast) warnOfAdopted(shares []ClusterPlan) []string {
	spec := kinds.BundleSpec(c.world.Resource)
	if spec == nil || spec.Adopt != v1alpha1.AdoptAlways || !slices.ContainsFunc(shares, func(share ClusterPlan) bool { return share.Effect == Lost }) {
		return nil
	}
	return []string{"adopted objects are left in place, though they are shown as deleted; of those, a divided workload or a singleton's is scaled to zero"}
}

// warnOfDelays names what the forecast has assumed away.
func (c *forecast) warnOfDelays() (warnings []string) {
	if c.rollout != nil && c.rollout.Phase == v1alpha1.RolloutPaused {
		warnings = append(warnings, "its rollout is paused: no cluster gets a new revision, or changed inputs, before `nave rollout resume "+names.Arguments(c.id)+"`")
	}
	warnings = append(warnings, describeHolds(c.holds)...)
	var ailing []string
	for _, cluster := range slices.Sorted(maps.Keys(c.actual)) {
		phase := c.actual[cluster].Phase()
		if c.world.Assignments[cluster].Runs() && (phase == v1alpha1.PhaseDegraded || phase == v1alpha1.PhaseFailed) {
			ailing = append(ailing, cluster)
		}
	}
	if len(ailing) > 0 {
		warnings = append(warnings, "it is unhealthy on "+text.List(ailing, 5)+": moves and later stages wait until that is mended")
	}
	return warnings
}
