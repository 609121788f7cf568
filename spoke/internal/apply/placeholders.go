package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nave.dev/nave/pkg/catalog"
)

// leaveToOthers drops the placeholders that manifests have for values which a controller fills in. Applying them would
// wipe those values again and again.
func leaveToOthers(manifest *unstructured.Unstructured) {
	injected := false
	for key := range manifest.GetAnnotations() {
		injected = injected || strings.Contains(key, "/inject-ca") || strings.Contains(key, "/inject-apiserver-ca")
	}
	// "Cg==" is a line break, which older charts use since the field had to be set.
	caBundle := func(path ...string) {
		dropWhere(manifest.Object, path, func(value any) bool { return injected || value == "" || value == "Cg==" })
	}
	switch manifest.GroupVersionKind().GroupKind().String() {
	case "ValidatingWebhookConfiguration.admissionregistration.k8s.io", "MutatingWebhookConfiguration.admissionregistration.k8s.io":
		caBundle("webhooks", "clientConfig", "caBundle")
	case "CustomResourceDefinition.apiextensions.k8s.io":
		caBundle("spec", "conversion", "webhook", "clientConfig", "caBundle")
	case "APIService.apiregistration.k8s.io":
		caBundle("spec", "caBundle")
	case "Service":
		dropWhere(manifest.Object, []string{"spec", "clusterIP"}, func(value any) bool { return value == "" })
		dropWhere(manifest.Object, []string{"spec", "ports", "nodePort"}, func(value any) bool { return value == int64(0) })
	case "ClusterRole.rbac.authorization.k8s.io":
		if manifest.Object["aggregationRule"] != nil {
			delete(manifest.Object, "rules")
		}
	}
}

// dropEmptyProtocols removes a port's empty protocol, so that it gets the default. An apply would treat the port as different from
// the stored one, and add it again each time. This comes after hashing, since hashes are stored and must not change.
func dropEmptyProtocols(manifest *unstructured.Unstructured) {
	if catalog.IsCustom(manifest.GroupVersionKind().Group) {
		return
	}
	for _, spec := range []string{"spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec"} {
		for _, ports := range []string{".ports", ".containers.ports", ".initContainers.ports"} {
			dropWhere(manifest.Object, strings.Split(spec+ports+".protocol", "."), func(value any) bool { return value == "" })
		}
	}
}

// dropWhere deletes the field at a path, in every item of the lists on the way, where its value passes a test.
func dropWhere(node any, path []string, drop func(value any) bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			dropWhere(item, path, drop)
		}
	case map[string]any:
		if value, present := node[path[0]]; len(path) > 1 {
			dropWhere(value, path[1:], drop)
		} else if present && drop(value) {
			delete(node, path[0])
		}
	}
}
