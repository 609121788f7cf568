package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
)

// NoStorageClass is the key, in Usage.Storage, of the claims that have no class.
const NoStorageClass = "(none)"

// Usage is what some pods, volume claims and Services have reserved. Pods count from when they have a node until they
// finish or are gone, with their requests as the scheduler sums them.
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

	// Storage is what claims request, by storage class. Those without a class are under "(none)".
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Storage map[string]resource.Quantity `json:"storage,omitempty"`

	// LoadBalancers counts the Services of the type LoadBalancer.
	// +optional
	LoadBalancers int64 `json:"loadBalancers,omitempty"`
}

// UsageStatus is what a resource, or a cluster, has reserved. It is absent while that is nothing.
type UsageStatus struct {
	Usage `json:",inline"`

	// Shared is the part that a sum over resources must leave out, since another resource counts it: an App's pod that a
	// Monitor selects, or a pool's worker that a Session has claimed.
	// +optional
	Shared *Usage `json:"shared,omitempty"`

	// Stale says that a cluster is not Ready, and counts with what it reported last.
	// +optional
	Stale bool `json:"stale,omitempty"`
}

// Amounts is Usage in whole numbers: thousandths of CPU, bytes, and counts. A quantity can have an exponent that takes
// minutes to add, and the hub does not trust spokes.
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

	// Storage is what volume claims request, in bytes, by storage class.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Storage map[string]int64 `json:"storage,omitempty"`

	// LoadBalancers counts the Services of the type LoadBalancer.
	// +optional
	LoadBalancers int64 `json:"loadBalancers,omitempty"`
}

// UsageReport is what one share has reserved.
type UsageReport struct {
	// Own counts under this resource alone.
	// +optional
	Own Amounts `json:"own,omitzero"`

	// Shared is what the resource covers besides, and another resource has as its own.
	// +optional
	Shared Amounts `json:"shared,omitzero"`
}
