package v1alpha1

// MaxOrphans is the most orphans that a SpokeCluster's status lists.
const MaxOrphans = 1000

// Orphan is a share that a cluster keeps running although its mailbox has no order for it, as after a restore of the hub.
type Orphan struct {
	// Kind is the kind of the resource that the share belonged to.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Namespace is the resource's namespace. It is absent for a ClusterBundle.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// Name is the resource's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	HeldOrder `json:",inline"`
}

// Resource returns the identity of the share's resource.
func (o Orphan) Resource() ResourceID {
	return ResourceID{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}
