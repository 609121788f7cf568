package bundler

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

var operators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals:       metav1.LabelSelectorOpIn,
	selection.DoubleEquals: metav1.LabelSelectorOpIn,
	selection.In:           metav1.LabelSelectorOpIn,
	selection.NotEquals:    metav1.LabelSelectorOpNotIn,
	selection.NotIn:        metav1.LabelSelectorOpNotIn,
	selection.Exists:       metav1.LabelSelectorOpExists,
	selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// ParseSelector reads a selector as kubectl's -l does, and returns nil for an empty one. metav1.ParseToLabelSelector
// would refuse !=, and keep only one of a=1,a=2.
func ParseSelector(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil || len(requirements) == 0 {
		return nil, err
	}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for _, requirement := range requirements {
		operator, known := operators[requirement.Operator()]
		if !known {
			return nil, fmt.Errorf("%s: a placement cannot compare numbers", &requirement)
		}
		key, values := requirement.Key(), requirement.Values().List()
		if _, taken := selector.MatchLabels[key]; !taken && operator == metav1.LabelSelectorOpIn && len(values) == 1 {
			selector.MatchLabels[key] = values[0]
			continue
		}
		selector.MatchExpressions = append(selector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values})
	}
	return selector, nil
}
