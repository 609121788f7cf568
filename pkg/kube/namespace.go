package kube

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Holdup says why a namespace is still Terminating, from its conditions. It is empty if they give no reason.
func Holdup(namespace *corev1.Namespace) string {
	var causes []string
	for _, condition := range namespace.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			causes = append(causes, string(condition.Type)+": "+condition.Message)
		}
	}
	return strings.Join(causes, "; ")
}
