package kube

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Holdup says what keeps a namespace in Terminating, in the words of its conditions. It is empty if they name nothing.
func Holdup(namespace *corev1.Namespace) string {
	var causes []string
	for _, condition := range namespace.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			causes = append(causes, string(condition.Type)+": "+condition.Message)
		}
	}
	return strings.Join(causes, "; ")
}
