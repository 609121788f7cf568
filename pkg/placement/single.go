package placement

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"nave.dev/nave/api/v1alpha1"
)

// Candidate is a cluster that could take work which goes to one cluster and never moves.
type Candidate struct {
	Cluster string
	// Barred says why it does not, or is empty.
	Barred string
	// Preference is the sum of the weights that prefer it.
	Preference int64
}

// Candidates judges each of the clusters, in order of name. Naming a cluster gets past its cordon, as naming a node
// does: a cluster under repair is where a shell is needed most.
func Candidates(clusters []*Cluster, spec v1alpha1.SinglePlacement, namespaceLabels map[string]string, now time.Time) ([]Candidate, error) {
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
	for i, verdict := range verdicts {
		if candidates[i] = (Candidate{Cluster: verdict.Cluster, Preference: preferences[verdict.Cluster]}); !verdict.Chosen {
			candidates[i].Barred = verdict.Reason
		}
	}
	return candidates, nil
}
