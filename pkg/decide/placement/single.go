package placement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
)

// Candidate is a cluster that could take work which goes to one cluster and never moves.
type Candidate struct {
	Cluster string
	// Barred says why it does not, or is empty.
	Barred string
	// Preference is the sum of the weights that prefer it.
	Preference int64
	// Outlook is that of one more of the work's pod.
	Outlook Outlook
}

// Outlook says how soon a cluster would have a node for a pod. The better is the lesser.
type Outlook int

// The outlooks.
const (
	// NodeFree means that a node has room.
	NodeFree Outlook = iota
	// NodeToCome means that the cluster can add a node, and has some of the right kind.
	NodeToCome
	// NodeUnseen means that the cluster can add nodes, and has none of the right kind.
	NodeUnseen
	// NodeBusy means that the nodes of the right kind are full.
	NodeBusy
	// NoNode means that the cluster has no such node, and adds none.
	NoNode
)

// Outlook says how soon the cluster would have a node for one more of a pod, with no regard to reservations.
func (c *Cluster) Outlook(pod assignment.Pod) Outlook {
	parsed := parsePod(pod)
	switch suits := c.nodes.Suit(parsed); {
	case c.nodes.Fit(parsed) > 0:
		return NodeFree
	case c.autoscaler.grows() && suits:
		return NodeToCome
	case c.autoscaler.grows():
		return NodeUnseen
	case suits:
		return NodeBusy
	}
	return NoNode
}

// Candidates judges each of the clusters, in order of name, for the pod that would run there. Naming a cluster gets past its
// cordon, as naming a node does: a cluster under repair is where a shell is needed most.
func Candidates(
	clusters []*Cluster, spec v1alpha1.SinglePlacement, podOn func(cluster string) assignment.Pod, namespaceLabels map[string]string, now time.Time,
) ([]Candidate, error) {
	clusters = slices.Clone(clusters)
	for i, cluster := range clusters {
		if slices.Contains(spec.Clusters, cluster.Name) {
			open := *cluster
			open.cordoned, clusters[i] = false, &open
		}
	}
	decision, verdicts := Explain(Fleet{Clusters: clusters}, Request{
		Placement:       v1alpha1.ReplicaPlacement{Placement: v1alpha1.Placement{Match: spec.Match, Tolerations: spec.Tolerations}},
		NamespaceLabels: namespaceLabels,
		Now:             now,
	})
	if problem := decision.Problem; problem != nil && problem.Reason == ReasonInvalidPlacement {
		return nil, errors.New(problem.Message)
	}
	preferences := map[string]int64{}
	for i, prefer := range spec.Prefer {
		matcher, err := NewMatcher(prefer.Match)
		if err != nil {
			return nil, fmt.Errorf("placement.prefer[%d].%w", i, err)
		}
		for _, cluster := range clusters {
			if matcher.Matches(cluster) {
				preferences[cluster.Name] += int64(prefer.Weight)
			}
		}
	}
	candidates := make([]Candidate, len(verdicts))
	slices.SortFunc(clusters, func(a, b *Cluster) int { return cmp.Compare(a.Name, b.Name) })
	for i, verdict := range verdicts {
		candidates[i] = Candidate{Cluster: verdict.Cluster, Preference: preferences[verdict.Cluster], Outlook: clusters[i].Outlook(podOn(verdict.Cluster))}
		if !verdict.Chosen {
			candidates[i].Barred = verdict.Reason
		}
	}
	return candidates, nil
}
