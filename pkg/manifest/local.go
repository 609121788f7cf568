package manifest

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var (
	// publishedAuthorities are the ConfigMaps that Kubernetes, OpenShift and Istio put into every namespace.
	publishedAuthorities = []string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert", "istio-ca-crl"}

	// issuedBy are the annotations of the Secrets that OpenShift issues: a ServiceAccount's login to the cluster's own
	// registry, and a Service's certificate.
	issuedBy = []string{
		"openshift.io/internal-registry-auth-token.service-account", "openshift.io/token-secret.name",
		"service.beta.openshift.io/originating-service-name", "service.alpha.openshift.io/originating-service-name",
	}
)

// ClustersOwn reports whether an object holds one cluster's own certificate authorities or credentials. They are useless
// on another cluster, or must not be known there.
func ClustersOwn(object *unstructured.Unstructured) bool {
	if object.GetAPIVersion() != "v1" {
		return false
	}
	switch object.GetKind() {
	case "ConfigMap":
		return slices.Contains(publishedAuthorities, object.GetName())
	case "Secret":
		annotations := child(object.Object, "metadata", "annotations")
		return object.Object["type"] == string(corev1.SecretTypeServiceAccountToken) ||
			slices.ContainsFunc(issuedBy, func(key string) bool { return annotations[key] != nil })
	}
	return false
}

// InjectedKeys returns the keys of a ConfigMap that OpenShift has filled with its cluster's certificate authorities.
func InjectedKeys(object *unstructured.Unstructured) (keys []string) {
	if object.GetAPIVersion() != "v1" || object.GetKind() != "ConfigMap" {
		return nil
	}
	metadata := child(object.Object, "metadata")
	annotations := child(metadata, "annotations")
	if annotations["service.beta.openshift.io/inject-cabundle"] == "true" || annotations["service.alpha.openshift.io/inject-cabundle"] == "true" {
		keys = append(keys, "service-ca.crt")
	}
	if child(metadata, "labels")["config.openshift.io/inject-trusted-cabundle"] == "true" {
		keys = append(keys, "ca-bundle.crt")
	}
	return slices.DeleteFunc(keys, func(key string) bool { return child(object.Object, "data")[key] == nil })
}

// DropClustersOwn takes out of a user's object what OpenShift has written into it for one cluster. It works in place, and
// reports whether there was any.
func DropClustersOwn(object *unstructured.Unstructured) (dropped bool) {
	if keys := InjectedKeys(object); len(keys) > 0 {
		dropFrom(object.Object, "data", keys...)
		dropped = true
	}
	metadata := child(object.Object, "metadata")
	for _, key := range []string{
		"openshift.io/sa.scc.mcs", "openshift.io/sa.scc.supplemental-groups", "openshift.io/sa.scc.uid-range",
		"openshift.io/internal-registry-pull-secret-ref",
		"service.beta.openshift.io/serving-cert-signed-by", "service.alpha.openshift.io/serving-cert-signed-by",
	} {
		if child(metadata, "annotations")[key] != nil {
			dropFrom(metadata, "annotations", key)
			dropped = true
		}
	}
	return dropped
}
