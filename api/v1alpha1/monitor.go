package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Monitor reports on the pods, PersistentVolumeClaims and Services that match a label selector, in its own namespace on each
// cluster. nave need not have created them, and does not change them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=nave
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.summary.clusters`
// +kubebuilder:printcolumn:name="Pods",type=integer,JSONPath=`.status.pods`
// +kubebuilder:printcolumn:name="Ready pods",type=integer,JSONPath=`.status.readyPods`
// +kubebuilder:printcolumn:name="CPU",type=string,JSONPath=`.status.usage.cpu`
// +kubebuilder:printcolumn:name="Memory",type=string,JSONPath=`.status.usage.memory`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Monitor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MonitorSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status MonitorStatus `json:"status,omitzero"`
}

// MonitorSpec says what to watch, and where.
type MonitorSpec struct {
	// Placement chooses the clusters. Write {} for all of them. A Monitor runs nothing, so it ignores cordons. If
	// tolerations is absent, it tolerates every taint. If failover is absent, it stays on a silent cluster.
	// +kubebuilder:validation:XValidation:rule="!has(self.replicaMode) && !has(self.atMostOnce)",message="replicaMode and atMostOnce are for Apps and bundles"
	Placement Placement `json:"placement"`

	// Selector picks objects by their labels. Write {} for all of the namespace.
	Selector metav1.LabelSelector `json:"selector"`

	// MinReady is how many of the pods have to be ready, over all the clusters together, for the Monitor to be Ready.
	// The default is 1.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	MinReady int32 `json:"minReady"`
}

// MonitorStatus is what a Monitor finds across the fleet. Its counts are sums over the clusters that are not silent.
// In clusters, replicas and readyReplicas count pods.
//
// +structType=atomic
type MonitorStatus struct {
	FleetStatus   `json:",inline"`
	MonitorCounts `json:",inline"`
}

// MonitorCounts counts the objects that a Monitor selects.
type MonitorCounts struct {
	// Pods counts the selected pods that have not finished.
	// +optional
	Pods int32 `json:"pods"`

	// ReadyPods counts the pods that are ready, and not being deleted.
	// +optional
	ReadyPods int32 `json:"readyPods"`

	// Claims counts the selected PersistentVolumeClaims.
	// +optional
	Claims int32 `json:"claims"`

	// BoundClaims counts the PersistentVolumeClaims that are bound to a volume.
	// +optional
	BoundClaims int32 `json:"boundClaims"`

	// Services counts the selected Services.
	// +optional
	Services int32 `json:"services"`

	// ReadyServices counts the selected Services, except load balancers that have no address yet.
	// +optional
	ReadyServices int32 `json:"readyServices"`
}

// MonitorList is a list of Monitors.
//
// +kubebuilder:object:root=true
type MonitorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Monitor `json:"items"`
}
