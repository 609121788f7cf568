package placement

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/hold"
)

// Candidate is a cluster that could take work which goes to one cluster and never moves.
type Candidate struct {
	Cluster string
	// Barred says why the cluster cannot take the work. It is empty if the cluster can.
	Barred string
	// Preference is the sum of the weights that prefer it.
	Preference int64
	// Outlook is how soon the cluster would have a node for one more of the work's pod.
	Outlook Outlook
}

// Outlook says how soon a cluster would have a node for a pod. A lower value is better.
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

// Candidates judges each cluster for the pod that would run there, and returns them sorted by name. A cluster that spec
// names is accepted even if it is cordoned, as a node is, or frozen: a cluster under repair is where a shell is needed most.
func Candidates(
	clusters []*Cluster, spec v1alpha1.SinglePlacement, podOn func(cluster string) assignment.Pod, namespaceLabels map[string]string, now time.Time,
) ([]Candidate, error) {
	clusters = slices.SortedFunc(slices.Values(clusters), func(a, b *Cluster) int { return cmp.Compare(a.Name, b.Name) })
	for i, cluster := range clusters {
		if slices.Contains(spec.Clusters, cluster.Name) {
			open := *cluster
			open.cordoned, open.Holds, clusters[i] = false, hold.Rules{}, &open
		}
	}
	p := newPlan(Fleet{Clusters: clusters}, Request{
		Placement:       v1alpha1.Placement{Match: spec.Match, Prefer: spec.Prefer, Tolerations: spec.Tolerations},
		NamespaceLabels: namespaceLabels,
		Now:             now,
	})
	if p.frozen != nil && p.frozen.Reason == ReasonInvalidPlacement {
		return nil, errors.New(p.frozen.Message)
	}
	candidates := make([]Candidate, len(clusters))
	for i, verdict := range p.verdicts(p.decide()) {
		c := clusters[i]
		candidates[i] = Candidate{Cluster: c.Name, Preference: p.preferenceFor(c), Outlook: c.Outlook(podOn(c.Name))}
		if !verdict.Chosen {
			candidates[i].Barred = verdict.Reason
		} else if held := c.Holds.At(now); held != nil {
			candidates[i].Barred = held.Message + ", and placement.clusters does not name it"
		}
	}
	return candidates, nil
}
