package assignment

import (
	"bytes"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/names"
	"nave.dev/nave/pkg/text"
)

const (
	// LabelStoredLink marks a ConfigMap in a spoke's SystemNamespace that holds the spec of a ServiceLink. Like a stored
	// Assignment, it lets the agent go on without the hub.
	LabelStoredLink = "nave.dev/service-link"

	// StoredLinkPrefix starts the name of such a ConfigMap. The link's name follows.
	StoredLinkPrefix = "service."

	storedLinkKey = "link.json"
)

// StoredLink is what such a ConfigMap holds.
type StoredLink struct {
	// Cluster is the spoke's own name in the fleet.
	Cluster string `json:"cluster"`
	v1alpha1.ServiceLinkSpec
}

// Matters reports whether the link asks the spoke to keep anything.
func (l *StoredLink) Matters() bool {
	return l.Network != nil || l.Import != nil
}

// ConfigMap returns the object that stores the link with a name.
func (l *StoredLink) ConfigMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: names.SystemNamespace, Name: StoredLinkPrefix + name, Labels: map[string]string{LabelStoredLink: "true"}},
		Data:       map[string]string{storedLinkKey: string(text.JSON(l))},
	}
}

// ReadLink reads what ConfigMap returns. It returns nil for one that is spoilt, which the hub's next word replaces.
func ReadLink(stored *corev1.ConfigMap) *StoredLink {
	link := &StoredLink{}
	if json.Unmarshal([]byte(stored.Data[storedLinkKey]), link) != nil {
		return nil
	}
	return link
}

// IsStandIn reports whether a Service with some field managers is one that the agent keeps so that an imported Service has its
// plain name. It stops being one when a resource takes it over, or when anybody else applies it or writes to its spec.
func IsStandIn(service metav1.Object, managers []metav1.ManagedFieldsEntry) bool {
	labels := service.GetLabels()
	if labels[v1alpha1.LabelService] != service.GetName() || labels[v1alpha1.LabelOwner] != "" || service.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "" {
		return false
	}
	return !slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != names.FieldManager && bytes.Contains(text.JSON(entry.FieldsV1), []byte(`"f:spec"`))
	})
}
