package v1alpha1

// BundleStatus is the state of a bundle across the fleet.
//
// +structType=atomic
type BundleStatus struct {
	FleetStatus `json:",inline"`

	// Source is what the hub has found at spec.source.
	// +optional
	Source *SourceStatus `json:"source,omitempty"`

	// Objects lists, for each cluster, the health of every custom resource, and of any other object that is unhealthy, has a
	// message or has drifted. It has at most 100 entries, the unhealthy first.
	// +optional
	// +listType=atomic
	Objects []ObjectStatus `json:"objects,omitempty"`

	// Fields holds the values that spec.statusFields asks for: at most 200 entries, of at most 512 bytes each.
	// +optional
	// +listType=atomic
	Fields []FieldValue `json:"fields,omitempty"`
}

// Health is the verdict on one object.
type Health string

// The verdicts.
const (
	HealthHealthy     Health = "Healthy"
	HealthProgressing Health = "Progressing"
	HealthDegraded    Health = "Degraded"
	HealthFailed      Health = "Failed"
	// HealthPaused means that the object, or something that it waits for, is paused until somebody resumes it.
	HealthPaused Health = "Paused"
	// HealthUnchecked means that the object was applied, and that nave cannot read its status.
	HealthUnchecked Health = "Unchecked"
	// HealthUnknown means that the object's cluster is silent.
	HealthUnknown Health = "Unknown"
)

// ObjectStatus is the state of one object on one cluster.
type ObjectStatus struct {
	// Cluster names the SpokeCluster that the object is on.
	Cluster string `json:"cluster"`

	// APIVersion is the object's group and version.
	APIVersion string `json:"apiVersion"`

	// Kind is the object's kind.
	Kind string `json:"kind"`

	// Namespace is the object's namespace. It is absent for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name is the object's name.
	Name string `json:"name"`

	// Health is Healthy, Progressing, Paused (not ready until somebody resumes it), Degraded (a fault that may heal), Failed
	// (a fault that somebody has to fix), Unchecked (applied, but nave cannot read its status) or Unknown (the cluster is
	// silent).
	Health Health `json:"health"`

	// Message says what is wrong, or what the object is waiting for. A healthy object may have a remark here, such as that
	// it is paused.
	// +optional
	Message string `json:"message,omitempty"`

	// Drift lists fields that differ from the manifest, under the drift policy Report.
	// +optional
	// +listType=atomic
	Drift []string `json:"drift,omitempty"`
}

// FieldValue is one value that was read on a cluster.
type FieldValue struct {
	// Name is the name of the entry in spec.statusFields.
	Name string `json:"name"`

	// Cluster names the SpokeCluster that the value was read on.
	Cluster string `json:"cluster"`

	// Object is the object that was read, as Kind/name.
	Object string `json:"object"`

	// Value is what the entry's jsonPath found, as text.
	Value string `json:"value"`
}
