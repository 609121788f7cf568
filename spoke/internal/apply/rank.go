package apply

import (
	"slices"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/catalog"
)

// ranks lists kinds from the first to apply to the last, so that each finds what it needs. Webhooks come last, since a webhook
// whose server is not up yet refuses everything after it.
var ranks = [][]string{
	{"Namespace"},
	{"CustomResourceDefinition"},
	{"ResourceQuota", "LimitRange", "NetworkPolicy", "PriorityClass", "RuntimeClass", "StorageClass", "IngressClass", "ServiceAccount"},
	{"ClusterRole", "Role"},
	{"ClusterRoleBinding", "RoleBinding"},
	{"Secret", "ConfigMap", "PersistentVolume", "PersistentVolumeClaim", "Service"},
	{otherKinds},
	{thirdPartyKinds},
	{"APIService", "ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"},
}

const (
	otherKinds      = "(other)"
	thirdPartyKinds = "(third party)"
)

// rank returns an object's index in ranks. Lower ranks are applied first, and removed last.
func rank(ref assignment.Ref) int {
	rankOf := func(kind string) int {
		return slices.IndexFunc(ranks, func(kinds []string) bool { return slices.Contains(kinds, kind) })
	}
	if catalog.IsCustom(ref.Group) {
		return rankOf(thirdPartyKinds)
	}
	if listed := rankOf(ref.Kind); listed >= 0 {
		return listed
	}
	return rankOf(otherKinds)
}
