package v1alpha1

// BundleStatus is the state of a bundle across the fleet.
type BundleStatus struct {
	FleetStatus `json:",inline"`

	// Objects gives the verdict, by cluster, on each third-party resource and on each other object that is unhealthy or
	// has drifted: at most 100 entries, the unhealthy first.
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
	// HealthUnchecked means that the object was applied, and that nave cannot read its status.
	HealthUnchecked Health = "Unchecked"
	// HealthUnknown means that the object's cluster is silent.
	HealthUnknown Health = "Unknown"
)

// ObjectStatus is the state of one object on one cluster.
type ObjectStatus struct {
	Cluster    string `json:"cluster"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	// +optional
	Namespace string `json:"namespace,omitempty"`

	Name   string `json:"name"`
	Health Health `json:"health"`

	// +optional
	Message string `json:"message,omitempty"`

	// Drift lists fields that differ from the manifest, under the drift policy Report.
	// +optional
	// +listType=atomic
	Drift []string `json:"drift,omitempty"`
}

// FieldValue is one value that was brought back.
type FieldValue struct {
	// Name is the name of the entry in spec.statusFields.
	Name    string `json:"name"`
	Cluster string `json:"cluster"`

	// Object is the object that was read, as Kind/name.
	Object string `json:"object"`
	Value  string `json:"value"`
}
