package room

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

// maxDescription bounds the words for a selector in a message.
const maxDescription = 200

// Selector is a pod's nodeSelector and required node affinity. Its zero value matches every node.
//
// A cluster's report may leave labels out, and names no node. A requirement that the report cannot answer counts as met, so
// that the cluster's scheduler gets to decide.
type Selector struct {
	required term
	// alternatives are the affinity's terms, of which one must hold.
	alternatives []term
}

type term []requirement

type requirement struct {
	corev1.NodeSelectorRequirement
	matcher *nodeaffinity.NodeSelector
}

// NewSelector parses a pod's nodeSelector and its required node affinity, which may be nil.
func NewSelector(nodeSelector map[string]string, affinity *corev1.NodeSelector) Selector {
	var s Selector
	for key, value := range nodeSelector {
		s.required = s.required.with(corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	slices.SortFunc(s.required, func(a, b requirement) int { return strings.Compare(a.Key, b.Key) })
	if affinity == nil {
		return s
	}
	for _, alternative := range affinity.NodeSelectorTerms {
		// To the scheduler, an empty term matches no node.
		if len(alternative.MatchExpressions)+len(alternative.MatchFields) == 0 {
			continue
		}
		var parsed term
		for _, expression := range alternative.MatchExpressions {
			parsed = parsed.with(expression)
		}
		s.alternatives = append(s.alternatives, parsed)
	}
	return s
}

// with adds a requirement to the term. It skips an invalid requirement, which the spoke's API server will report more
// clearly.
func (t term) with(r corev1.NodeSelectorRequirement) term {
	matcher, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{r}}},
	})
	if err != nil {
		return t
	}
	return append(t, requirement{r, matcher})
}

func (s Selector) matches(labels *nodeLabels) bool {
	if labels == nil {
		return true
	}
	return labels.meet(s.required) && (len(s.alternatives) == 0 || slices.ContainsFunc(s.alternatives, labels.meet))
}

// String words the selector for a message.
func (s Selector) String() string {
	var parts, alternatives []string
	if len(s.required) > 0 {
		parts = append(parts, "nodeSelector "+s.required.String())
	}
	for _, alternative := range s.alternatives {
		alternatives = append(alternatives, alternative.String())
	}
	if len(alternatives) > 0 {
		parts = append(parts, "node affinity "+strings.Join(alternatives, " or "))
	}
	return text.Clip("the pod's "+strings.Join(parts, " and "), maxDescription)
}

func (t term) String() string {
	parts := make([]string, len(t))
	for i, r := range t {
		switch {
		case r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1:
			parts[i] = r.Key + "=" + r.Values[0]
		case len(r.Values) == 0:
			parts[i] = fmt.Sprintf("%s %s", r.Key, r.Operator)
		default:
			parts[i] = fmt.Sprintf("%s %s (%s)", r.Key, r.Operator, strings.Join(r.Values, ","))
		}
	}
	return strings.Join(parts, ",")
}

// nodeLabels is what a cluster reports about the labels of one kind of node. Only own differs between a cluster's kinds.
type nodeLabels struct {
	common, own *corev1.Node
	// stated holds the keys of all the sets.
	stated, omitted sets.Set[string]
	truncated       bool
}

func labelSets(report *v1alpha1.NodeLabels) []nodeLabels {
	if report == nil {
		return nil
	}
	shared := nodeLabels{common: labelled(report.Common), stated: sets.New[string](), omitted: sets.New(report.Omitted...), truncated: report.Truncated}
	all := make([]nodeLabels, len(report.Sets))
	for i, set := range report.Sets {
		shared.stated.Insert(slices.Collect(maps.Keys(set.Labels))...)
		all[i] = shared
		all[i].own = labelled(set.Labels)
	}
	return all
}

func labelled(labels map[string]string) *corev1.Node {
	node := &corev1.Node{}
	node.Labels = maps.Clone(labels)
	return node
}

func (l *nodeLabels) meet(t term) bool {
	for _, r := range t {
		node := l.own
		if _, common := l.common.Labels[r.Key]; common {
			node = l.common
		} else if l.omitted.Has(r.Key) || l.truncated && !l.stated.Has(r.Key) {
			continue
		}
		if !r.matcher.Match(node) {
			return false
		}
	}
	return true
}
