package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SpokeCluster is a member of the fleet. Placements select clusters by its labels. Deleting it takes the cluster out of the
// fleet, and leaves the objects on the cluster running.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=spoke;spokes
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Cordoned",type=boolean,JSONPath=`.spec.unschedulable`
// +kubebuilder:printcolumn:name="Frozen until",type=string,priority=1,JSONPath=`.metadata.annotations.nave\.dev/frozen-until`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.capacity.nodes`
// +kubebuilder:printcolumn:name="Free CPU",type=string,JSONPath=`.status.capacity.free.cpu`
// +kubebuilder:printcolumn:name="Free memory",type=string,JSONPath=`.status.capacity.free.memory`
// +kubebuilder:printcolumn:name="Schedulable nodes",type=integer,priority=1,JSONPath=`.status.capacity.readyNodes`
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
	// Vars are the values of ${nave.var.KEY} on this cluster, each of any JSON type. They are not secret: every tenant can use
	// them. A change is rolled out to the resources that use it.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	Vars map[string]apiextensionsv1.JSON `json:"vars,omitempty"`

	// Unschedulable cordons the cluster: it gets no new replicas, and keeps those that it has.
	// +optional
	Unschedulable bool `json:"unschedulable,omitempty"`

	// Taints repel resources that do not tolerate them. With NoSchedule, the cluster gets no new replicas. With
	// PreferNoSchedule, it is chosen last. With NoExecute, its replicas also leave, once their replacements are ready.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Taints []Taint `json:"taints,omitempty"`

	// NamespaceSelector limits the cluster to resources from the hub namespaces that it selects. Absent, resources of every
	// namespace may run there.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// Network says how other clusters reach the Services that this one exports. Absent, it exports none, and still imports.
	// +optional
	Network *Network `json:"network,omitempty"`

	// NodeAutoscaling says whether the cluster adds nodes for pending pods, and how long that may take. Absent, the hub
	// relies on what the agent reports in status.capacity.autoscaler.
	// +optional
	NodeAutoscaling *NodeAutoscaling `json:"nodeAutoscaling,omitempty"`

	// Windows are the times at which the cluster takes new revisions and new resources. Absent, it always does. A rollback does
	// not wait for a window.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Windows []Window `json:"windows,omitempty"`

	// RequireApproval keeps each revision and each WorkflowRun from the cluster until a holder of the role nave-approver has
	// approved it, whatever the resource's own spec says.
	// +optional
	RequireApproval bool `json:"requireApproval,omitempty"`

	// Fence is an admin's word that the cluster, which is not Ready, runs nothing. `nave fence` writes it. The cluster's work
	// then fails over at once, even work with placement.atMostOnce.
	// +optional
	Fence *Fence `json:"fence,omitempty"`
}

// Fence says that a cluster runs nothing during one outage.
type Fence struct {
	// Outage is the lastTransitionTime of the cluster's Ready condition when the fence was set. The fence counts only while
	// the condition has that time, so that it says nothing of a later outage.
	Outage metav1.Time `json:"outage"`
}

// NodeAutoscaling describes how a cluster adds nodes. A cluster that can add nodes gets the replicas that fit nowhere.
type NodeAutoscaling struct {
	// Mode is Auto (the default: the cluster can add nodes while its agent sees a node autoscaler that is below its limit),
	// Enabled (it can always add nodes) or Disabled (only its free room counts).
	// +optional
	Mode NodeAutoscalingMode `json:"mode,omitempty"`

	// Timeout is how long unschedulable replicas wait for a new node before they try another cluster. The default is 15m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// NodeAutoscalingMode says whether a cluster can grow.
//
// +kubebuilder:validation:Enum=Auto;Enabled;Disabled
type NodeAutoscalingMode string

// The modes of node autoscaling.
const (
	NodeAutoscalingAuto     NodeAutoscalingMode = "Auto"
	NodeAutoscalingEnabled  NodeAutoscalingMode = "Enabled"
	NodeAutoscalingDisabled NodeAutoscalingMode = "Disabled"
)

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

	// Effect is NoSchedule (no new replicas), PreferNoSchedule (chosen last) or NoExecute (running replicas leave too).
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
	// ReasonAPIServerDown goes with False: heartbeats arrive, but the agent cannot use its own cluster's API server.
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

	// LiftedFence repeats spec.fence once the cluster has returned, and has confirmed the removal of the work with
	// placement.atMostOnce that it lost. Until then, it takes no new work. Written by the hub.
	// +optional
	LiftedFence *Fence `json:"liftedFence,omitempty"`

	// OwnHold is the freeze and the windows that the spoke's owner has set on the spoke. Written by the agent.
	// +optional
	OwnHold *OwnHold `json:"ownHold,omitempty"`

	// ClusterID is the UID of the cluster's kube-system namespace. It binds this name to one cluster. `nave join` or the
	// agent sets it once, and it cannot change.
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

	// OrphanCount counts the shares that the cluster still runs although the hub has no Assignment for them, as after the
	// hub is restored from a backup. Written by the agent.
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

	// ScalableKinds lists the first 256 kinds of custom resource that have a scale subresource on the cluster, so that a bundle
	// can divide them. Written by the agent.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	ScalableKinds []ScalableKind `json:"scalableKinds,omitempty"`

	// APIs lists what the cluster serves, for the .Capabilities of charts. Each entry is an API version and then its kinds,
	// separated by spaces. Written by the agent.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=16384
	APIs []string `json:"apis,omitempty"`
}

// The bounds of a SpokeCluster's status.apis, and of each entry.
const (
	MaxAPIs      = 2000
	MaxAPILength = 16384
)

// Capacity describes a cluster's nodes. Only nodes that are ready and not cordoned count as room.
type Capacity struct {
	// Nodes counts all nodes.
	Nodes int32 `json:"nodes"`

	// ReadyNodes counts the nodes that are ready and not cordoned.
	ReadyNodes int32 `json:"readyNodes"`

	// CordonedNodes counts the nodes that are ready and cordoned. Their pods go on running, but they are no room.
	// +optional
	CordonedNodes int32 `json:"cordonedNodes,omitempty"`

	// Total is the sum of what all nodes offer to pods, including those that are cordoned or not ready.
	// +optional
	// +kubebuilder:validation:XValidation:rule="size(self) <= 32",message="at most 32 resources"
	Total corev1.ResourceList `json:"total,omitempty"`

	// Requested is the sum of the requests of the pods on all nodes, including those that are cordoned or not ready.
	// +optional
	// +kubebuilder:validation:XValidation:rule="size(self) <= 32",message="at most 32 resources"
	Requested corev1.ResourceList `json:"requested,omitempty"`

	// Allocatable is the sum of what the nodes that are ready and not cordoned offer to pods.
	// +optional
	// +kubebuilder:validation:XValidation:rule="size(self) <= 32",message="at most 32 resources"
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`

	// Free is allocatable minus the requests of the pods on those nodes.
	// +optional
	// +kubebuilder:validation:XValidation:rule="size(self) <= 32",message="at most 32 resources"
	Free corev1.ResourceList `json:"free,omitempty"`

	// NodeGroups is the free room by node, which matters because a pod has to fit on one node. Alike nodes form a group. If
	// there would be too many groups, similar nodes share a group that reports the least room among them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	NodeGroups []NodeGroup `json:"nodeGroups,omitempty"`

	// NodeLabels are the labels of the ready nodes. Absent, they are not known, and every node counts as matching a pod's
	// nodeSelector and node affinity.
	// +optional
	NodeLabels *NodeLabels `json:"nodeLabels,omitempty"`

	// ExplicitTolerations names the extended resources, such as nvidia.com/gpu, whose NoSchedule taint a pod's template must
	// tolerate itself, because this cluster's API server does not add the toleration. A pod that requests any other extended
	// resource counts as tolerating that resource's taint.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=317
	ExplicitTolerations []string `json:"explicitTolerations,omitempty"`

	// Autoscaler is the node autoscaler that the agent has found. It is absent if the agent has found none.
	// +optional
	Autoscaler *NodeAutoscaler `json:"autoscaler,omitempty"`
}

// NodeAutoscaler is a controller that adds nodes for pending pods.
type NodeAutoscaler struct {
	// Name is ClusterAutoscaler or Karpenter.
	// +kubebuilder:validation:MaxLength=64
	Name string `json:"name"`

	// AtLimit says that each of the autoscaler's node groups or NodePools has reached its maximum.
	// +optional
	AtLimit bool `json:"atLimit,omitempty"`
}

// NodeLabels holds the labels of a cluster's nodes, and may leave some keys out to stay small. If a pod selects on a key
// that is left out, every node counts as matching.
type NodeLabels struct {
	// Common holds the labels that every node has.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	Common map[string]string `json:"common,omitempty"`

	// Sets holds the labels that differ between nodes, one set for each kind of node. A node group refers to its set by
	// index.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Sets []LabelSet `json:"sets,omitempty"`

	// Omitted lists the keys that are left out, such as kubernetes.io/hostname.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=317
	Omitted []string `json:"omitted,omitempty"`

	// Truncated says that omitted is incomplete. A node may then have any key that is in neither common nor sets.
	// +optional
	Truncated bool `json:"truncated,omitempty"`
}

// LabelSet holds the labels of one kind of node.
type LabelSet struct {
	// Labels are those that the nodes have beyond the common ones.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	Labels map[string]string `json:"labels,omitempty"`
}

// NodeGroup is a number of nodes with the same taints, the same reported labels and the same free room.
type NodeGroup struct {
	// Count is the number of nodes.
	// +kubebuilder:validation:Minimum=1
	Count int32 `json:"count"`

	// Free is the least that each of the nodes has free. The resource "pods" is how many more pods a node accepts.
	// +optional
	// +kubebuilder:validation:XValidation:rule="size(self) <= 32",message="at most 32 resources"
	Free corev1.ResourceList `json:"free,omitempty"`

	// Taints are the nodes' NoSchedule and NoExecute taints.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Taints []Taint `json:"taints,omitempty"`

	// LabelSet is the index of the nodes' labels in nodeLabels.sets. Absent, their labels are not known.
	// +optional
	// +kubebuilder:validation:Minimum=0
	LabelSet *int32 `json:"labelSet,omitempty"`
}

// SpokeClusterList is a list of SpokeClusters.
//
// +kubebuilder:object:root=true
type SpokeClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SpokeCluster `json:"items"`
}
