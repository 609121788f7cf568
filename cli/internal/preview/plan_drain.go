package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/drain"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/decide/kinds"
)

// PlanDrain previews the drain of a cluster. With all, the drain removes its add-ons too.
func (f *Fleet) PlanDrain(ctx context.Context, cluster string, all bool) (Plan, error) {
	spoke := f.spokes[cluster].DeepCopy()
	if spoke == nil {
		return Plan{}, hubclient.NoSuchCluster(cluster)
	}
	if err := f.read(ctx, onCluster(cluster)); err != nil {
		return Plan{}, err
	}
	drain.Begin(&spoke.Spec, f.now, all)
	f.setSpokes(*spoke)
	f.drained = map[v1alpha1.ResourceID]bool{}
	plan := Plan{Drain: cluster, Resources: []ResourcePlan{}}
	var work, addOns []v1alpha1.ResourceID
	byName := func(a, b v1alpha1.ResourceID) int { return cmp.Compare(a.String(), b.String()) }
	for _, id := range slices.SortedFunc(maps.Keys(f.assignments), byName) {
		switch stored := f.assignments[id][cluster]; {
		case !stored.Runs():
			f.drained[id] = true
		case stored.Record.AddOn:
			addOns = append(addOns, id)
		default:
			work = append(work, id)
		}
	}
	if drain.TakesAll(&spoke.Spec) {
		work = append(work, addOns...)
	} else {
		plan.AddOns = addOns
	}
	for _, id := range work {
		plan.Changes = true
		stays, err := f.planLeaving(ctx, &plan, id)
		if err != nil {
			return Plan{}, err
		}
		f.drained[id] = stays == ""
		if stays != "" {
			plan.Stuck = append(plan.Stuck, Stuck{ResourceID: id, Reason: stays})
		}
	}
	return plan, nil
}

// planLeaving adds one resource to the plan of a drain, and says why its share would stay, if it would.
func (f *Fleet) planLeaving(ctx context.Context, plan *Plan, id v1alpha1.ResourceID) (stays string, err error) {
	if drain.Stays(id) {
		_, fate := drain.AssessStay(f.assignments[id][plan.Drain])
		plan.Resources = append(plan.Resources, ResourcePlan{ResourceID: id, Clusters: []ClusterPlan{}, Warnings: []string{fate}})
		return "", nil
	}
	if !slices.Contains(kinds.WithRevisions, id.Kind) {
		return "", fmt.Errorf("%s is of a kind that this version of nave does not know", id)
	}
	object := hubclient.Empty(id)
	switch err := f.hub.Get(ctx, client.ObjectKeyFromObject(object), object); {
	case apierrors.IsNotFound(err):
		return drain.Orphaned(id, plan.Drain), nil
	case err != nil:
		return "", fmt.Errorf("read %s: %w", id, err)
	case object.GetDeletionTimestamp() != nil && object.GetAnnotations()[v1alpha1.AnnotationProtect] == "true":
		return drain.Protected, nil
	case object.GetDeletionTimestamp() != nil:
		return "", nil
	}
	outlook, err := f.Outlook(ctx, object, plan.Drain)
	if err != nil {
		return "", err
	}
	resource, end, err := f.planResource(ctx, object, true)
	if err != nil {
		return "", err
	}
	if share := end.world.Assignments[plan.Drain]; !outlook.At.IsZero() {
		resource.Warnings = append(resource.Warnings, fmt.Sprintf("it would leave %s only after %s", plan.Drain, outlook.At.Sub(f.now).Round(time.Second)))
	} else if share.Runs() {
		stays = cmp.Or(noteOn(share.Record.Share, (*kinds.Problem)(end.decision.Problem)), "it has no valid content to place elsewhere")
	}
	plan.Resources = append(plan.Resources, resource)
	return stays, nil
}
