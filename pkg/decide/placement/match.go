package placement

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"nave.dev/nave/api/v1alpha1"
)

// Matcher is a parsed match. The zero Matcher takes every cluster.
type Matcher struct {
	names    sets.Set[string]
	selector labels.Selector
}

// NewMatcher parses a match. With an error it returns a Matcher that takes no cluster.
func NewMatcher(match v1alpha1.Match) (Matcher, error) {
	var m Matcher
	if match.Clusters != nil {
		if len(match.Clusters) == 0 {
			return Matcher{selector: labels.Nothing()}, errors.New("clusters: must not be an empty list")
		}
		m.names = sets.New(match.Clusters...)
	}
	if match.ClusterSelector != nil {
		selector, err := metav1.LabelSelectorAsSelector(match.ClusterSelector)
		if err != nil {
			return Matcher{selector: labels.Nothing()}, fmt.Errorf("clusterSelector: %w", firstError(match.ClusterSelector, err))
		}
		m.selector = selector
	}
	return m, nil
}

// firstError returns the error of the first invalid label, sorted by key. The parser ranges over a map, so its own error
// varies, and a varying error would rewrite the status for ever.
func firstError(selector *metav1.LabelSelector, fallback error) error {
	for _, key := range sets.List(sets.KeySet(selector.MatchLabels)) {
		if _, err := labels.ValidatedSelectorFromSet(labels.Set{key: selector.MatchLabels[key]}); err != nil {
			return err
		}
	}
	return fallback
}

// Matches reports whether the match takes the cluster.
func (m Matcher) Matches(c *Cluster) bool {
	return (m.names == nil || m.names.Has(c.Name)) && (m.selector == nil || m.selector.Matches(labels.Set(c.Labels)))
}
