package preview

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/cli/internal/overview"
	"nave.dev/nave/cli/internal/page"
	"nave.dev/nave/pkg/decide"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
)

// Explanation says why a resource is where it is.
type Explanation struct {
	v1alpha1.ResourceID `json:",inline"`

	Placement string         `json:"placement,omitempty"`
	Problem   *kinds.Problem `json:"problem,omitempty"`
	// Clusters has every cluster that the caller may know of, the chosen first.
	Clusters []Verdict `json:"clusters,omitempty"`

	// FormerClusters are those of the resource's status.
	FormerClusters []v1alpha1.FormerCluster `json:"formerClusters,omitempty"`

	// Limited says why there are no verdicts, but only Shares, which are those of the resource's status.
	Limited string                   `json:"limited,omitempty"`
	Shares  []v1alpha1.ClusterStatus `json:"shares,omitempty"`
	summary v1alpha1.Summary
}

// Verdict is the decision on one cluster.
type Verdict struct {
	Name    string `json:"name"`
	Chosen  bool   `json:"chosen"`
	Leaving bool   `json:"leaving,omitempty"`
	Reason  string `json:"reason"`
}

// Explain gives the reason for every cluster.
func (f *Fleet) Explain(ctx context.Context, object *unstructured.Unstructured) (Explanation, error) {
	world, err := f.worldOf(ctx, object, true)
	if err != nil {
		return Explanation{}, err
	}
	request, placed := decide.PlacementRequest(world)
	switch {
	case object.GetDeletionTimestamp() != nil:
		return FromStatus(world.Resource, "it is being deleted, so it is not placed any more"), nil
	case !placed:
		explanation := FromStatus(world.Resource, "it has no valid content, so it is not placed")
		explanation.Problem = world.Draft.Problem
		return explanation, nil
	}
	decision, verdicts := placement.Explain(f.forPlacement(), request)
	explanation := Explanation{
		ResourceID: world.Resource.ID(), Placement: decision.Summary, Problem: (*kinds.Problem)(decision.Problem),
		FormerClusters: world.Resource.Status().FormerClusters,
	}
	if stalled := stalledBy(world.Resource); stalled != nil && (stalled.Reason == string(v1alpha1.HoldQuotaExceeded) ||
		(explanation.Problem == nil && stalled.Reason == decide.ReasonHealthUnknown)) {
		explanation.Problem = stalled
	}
	for _, chosen := range []bool{true, false} {
		for _, v := range verdicts {
			if v.Chosen == chosen {
				reason := withHold(v, world)
				explanation.Clusters = append(explanation.Clusters, Verdict{v.Cluster, v.Chosen, decision.Shares[v.Cluster].Leaving, reason})
			}
		}
	}
	return explanation, nil
}

// withHold returns a verdict's reason, with the revision that is kept from a chosen cluster.
func withHold(v placement.Verdict, world decide.World) string {
	for _, held := range world.Resource.Status().Holds {
		if !v.Chosen || !slices.Contains(held.Clusters, v.Cluster) {
			continue
		}
		if share, cut := strings.CutPrefix(v.Reason, "runs "); cut && !world.Assignments[v.Cluster].Runs() {
			v.Reason = "has nothing yet, and is to run " + share
		}
		return v.Reason + "; revision " + held.Revision + " waits, since the cluster " + held.Message
	}
	return v.Reason
}

// FromStatus explains as much as a resource's own status does, and says why that is all.
func FromStatus(r kinds.Resource, why string) Explanation {
	status := r.Status()
	return Explanation{
		ResourceID: r.ID(), Placement: status.Placement, Problem: stalledBy(r), Limited: why, Shares: status.Clusters, summary: status.Summary,
		FormerClusters: status.FormerClusters,
	}
}

// Page lays the explanation out.
func (e Explanation) Page() *page.Page {
	p := &page.Page{}
	p.Line(page.Strong.Of(overview.Reference(e.ResourceID)), page.Plain.Of(strings.TrimSuffix(" is "+e.Placement, " is ")))
	if e.Problem != nil {
		label := page.Bad.F("Stalled (%s)", e.Problem.Reason)
		if decide.EndsByItself(e.Problem.Reason) {
			label = page.Warning.F("Held (%s)", e.Problem.Reason)
		}
		p.Line(label, page.Plain.Of(": "+e.Problem.Message))
	}
	page.Table(p, e.Clusters, []string{"CLUSTER", "CHOSEN", "REASON"}, func(v Verdict) page.Row {
		chosen := page.Faint.Of("no")
		if v.Chosen {
			chosen = page.Good.Of("yes")
		} else if v.Leaving {
			chosen = page.Warning.Of("leaving")
		}
		return page.Row{page.Strong.Of(v.Name), chosen, page.Plain.Of(v.Reason)}
	})
	if e.Limited != "" {
		overview.WriteShares(p, e.Shares, e.summary)
	}
	overview.WriteFormerClusters(p, e.FormerClusters)
	if e.Limited != "" {
		p.Gap()
		p.Line(page.Plain.F("This is only what its status says: %s.", e.Limited))
	}
	return p
}

func stalledBy(r kinds.Resource) *kinds.Problem {
	stalled := meta.FindStatusCondition(r.Status().Conditions, v1alpha1.ConditionStalled)
	if stalled == nil || stalled.Status != metav1.ConditionTrue {
		return nil
	}
	return &kinds.Problem{Reason: stalled.Reason, Message: stalled.Message}
}
