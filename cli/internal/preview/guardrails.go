package preview

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/hubclient"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/gather"
	"nave.dev/nave/pkg/hold"
	"nave.dev/nave/pkg/kube"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/quota"
	"nave.dev/nave/pkg/text"
)

// listGuardrails lists the FleetQuotas or the Approvals of a namespace, with those of the plan's own files. An older hub has
// neither, and a caller who may not read them does without.
func listGuardrails[T any](ctx context.Context, hub client.Reader, kind, namespace string) (all []T, _ error) {
	list := kube.UntypedList(v1alpha1.GroupVersion.WithKind(kind))
	if err := hub.List(ctx, list, client.InNamespace(namespace)); meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("list the %ss of %s: %w", kind, namespace, err)
	}
	for i := range list.Items {
		typed, err := hubclient.Decode[T](&list.Items[i])
		if err != nil {
			return nil, err
		}
		all = append(all, *typed)
	}
	return all, nil
}

// guardrails are a namespace's.
type guardrails struct {
	approvals []v1alpha1.Approval
	quotas    []v1alpha1.FleetQuota
}

// loadGuardrails gives a world its namespace's Approvals and FleetQuotas, which it reads once for all resources.
func (f *Fleet) loadGuardrails(ctx context.Context, world *decide.World) (err error) {
	if f.guardrails == nil {
		f.guardrails, f.footprints = map[string]guardrails{}, gather.NewFootprints()
		f.foreseen = map[v1alpha1.ResourceID]map[string]*decide.Assignment{}
	}
	id := world.Resource.ID()
	known, read := f.guardrails[id.Namespace]
	if !read {
		known.approvals, err = listGuardrails[v1alpha1.Approval](ctx, f.hub, "Approval", cmp.Or(id.Namespace, names.SystemNamespace))
		if err == nil && id.Namespace != "" {
			known.quotas, err = listGuardrails[v1alpha1.FleetQuota](ctx, f.hub, "FleetQuota", id.Namespace)
		}
		f.guardrails[id.Namespace] = known
	}
	world.Approvals, world.Quota.Limits = known.approvals, known.quotas
	return err
}

// loadQuota supplies what a decision has found missing of the quota. A resource that the plan has been through counts as it would end up.
func (c *forecast) loadQuota(ctx context.Context, missing decide.Missing) error {
	situation := &c.world.Situation
	if err := c.footprints.Supply(ctx, c.hub, situation, missing.Footprints); err != nil || !missing.Others {
		return err
	}
	if err := c.read(ctx, ofTenant(c.id.Namespace)); err != nil {
		return err
	}
	all := maps.Clone(c.assignments)
	maps.Copy(all, c.foreseen)
	var others quota.Amounts
	for id, assignments := range all {
		if id.Namespace != c.id.Namespace || id == c.id {
			continue
		}
		charge, err := c.footprints.Charge(ctx, c.hub, situation, assignments)
		if err != nil {
			return err
		}
		others = others.Plus(charge)
	}
	situation.Quota.Others = &others
	return nil
}

// liftHolds notes what the last decision has had to hold back, and lets the steps that follow reach those clusters. A freeze, a
// window and an approval delay the end, and do not change it. A cluster that has both a hold and requireApproval is opened to one
// after the other, so that the plan names both. liftHolds reports whether there was anything to lift.
func (c *forecast) liftHolds() (lifted bool) {
	c.world.Clusters = slices.Clone(c.world.Clusters)
	for _, held := range c.world.Resource.Status().Holds {
		if held.Reason == v1alpha1.HoldQuotaExceeded {
			continue
		}
		c.holds, lifted = append(c.holds, held), true
		for i, cluster := range c.world.Clusters {
			if !slices.Contains(held.Clusters, cluster.Name) {
				continue
			}
			open := *cluster
			if held.Reason == v1alpha1.HoldAwaitingApproval {
				open.RequireApproval = false
			} else {
				open.Holds = hold.Rules{}
			}
			c.world.Clusters[i] = &open
		}
	}
	return lifted
}

func describeHolds(holds []v1alpha1.Hold) (lines []string) {
	for _, held := range holds {
		lines = append(lines, fmt.Sprintf("this waits for %s: the cluster %s", text.List(held.Clusters, 5), held.Message))
	}
	return lines
}
