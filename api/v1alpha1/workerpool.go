package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Labels that nave sets on workers.
const (
	// LabelPool names the WorkerPool that a worker, or a copy of its configuration, belongs to.
	LabelPool = "nave.dev/pool"

	// LabelSession names the Session that has claimed a worker.
	LabelSession = "nave.dev/session"
)

// WorkerPool keeps pods, called workers, running and ready on the clusters that its placement chooses. Each worker serves
// one Session or workflow step, and is then deleted.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=nave,shortName=pool;pools
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.minIdle,statuspath=.status.idle
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.summary.clusters`
// +kubebuilder:printcolumn:name="Idle",type=integer,JSONPath=`.status.idle`
// +kubebuilder:printcolumn:name="Claimed",type=integer,JSONPath=`.status.claimed`
// +kubebuilder:printcolumn:name="Waiting",type=integer,JSONPath=`.status.waiting`
// +kubebuilder:printcolumn:name="Revision",type=string,priority=1,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 52 && !self.metadata.name.contains('.')",message="metadata.name must have at most 52 characters and no dot, since it starts the names of pods"
type WorkerPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WorkerPoolSpec `json:"spec"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status WorkerPoolStatus `json:"status,omitzero"`
}

// WorkerPoolSpec says which workers to keep, and where.
//
// +kubebuilder:validation:XValidation:rule="self.minIdle <= self.maxWorkers",message="minIdle is more than maxWorkers",fieldPath=".minIdle"
type WorkerPoolSpec struct {
	// Placement chooses the clusters. Write {} for all of them.
	// +kubebuilder:validation:XValidation:rule="!has(self.replicaMode) && !has(self.atMostOnce)",message="replicaMode and atMostOnce are for Apps and bundles"
	Placement Placement `json:"placement"`

	// Overrides patch the pool for the clusters that they match, first to last. Their paths start at this spec, as in
	// /minIdle.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:XValidation:rule="has(self.merge) != has(self.jsonPatch)",message="set either merge or jsonPatch"
	Overrides []Override `json:"overrides,omitempty"`

	Delivery          `json:",inline"`
	WorkerPoolContent `json:",inline"`
}

// WorkerPoolContent is the part of a WorkerPool that overrides change.
type WorkerPoolContent struct {
	// MinIdle is how many idle workers each cluster keeps ready. The default is 1. `kubectl scale` sets it.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	MinIdle int32 `json:"minIdle"`

	// MaxWorkers is the most workers on each cluster, idle and claimed together. When all are claimed, further Sessions and
	// steps wait. The default is 10.
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	MaxWorkers int32 `json:"maxWorkers,omitempty"`

	// Template describes a worker. Terminals open in the first container, which needs sh. If that container has neither
	// command nor args, nave gives it a command that keeps it running. The ConfigMaps and Secrets that the template refers
	// to are copied from the hub to each cluster.
	// +kubebuilder:validation:XValidation:rule="has(self.spec) && size(self.spec.containers) > 0",message="a template needs spec.containers"
	// +kubebuilder:validation:XValidation:rule="!has(self.spec) || !has(self.spec.restartPolicy) || self.spec.restartPolicy == 'Never'",message="a worker is replaced, never restarted: leave spec.restartPolicy out"
	Template corev1.PodTemplateSpec `json:"template"`
}

// WorkerPoolStatus is the state of a pool across the fleet. Its counts are sums over the clusters that are not silent.
//
// +structType=atomic
type WorkerPoolStatus struct {
	FleetStatus  `json:",inline"`
	WorkerCounts `json:",inline"`

	// Workers has the counts of at most 50 of the clusters that are not silent, the busiest first.
	// +optional
	// +listType=atomic
	Workers []ClusterWorkers `json:"workers,omitempty"`
}

// WorkerCounts says how busy a pool is.
type WorkerCounts struct {
	// Idle counts the workers that are ready to be claimed.
	// +optional
	Idle int32 `json:"idle"`

	// Claimed counts the workers that serve a Session or a step.
	// +optional
	Claimed int32 `json:"claimed"`

	// Waiting counts the Sessions and steps that wait for a worker.
	// +optional
	Waiting int32 `json:"waiting"`
}

// ClusterWorkers is how busy a pool is on one cluster.
type ClusterWorkers struct {
	// Cluster names the SpokeCluster.
	Cluster string `json:"cluster"`

	WorkerCounts `json:",inline"`
}

// WorkerPoolList is a list of WorkerPools.
//
// +kubebuilder:object:root=true
type WorkerPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkerPool `json:"items"`
}
