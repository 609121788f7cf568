package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Assignment is one resource's share for one cluster. It is internal to nave. The hub creates it in the cluster's mailbox, a
// namespace on the hub, and writes the spec. The cluster's agent keeps a copy and writes the status.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.resource.namespace`
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.spec.state`
// +kubebuilder:printcolumn:name="Sequence",type=integer,JSONPath=`.spec.sequence`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.spec.revision`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Assignment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AssignmentSpec `json:"spec"`

	// +optional
	Status AssignmentStatus `json:"status,omitzero"`
}

// ResourceID is the identity of a resource. It has no UID, so that a restored or recreated resource inherits its
// objects.
type ResourceID struct {
	// Kind is the resource's kind, such as App.
	Kind string `json:"kind"`

	// Namespace is the resource's namespace on the hub. It is absent for a cluster-scoped resource.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name is the resource's name.
	Name string `json:"name"`
}

// String returns Kind/namespace/name, or Kind/name for a cluster-scoped resource.
func (id ResourceID) String() string {
	if id.Namespace == "" {
		return id.Kind + "/" + id.Name
	}
	return id.Kind + "/" + id.Namespace + "/" + id.Name
}

// ParseResourceID reads what String returns.
func ParseResourceID(text string) (id ResourceID, ok bool) {
	switch fields := strings.Split(text, "/"); len(fields) {
	case 2:
		return ResourceID{Kind: fields[0], Name: fields[1]}, true
	case 3:
		return ResourceID{Kind: fields[0], Namespace: fields[1], Name: fields[2]}, true
	}
	return ResourceID{}, false
}

// AssignmentState is what the hub wants done with a share.
//
// +kubebuilder:validation:Enum=Run;Remove;Release
type AssignmentState string

// The states of an Assignment.
const (
	// StateRun runs the payload.
	StateRun AssignmentState = "Run"
	// StateRemove deletes the share's objects.
	StateRemove AssignmentState = "Remove"
	// StateRelease stops managing the share's objects, and leaves them running.
	StateRelease AssignmentState = "Release"
)

// AssignmentSpec is the hub's order to one cluster.
//
// +structType=atomic
type AssignmentSpec struct {
	// Resource is the resource that this is a share of. It cannot change.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="an Assignment belongs to one resource"
	Resource ResourceID `json:"resource"`

	// Sequence rises each time the order changes. A spoke refuses an order with a lower sequence than it has, and a
	// different order with the same sequence.
	// +kubebuilder:validation:Minimum=1
	Sequence int64 `json:"sequence"`

	// Follows lists the digests of the earlier orders that the spoke may have. If the spoke has none of them, the hub has
	// forgotten an order, as after a restore from backup. The spoke then refuses this order, whatever its sequence. Absent,
	// only the sequence is checked.
	// +optional
	// +listType=atomic
	Follows []string `json:"follows,omitempty"`

	Order `json:",inline"`

	// Trial is set while the cluster's stage soaks with checks. It is not part of the order.
	// +optional
	Trial *Trial `json:"trial,omitempty"`

	// Record holds the hub's own notes on this share, as JSON. It is not part of the order, and agents do not read it. In a
	// spoke's own copy, it holds the agent's notes instead, such as its inventory of objects and the outcomes of Jobs.
	// +optional
	Record string `json:"record,omitempty"`
}

// Order is the part of an Assignment that a spoke acts on.
type Order struct {
	// State is Run, Remove (delete the share's objects) or Release (stop managing them, and leave them running).
	State AssignmentState `json:"state"`

	// Revision names the content that the payload was rendered from. In the state Release, it is set only if the cluster is
	// leaving the fleet and the resource still exists. The spoke then labels the objects, to find them if it rejoins.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Payload is the rendered content. It is present in the state Run only.
	// +optional
	Payload *Payload `json:"payload,omitempty"`

	// Share holds this cluster's replicas, which change without a new payload.
	// +optional
	// +listType=atomic
	Share []UnitShare `json:"share,omitempty"`

	// Divided says which of a bundle's objects take their replicas from the share. In the state Remove, the spoke scales those
	// of them to zero that it leaves in place.
	// +optional
	// +listType=atomic
	Divided []DividedWorkload `json:"divided,omitempty"`

	// Targets are the objects whose addresses the spoke is to report, for the resource's public names.
	// +optional
	// +listType=atomic
	Targets []DNSTarget `json:"targets,omitempty"`

	// AtMostOnce makes the spoke update an App's Deployments by Recreate. In the state Remove, the spoke reports the removal as
	// complete only once the share's pods are gone.
	// +optional
	AtMostOnce bool `json:"atMostOnce,omitempty"`

	// DeleteAll makes a removal delete PersistentVolumeClaims and CRDs too.
	// +optional
	DeleteAll bool `json:"deleteAll,omitempty"`

	// KeepData makes the spoke leave in place, and stop managing, any object that may hold data and that it would otherwise
	// delete, such as an operator's database. The hub sets it when no user has asked for the deletion, as when a share moves
	// to another cluster.
	// +optional
	KeepData bool `json:"keepData,omitempty"`

	// Rollback marks a return to an earlier revision, which reruns no Job and changes no CRD.
	// +optional
	Rollback bool `json:"rollback,omitempty"`

	// Attempt changes when somebody asks for failed Jobs to be run again.
	// +optional
	Attempt string `json:"attempt,omitempty"`
}

// Payload is opaque content.
type Payload struct {
	// Format is the version of the encoding. An agent that does not know it reports AgentTooOld.
	Format int32 `json:"format"`

	// Inline is the content that is neither secret nor large.
	// +optional
	Inline string `json:"inline,omitempty"`

	// Parts names the immutable Secrets, in the same namespace, that hold the rest of the content, first to last.
	// +optional
	// +listType=atomic
	Parts []string `json:"parts,omitempty"`
}

// UnitShare is a cluster's share of one unit of a resource, such as an App's component.
type UnitShare struct {
	// Name names the unit, such as an App's component or a bundle's workload. PodDisruptionBudget/NAMESPACE/NAME names a budget,
	// whose minAvailable is then in replicas.
	Name string `json:"name"`

	// Replicas is how many replicas run here: the lower bound, if the unit has an autoscaler.
	Replicas int32 `json:"replicas"`

	// MaxReplicas is the upper bound of the unit's autoscaler, or a pool's maxWorkers. Absent, it has neither.
	// +optional
	MaxReplicas int32 `json:"maxReplicas,omitempty"`

	// Done says that a Job which runs once for the whole fleet has completed.
	// +optional
	Done bool `json:"done,omitempty"`
}

// AssignmentPhase is a spoke's verdict on its share.
//
// +kubebuilder:validation:Enum=Progressing;Ready;Degraded;Failed;Rewound;Finished
type AssignmentPhase string

// The phases of an Assignment.
const (
	// PhaseProgressing means that the share is on its way, with nothing known to be wrong.
	PhaseProgressing AssignmentPhase = "Progressing"
	// PhaseReady means that the share runs and is healthy.
	PhaseReady AssignmentPhase = "Ready"
	// PhaseDegraded means that something is wrong that may heal by itself, such as a crashing pod.
	PhaseDegraded AssignmentPhase = "Degraded"
	// PhaseFailed means that something is wrong that somebody has to fix.
	PhaseFailed AssignmentPhase = "Failed"
	// PhaseRewound means that the spoke refused the order because it holds a later one.
	PhaseRewound AssignmentPhase = "Rewound"
	// PhaseFinished means that a removal or a release is complete.
	PhaseFinished AssignmentPhase = "Finished"
)

// AssignmentStatus is a spoke's report. Every part of it is bounded, since the hub does not trust spokes.
//
// +structType=atomic
type AssignmentStatus struct {
	// Sequence is the sequence of the order that this report answers.
	// +optional
	Sequence int64 `json:"sequence,omitempty"`

	// Digest is the hash of the order that this report answers.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Digest string `json:"digest,omitempty"`

	// Phase is Progressing, Ready, Degraded (a fault that may heal), Failed (a fault that somebody has to fix), Rewound (the
	// spoke refuses the order, because it has a later one) or Finished (a removal or a release is complete). It is absent
	// until the spoke has answered.
	// +optional
	Phase AssignmentPhase `json:"phase,omitempty"`

	// Reason is the cause in one word, such as ImagePullBackOff.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9]*$`
	Reason string `json:"reason,omitempty"`

	// Message is the cause in a sentence, and names the object. In the phase Ready, it names any object that is paused or
	// cannot autoscale.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// Available says that the share is serving, even if it is not wholly healthy.
	// +optional
	Available bool `json:"available,omitempty"`

	// Retains says that a finished removal left objects in place, such as PersistentVolumeClaims or CRDs.
	// +optional
	Retains bool `json:"retains,omitempty"`

	// Retained names at most 20 objects that were left in place. While the share runs, these are custom resources that were
	// dropped from its content but not deleted.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=400
	Retained []string `json:"retained,omitempty"`

	// Unverified names an object that may hold data and whose health nave cannot read. While it is set, this share does not
	// count as a ready replacement, so a share that is moving here also stays on its old cluster.
	// +optional
	// +kubebuilder:validation:MaxLength=400
	Unverified string `json:"unverified,omitempty"`

	// Units has the state and replica counts of each unit, such as an App's component.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	Units []UnitStatus `json:"units,omitempty"`

	// Targets answers spec.targets. It leaves out the objects that the share does not have.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Targets []TargetStatus `json:"targets,omitempty"`

	// Detail holds the rest of the report, as JSON whose form depends on the resource's kind.
	// +optional
	// +kubebuilder:validation:MaxLength=720896
	Detail string `json:"detail,omitempty"`

	// Usage is what the share has reserved. It is absent if nothing is reserved.
	// +optional
	Usage *UsageReport `json:"usage,omitempty"`

	// Drift describes the last change that somebody else made to the share's objects. The hub emits it as an event.
	// +optional
	Drift *DriftNotice `json:"drift,omitempty"`

	// Warnings holds the last 10 warnings that the spoke's API server returned when an object was applied. The hub emits
	// each as an event.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	Warnings []WarningNotice `json:"warnings,omitempty"`

	// Trial answers spec.trial.
	// +optional
	Trial *TrialStatus `json:"trial,omitempty"`

	// Held describes the order that the spoke keeps running instead of this one: in the phase Rewound, or while a freeze or a
	// window keeps this one out.
	// +optional
	Held *HeldOrder `json:"held,omitempty"`

	// Ledger is where stored format 1 has the agent's notes, on a spoke's own copy. It is read only until spec.record has them.
	// +optional
	// +kubebuilder:validation:MaxLength=786432
	Ledger []byte `json:"ledger,omitempty"`
}

// UnitStatus is the state of one unit on one cluster.
type UnitStatus struct {
	// Name is the unit's name in spec.share.
	// +kubebuilder:validation:MaxLength=320
	Name string `json:"name"`

	// Phase is the phase of this unit alone.
	Phase AssignmentPhase `json:"phase"`

	// Replicas is how many replicas the cluster wants, which an autoscaler may have raised above the share.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Replicas int32 `json:"replicas,omitempty"`

	// Ready counts the available replicas, except those that an update is about to replace.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Ready int32 `json:"ready,omitempty"`

	// Scheduled counts the replicas that have a node, or no longer need one.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Scheduled int32 `json:"scheduled,omitempty"`

	// Unschedulable counts the replicas that have been unschedulable for 30 seconds or more.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Unschedulable int32 `json:"unschedulable,omitempty"`

	// Declined counts the unschedulable replicas for which a node autoscaler has said that it will not add a node.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Declined int32 `json:"declined,omitempty"`

	// OverQuota counts the replicas that have no pod because a ResourceQuota refuses it.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	OverQuota int32 `json:"overQuota,omitempty"`
}

// DriftNotice describes one change that somebody else made to an object on a spoke.
type DriftNotice struct {
	// Time is when the agent noticed the change.
	Time metav1.Time `json:"time"`

	// Message names the object, and says what changed.
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
}

// WarningNotice holds the warnings that a spoke's API server returned when one object was applied.
type WarningNotice struct {
	// Time is when the agent applied the object.
	Time metav1.Time `json:"time"`

	// Message names the object, and quotes the warnings unless the object is confidential.
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
}

// HeldOrder identifies an order that a spoke has stored.
type HeldOrder struct {
	// Sequence is the sequence of the order that the spoke holds.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4503599627370496
	Sequence int64 `json:"sequence"`

	// Digest is the hash of that order.
	// +kubebuilder:validation:MaxLength=64
	Digest string `json:"digest"`

	// Revision is that order's revision. It is absent for an order that has none, such as a removal.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Revision string `json:"revision,omitempty"`

	// Described says that onceJobs and secrets are filled in. It is absent if the agent is too old to fill them in, or
	// cannot read the order's content.
	// +optional
	Described bool `json:"described,omitempty"`

	// OnceJobs lists the order's Jobs with the scope Once that have completed, or that were started on this cluster.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	OnceJobs []HeldJob `json:"onceJobs,omitempty"`

	// Secrets names the first 256 of the Secrets that an App runs with. Each name ends in a hash of the content. It is
	// absent in a SpokeCluster's list of orphans.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=253
	Secrets []string `json:"secrets,omitempty"`
}

// HeldJob is what a spoke knows of a Job that runs once for the whole fleet.
type HeldJob struct {
	// Name is the Job's component.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Content is the hash of the Job as this cluster got it.
	// +kubebuilder:validation:MaxLength=64
	Content string `json:"content"`

	// Here says that the Job was started on this cluster.
	// +optional
	Here bool `json:"here,omitempty"`

	// Complete says that the Job has succeeded.
	// +optional
	Complete bool `json:"complete,omitempty"`
}

// AssignmentList is a list of Assignments.
//
// +kubebuilder:object:root=true
type AssignmentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Assignment `json:"items"`
}
