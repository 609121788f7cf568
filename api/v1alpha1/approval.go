package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Approval lets one revision of a resource into clusters that have requireApproval. `nave rollout approve` creates it, in the
// resource's namespace or, for a ClusterBundle, in nave-system. That takes the role nave-approver. The hub deletes it once it
// has expired.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.kind`
// +kubebuilder:printcolumn:name="Resource",type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.spec.revision`
// +kubebuilder:printcolumn:name="Clusters",type=string,JSONPath=`.spec.clusters`
// +kubebuilder:printcolumn:name="By",type=string,JSONPath=`.spec.by`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Approval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="an Approval cannot change; create another"
	Spec ApprovalSpec `json:"spec"`
}

// ApprovalSpec says who has approved what.
//
// +kubebuilder:validation:XValidation:rule="has(self.revision) == (self.kind != 'WorkflowRun')",message="revision is required, except that a WorkflowRun has none"
type ApprovalSpec struct {
	// Kind is the resource's kind.
	// +kubebuilder:validation:Enum=App;Bundle;ClusterBundle;WorkerPool;WorkflowRun
	Kind string `json:"kind"`

	// Name is the resource's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// UID is the resource's, so that the approval does not pass to a later resource of the same name.
	UID types.UID `json:"uid"`

	// Revision is the revision that is approved. A WorkflowRun has none.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Revision string `json:"revision,omitempty"`

	// Round repeats the resource's status.approvalRound. The approval expires when that rises.
	// +optional
	Round int64 `json:"round,omitempty"`

	// Clusters names the SpokeClusters that may take the revision.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=52
	Clusters []string `json:"clusters"`

	// By is the user who creates the Approval, as `kubectl auth whoami` names them. The API server refuses any other name.
	// +kubebuilder:validation:MaxLength=1024
	By string `json:"by"`
}

// ApprovalRecord is an approval that counts for the present rollout.
type ApprovalRecord struct {
	// Revision is the revision that is approved.
	Revision string `json:"revision"`

	// Stage is set for the approval of a stage.
	// +optional
	Stage string `json:"stage,omitempty"`

	// Clusters is set for an Approval.
	// +optional
	// +listType=atomic
	Clusters []string `json:"clusters,omitempty"`

	// Unknown repeats those of the clusters that the fleet does not have, or that do not admit the resource's namespace.
	// +optional
	// +listType=atomic
	Unknown []string `json:"unknown,omitempty"`

	// By is the user who gave the approval. It is absent if a stage was approved by an annotation that names no user.
	// +optional
	By string `json:"by,omitempty"`
}

// ApprovalList is a list of Approvals.
//
// +kubebuilder:object:root=true
type ApprovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Approval `json:"items"`
}
