package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
)

// NoStorageClass is the key, in Usage.Storage, of the PersistentVolumeClaims that have no StorageClass.
const NoStorageClass = "(none)"

// Usage is what some pods, PersistentVolumeClaims and Services have reserved. A pod counts from when it has a node until it
// finishes or is gone. Its requests are summed as the scheduler sums them.
type Usage struct {
	// Pods counts the pods that have a node and have not finished.
	// +optional
	Pods int64 `json:"pods,omitempty"`

	// CPU is the CPU that those pods request.
	// +optional
	CPU resource.Quantity `json:"cpu,omitzero"`

	// Memory is the memory that those pods request.
	// +optional
	Memory resource.Quantity `json:"memory,omitzero"`

	// Extended holds every other resource that pods request, such as nvidia.com/gpu or ephemeral-storage.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Extended map[string]resource.Quantity `json:"extended,omitempty"`

	// Storage is what PersistentVolumeClaims request, by StorageClass. Those without a class are under "(none)".
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Storage map[string]resource.Quantity `json:"storage,omitempty"`

	// LoadBalancers counts the Services of the type LoadBalancer.
	// +optional
	LoadBalancers int64 `json:"loadBalancers,omitempty"`
}

// UsageStatus is what a resource, or a cluster, has reserved. It is absent if nothing is reserved.
type UsageStatus struct {
	Usage `json:",inline"`

	// Shared is the part of this usage that another resource also counts, such as an App's pod that a Monitor selects, or a
	// pool's worker that a Session has claimed. Subtract it when you add up several resources.
	// +optional
	Shared *Usage `json:"shared,omitempty"`

	// Stale says that some cluster is not Ready, so its last report is used.
	// +optional
	Stale bool `json:"stale,omitempty"`
}

// Amounts is Usage in whole numbers: thousandths of CPU, bytes, and counts. Spokes report these instead of quantities,
// because adding a quantity with a huge exponent could keep the hub busy for minutes.
type Amounts struct {
	// Pods counts the pods that have a node and have not finished.
	// +optional
	Pods int64 `json:"pods,omitempty"`

	// MilliCPU is the CPU that those pods request, in thousandths of a core.
	// +optional
	MilliCPU int64 `json:"milliCPU,omitempty"`

	// Memory is the memory that those pods request, in bytes.
	// +optional
	Memory int64 `json:"memory,omitempty"`

	// Extended holds every other resource that those pods request, by name.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Extended map[string]int64 `json:"extended,omitempty"`

	// Storage is what PersistentVolumeClaims request, in bytes, by StorageClass.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Storage map[string]int64 `json:"storage,omitempty"`

	// LoadBalancers counts the Services of the type LoadBalancer.
	// +optional
	LoadBalancers int64 `json:"loadBalancers,omitempty"`
}

// UsageReport is what one share has reserved.
type UsageReport struct {
	// Own is what counts toward this resource in a sum over resources.
	// +optional
	Own Amounts `json:"own,omitzero"`

	// Shared is what this resource also covers, but another resource reports as its own.
	// +optional
	Shared Amounts `json:"shared,omitzero"`
}
