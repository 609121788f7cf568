package manifest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	secretGroupKind = schema.GroupKind{Kind: "Secret"}
	crdGroupKind    = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// builtIn lists, by group, the kinds that Kubernetes itself stores.
var builtIn = map[string]struct{ cluster, namespaced []string }{
	"": {
		cluster: []string{"ComponentStatus", "Namespace", "Node", "PersistentVolume"},
		namespaced: []string{
			"ConfigMap", "Endpoints", "Event", "LimitRange", "PersistentVolumeClaim", "Pod", "PodTemplate",
			"ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount",
		},
	},
	"admissionregistration.k8s.io": {cluster: []string{
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	}},
	"apiextensions.k8s.io":   {cluster: []string{"CustomResourceDefinition"}},
	"apiregistration.k8s.io": {cluster: []string{"APIService"}},
	"apps":                   {namespaced: []string{"ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"}},
	"autoscaling":            {namespaced: []string{"HorizontalPodAutoscaler"}},
	"batch":                  {namespaced: []string{"CronJob", "Job"}},
	"certificates.k8s.io": {
		cluster:    []string{"CertificateSigningRequest", "ClusterTrustBundle"},
		namespaced: []string{"PodCertificateRequest"},
	},
	"coordination.k8s.io":          {namespaced: []string{"Lease", "LeaseCandidate"}},
	"discovery.k8s.io":             {namespaced: []string{"EndpointSlice"}},
	"events.k8s.io":                {namespaced: []string{"Event"}},
	"flowcontrol.apiserver.k8s.io": {cluster: []string{"FlowSchema", "PriorityLevelConfiguration"}},
	"internal.apiserver.k8s.io":    {cluster: []string{"StorageVersion"}},
	"networking.k8s.io": {
		cluster:    []string{"IPAddress", "IngressClass", "ServiceCIDR"},
		namespaced: []string{"Ingress", "NetworkPolicy"},
	},
	"node.k8s.io": {cluster: []string{"RuntimeClass"}},
	"policy":      {namespaced: []string{"PodDisruptionBudget"}},
	"rbac.authorization.k8s.io": {
		cluster:    []string{"ClusterRole", "ClusterRoleBinding"},
		namespaced: []string{"Role", "RoleBinding"},
	},
	"resource.k8s.io": {
		cluster:    []string{"DeviceClass", "DeviceTaintRule", "ResourcePoolStatusRequest", "ResourceSlice"},
		namespaced: []string{"ResourceClaim", "ResourceClaimTemplate"},
	},
	"scheduling.k8s.io": {cluster: []string{"PriorityClass"}},
	"storage.k8s.io": {
		cluster:    []string{"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
		namespaced: []string{"CSIStorageCapacity"},
	},
	"storagemigration.k8s.io": {cluster: []string{"StorageVersionMigration"}},
}

func isBuiltIn(kind schema.GroupKind) bool {
	_, known := Scopes(nil).ClusterScoped(kind)
	return known
}

// checkSpelling refuses a misspelt built-in kind, above all so that a "secret" or "Secrets" is never handled as public. A
// custom resource's group has a dot, so a group without a dot is meant to be Kubernetes' own. Kubernetes adds its new kinds to
// groups with a dot, so an unknown kind there passes.
func checkSpelling(kind schema.GroupKind) error {
	if isBuiltIn(kind) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(builtIn)) {
		if name != kind.Group && strings.Contains(kind.Group, ".") {
			continue
		}
		for _, known := range slices.Concat(builtIn[name].cluster, builtIn[name].namespaced) {
			if strings.EqualFold(known, kind.Kind) {
				return fmt.Errorf("no such kind, but Kubernetes has %s, at an apiVersion such as %s", known, path.Join(name, "v1"))
			}
		}
	}
	if group, own := builtIn[kind.Group]; own && !strings.Contains(kind.Group, ".") {
		known := slices.Sorted(slices.Values(slices.Concat(group.cluster, group.namespaced)))
		return fmt.Errorf("no such kind: check its spelling; %s has %s", path.Join(kind.Group, "v1"), strings.Join(known, ", "))
	}
	return nil
}

// Scopes says of each kind that a bundle defines whether it is cluster-scoped.
type Scopes map[schema.GroupKind]bool

// ScopesOf reads the CRDs among the objects.
func ScopesOf(objects []Object) Scopes {
	scopes := Scopes{}
	for _, object := range objects {
		if object.GetKind() == crdGroupKind.Kind && object.GroupVersionKind().GroupKind() == crdGroupKind {
			spec := child(object.Object, "spec")
			kind := schema.GroupKind{Group: textAt(spec, "group"), Kind: textAt(child(spec, "names"), "kind")}
			scopes[kind] = spec["scope"] == "Cluster"
		}
	}
	return scopes
}

// ClusterScoped tells the scope of a built-in kind, or of one of the bundle's own.
func (s Scopes) ClusterScoped(kind schema.GroupKind) (clusterScoped, known bool) {
	switch group := builtIn[kind.Group]; {
	case slices.Contains(group.cluster, kind.Kind):
		return true, true
	case slices.Contains(group.namespaced, kind.Kind):
		return false, true
	}
	clusterScoped, known = s[kind]
	return clusterScoped, known
}

// IsSecret reports whether an object is a Secret, which travels only in Secrets.
func (o Object) IsSecret() bool {
	return o.GroupVersionKind().GroupKind() == secretGroupKind
}
