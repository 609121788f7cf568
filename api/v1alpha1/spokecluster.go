package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SpokeCluster is a member of the fleet. Its labels are what placements select. Deleting it takes the cluster out of
// the fleet and leaves its work running.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=spoke;spokes
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Cordoned",type=boolean,JSONPath=`.spec.unschedulable`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.capacity.readyNodes`
// +kubebuilder:printcolumn:name="Free CPU",type=string,JSONPath=`.status.capacity.free.cpu`
// +kubebuilder:printcolumn:name="Free memory",type=string,JSONPath=`.status.capacity.free.memory`
// +kubebuilder:printcolumn:name="Orphans",type=integer,priority=1,JSONPath=`.status.orphanCount`
// +kubebuilder:printcolumn:name="Agent",type=string,priority=1,JSONPath=`.status.agentVersion`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 52 && !self.metadata.name.contains('.')",message="metadata.name must have at most 52 characters and no dot, since it is part of a namespace's name"
type SpokeCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec SpokeClusterSpec `json:"spec,omitzero"`

	// +optional
	// +kubebuilder:default={observedGeneration:-1}
	Status SpokeClusterStatus `json:"status,omitzero"`
}

// SpokeClusterSpec says which work a cluster takes.
type SpokeClusterSpec struct {
	// Unschedulable bars new replicas. What runs on the cluster stays.
	// +optional
	Unschedulable bool `json:"unschedulable,omitempty"`

	// Taints repel resources that do not tolerate them. NoSchedule bars new replicas, PreferNoSchedule ranks the
	// cluster last, and NoExecute also moves what runs there, once its replacement is ready.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Taints []Taint `json:"taints,omitempty"`

	// NamespaceSelector admits only resources of the hub namespaces that it selects. Absent, it admits all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// Taint marks a cluster as a node's taint marks a node.
type Taint struct {
	// Key is what a toleration names the taint by.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`

	// Value is what a toleration with the operator Equal has to match. Absent, it is empty.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Value string `json:"value,omitempty"`

	// Effect is NoSchedule (no new replicas), PreferNoSchedule (ranked last) or NoExecute (what runs moves away too).
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect"`

	// TimeAdded is when a toleration's tolerationSeconds start. Absent, they start when the hub first sees the taint.
	// +optional
	TimeAdded *metav1.Time `json:"timeAdded,omitempty"`
}

// The reasons of a SpokeCluster's Ready condition.
const (
	// ReasonHeartbeat goes with True.
	ReasonHeartbeat = "Heartbeat"
	// ReasonAwaitingAgent goes with Unknown: no heartbeat has ever arrived.
	ReasonAwaitingAgent = "AwaitingAgent"
	// ReasonSilent goes with Unknown: the heartbeats have stopped.
	ReasonSilent = "Silent"
	// ReasonAPIServerDown goes with False: the agent is heard, and cannot use its own cluster.
	ReasonAPIServerDown = "APIServerDown"
	// ReasonDuplicate goes with False: the cluster is in the fleet under another name.
	ReasonDuplicate = "Duplicate"
)

// SpokeClusterStatus is what the hub and the cluster's agent observe.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.clusterID) || has(self.clusterID)",message="clusterID cannot be removed; have the cluster leave instead"
type SpokeClusterStatus struct {
	// ObservedGeneration is the generation that this status describes, or -1 before the hub has seen the SpokeCluster.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready, written by the hub: True while heartbeats arrive, Unknown when they stop, and False when
	// the agent reports that its cluster does not work.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Taints repeats the spec's NoExecute taints, each with the time at which it took effect. Written by the hub.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Taints []Taint `json:"taints,omitempty"`

	// ClusterID is the UID of the cluster's kube-system namespace. It ties this name to one cluster, and is
	// set once, by `nave join` or by the agent.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="another cluster has joined under this name"
	ClusterID string `json:"clusterID,omitempty"`

	// KubernetesVersion is the version of the cluster's API server. Written by the agent.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// AgentVersion is the version of nave on the cluster. Written by the agent.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	AgentVersion string `json:"agentVersion,omitempty"`

	// Usage is what nave's resources have reserved on the cluster, with each object counted once. Written by the hub.
	// +optional
	Usage *UsageStatus `json:"usage,omitempty"`

	// OrphanCount counts the shares that the cluster runs with no order in its mailbox. Written by the agent.
	// +optional
	OrphanCount int32 `json:"orphanCount,omitempty"`

	// Orphans lists the first 1,000 of those shares, for `nave orphans`. Written by the agent.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	Orphans []Orphan `json:"orphans,omitempty"`

	// Capacity is the room on the cluster's nodes. Written by the agent.
	// +optional
	Capacity *Capacity `json:"capacity,omitempty"`
}

// Capacity describes a cluster's nodes. Only nodes that are ready and not cordoned count as room.
type Capacity struct {
	// Nodes counts all nodes.
	Nodes int32 `json:"nodes"`

	// ReadyNodes counts the nodes that are ready and not cordoned.
	ReadyNodes int32 `json:"readyNodes"`

	// Allocatable is the sum of what the ready nodes offer to pods.
	// +optional
	// +kubebuilder:validation:XValidation:rule="size(self) <= 32",message="at most 32 resources"
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`

	// Free is allocatable less the requests of the pods on those nodes.
	// +optional
	// +kubebuilder:validation:XValidation:rule="size(self) <= 32",message="at most 32 resources"
	Free corev1.ResourceList `json:"free,omitempty"`

	// NodeGroups breaks free down, since a pod has to fit on one node. Where a cluster has more shapes of node than fit
	// here, similar ones share a group that states the least of them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	NodeGroups []NodeGroup `json:"nodeGroups,omitempty"`
}

// NodeGroup is a number of nodes with the same taints and the same room.
type NodeGroup struct {
	// Count is the number of nodes.
	// +kubebuilder:validation:Minimum=1
	Count int32 `json:"count"`

	// Free is what each of them has left, at least. The resource "pods" counts free places for pods.
	// +optional
	// +kubebuilder:validation:XValidation:rule="size(self) <= 32",message="at most 32 resources"
	Free corev1.ResourceList `json:"free,omitempty"`

	// Taints are the nodes' NoSchedule and NoExecute taints.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Taints []Taint `json:"taints,omitempty"`
}

// SpokeClusterList is a list of SpokeClusters.
//
// +kubebuilder:object:root=true
type SpokeClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SpokeCluster `json:"items"`
}
