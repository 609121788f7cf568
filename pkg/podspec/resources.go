package podspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// IsExtended reports whether a resource is an extended one, such as nvidia.com/gpu: it has a domain, which is not Kubernetes' own.
func IsExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}
