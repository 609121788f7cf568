package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FleetQuota limits what the resources of its namespace may ask for, summed over all clusters. Admins write it, and tenants read
// it. If a namespace has several, all of them hold.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Used",type=string,JSONPath=`.status.summary`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type FleetQuota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec FleetQuotaSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status FleetQuotaStatus `json:"status,omitzero"`
}

// FleetQuotaSpec holds the limits.
type FleetQuotaSpec struct {
	// Hard has the limits, under the keys of a ResourceQuota, such as requests.cpu, limits.memory, pods, requests.storage,
	// services.loadbalancers or count/cronjobs.batch.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^((requests[.]|limits[.])?(cpu|memory|ephemeral-storage)|(requests[.])?hugepages-[0-9A-Za-z]+|requests[.][-a-z0-9.]+/[-A-Za-z0-9_.]+|([-a-z0-9.]+[.]storageclass[.]storage[.]k8s[.]io/)?(requests[.]storage|persistentvolumeclaims)|pods|services([.]loadbalancers|[.]nodeports)?|configmaps|secrets|replicationcontrollers|resourcequotas|count/(pods|services|configmaps|secrets|persistentvolumeclaims|replicationcontrollers|resourcequotas|serviceaccounts|limitranges|endpoints|podtemplates|[-a-z0-9]+[.][-a-z0-9.]+))$'))",message="has a key that a ResourceQuota does not have; use keys such as requests.cpu, limits.memory, requests.nvidia.com/gpu, pods, requests.storage, services.loadbalancers, or count/deployments.apps with its API group"
	// +kubebuilder:validation:XValidation:rule="self.all(k, type(self[k]) == int ? self[k] >= 0 : !self[k].startsWith('-'))",message="a limit must not be negative"
	Hard map[corev1.ResourceName]resource.Quantity `json:"hard"`
}

// FleetQuotaStatus is written by the hub.
type FleetQuotaStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the hub has seen the FleetQuota.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Used is what the namespace asks for, under each key of spec.hard. It leaves out the growth that waits. It is above the
	// limit if the limit was set or lowered later, or if a cluster with a DaemonSet has gained nodes.
	// +optional
	Used corev1.ResourceList `json:"used,omitempty"`

	// Summary has used and spec.hard in one line.
	// +optional
	Summary string `json:"summary,omitempty"`
}

// FleetQuotaList is a list of FleetQuotas.
//
// +kubebuilder:object:root=true
type FleetQuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []FleetQuota `json:"items"`
}

// Admitted is the size of a resource, as far as that is no part of a revision.
type Admitted struct {
	// Count is placement.count, or absent for all matching clusters.
	// +optional
	Count *int32 `json:"count,omitempty"`

	// ReplicaMode is placement.replicaMode, which says what the replicas mean.
	// +optional
	ReplicaMode ReplicaMode `json:"replicaMode,omitempty"`

	// Units has the replicas of each component or workload, as the spec gave them.
	// +optional
	// +listType=atomic
	Units []AdmittedUnit `json:"units,omitempty"`
}

// AdmittedUnit is the size of one component or workload.
type AdmittedUnit struct {
	// Name names the component or workload.
	Name string `json:"name"`

	// Divided says that the replicas are for all clusters together, and not for each.
	// +optional
	Divided bool `json:"divided,omitempty"`

	// Replicas is the lower bound, if the unit has an autoscaler.
	Replicas int32 `json:"replicas"`

	// MaxReplicas is the upper bound of the unit's autoscaler, or a pool's maxWorkers.
	// +optional
	MaxReplicas int32 `json:"maxReplicas,omitempty"`
}
