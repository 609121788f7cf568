package catalog

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"nave.dev/nave/api/v1alpha1"
)

// AnnotationResourcePolicy is Helm's annotation. With the value keep, an object is released and never deleted.
const AnnotationResourcePolicy = "helm.sh/resource-policy"

// IsCustom reports whether an API group is one that Kubernetes itself does not have.
func IsCustom(group string) bool {
	return !scheme.Scheme.IsGroupRegistered(group) && group != apiextensionsv1.GroupName && group != "apiregistration.k8s.io"
}

// Kept reports whether an object asks never to be deleted. Like Helm, it ignores the value's case and spaces.
func Kept(object *unstructured.Unstructured) bool {
	return strings.EqualFold(strings.TrimSpace(object.GetAnnotations()[AnnotationResourcePolicy]), "keep")
}

// DeclaredStateless reports whether an object says of itself that deleting it loses no data.
func DeclaredStateless(object *unstructured.Unstructured) bool {
	return object.GetAnnotations()[v1alpha1.AnnotationStateless] == "true"
}

// MayHoldData reports whether deleting an object might lose data that nave cannot see, as when an operator then deletes a
// database's volumes. That is assumed of every custom resource, unless the catalog or an annotation says otherwise.
func MayHoldData(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind().GroupKind()
	switch {
	case DeclaredStateless(object):
		return false
	case object.GetAnnotations()[v1alpha1.AnnotationStateless] == "false":
		return true
	}
	return IsCustom(kind.Group) && (!lookUp(kind).Stateless || PVCsOf(object).Templates)
}

// PVCs are the PersistentVolumeClaims that an object's spec refers to.
type PVCs struct {
	// Names are the PersistentVolumeClaims that the object's pods mount.
	Names []string
	// Templates says that the object creates PersistentVolumeClaims that outlive its pods.
	Templates bool
}

// PVCsOf searches an object's whole spec, since each kind keeps its pod templates in a place of its own.
func PVCsOf(object *unstructured.Unstructured) (pvcs PVCs) {
	// A CRD's schema may have the same field names, but they refer to no PersistentVolumeClaim.
	if object.GroupVersionKind().Group != apiextensionsv1.GroupName {
		pvcs.search(object.Object["spec"])
		pvcs.search(object.Object["template"])
	}
	slices.Sort(pvcs.Names)
	return pvcs
}

func (c *PVCs) search(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			c.search(item)
		}
	case map[string]any:
		if name, found, _ := unstructured.NestedString(value, "persistentVolumeClaim", "claimName"); found {
			c.Names = append(c.Names, name)
		}
		templates, _ := value["volumeClaimTemplates"].([]any)
		c.Templates = c.Templates || len(templates) > 0 || value["volumeClaimTemplate"] != nil
		for key, field := range value {
			// An ephemeral volume's PersistentVolumeClaim is deleted with its pod.
			if key != "ephemeral" {
				c.search(field)
			}
		}
	}
}
