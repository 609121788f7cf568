package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations that steer a rollout. They are outside the spec, so that a Git sync does not revert them.
const (
	// AnnotationPaused, set to "true", releases the newest revision to no further cluster.
	AnnotationPaused = "nave.dev/paused"

	// AnnotationApproved lists approvals, separated by commas, each as REVISION/STAGE. An approval counts for one
	// rollout; to give it again, append a slash and any fresh word.
	AnnotationApproved = "nave.dev/approved"

	// AnnotationUndo, set to FROM/TO, runs the revision TO until the spec's revision is no longer FROM. To undo the
	// same revision a second time, append a slash and any fresh word.
	AnnotationUndo = "nave.dev/undo"
)

// FailurePolicy says what a rollout does when a cluster fails on the new revision.
//
// +kubebuilder:validation:Enum=Rollback;Pause
type FailurePolicy string

// The failure policies.
const (
	OnFailureRollback FailurePolicy = "Rollback"
	OnFailurePause    FailurePolicy = "Pause"
)

// Rollout releases each new revision stage by stage.
type Rollout struct {
	// Stages run in order. A cluster is in the first that matches it, or else in an implicit last one, "rest". Absent,
	// all clusters are in that one.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Stages []Stage `json:"stages,omitempty"`

	// ProgressDeadline is how long a cluster may be unhealthy on a new revision before the rollout fails. The default
	// is 10m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	ProgressDeadline *metav1.Duration `json:"progressDeadline,omitempty"`

	// OnFailure is Rollback (the default: every cluster returns to the last good revision) or Pause.
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
}

// Stage is one step of a rollout.
type Stage struct {
	// Name is what the status and `nave rollout approve` call the stage.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	Match `json:",inline"`

	// MaxConcurrent is how many of the stage's clusters may be updating at once. Absent, all may.
	// +optional
	// +kubebuilder:validation:Minimum=1
	MaxConcurrent *int32 `json:"maxConcurrent,omitempty"`

	// Soak is how long the stage must stay healthy before the next one opens. It starts again after a fault. Absent,
	// the next one opens at once.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	Soak *metav1.Duration `json:"soak,omitempty"`

	// RequireApproval keeps the stage shut until `nave rollout approve` names it and the revision.
	// +optional
	RequireApproval bool `json:"requireApproval,omitempty"`
}

// RolloutState is all that the hub remembers about a resource's rollouts.
type RolloutState struct {
	// GoodRevision is the last revision that was healthy on every cluster. Rollbacks return to it.
	// +optional
	GoodRevision string `json:"goodRevision,omitempty"`

	// PreviousGoodRevision was the good revision before it. An undo of the good revision returns to it.
	// +optional
	PreviousGoodRevision string `json:"previousGoodRevision,omitempty"`

	// FailedRevision is the revision whose rollout failed. It stays until a new revision, or `nave rollout resume`.
	// +optional
	FailedRevision string `json:"failedRevision,omitempty"`

	// RecalledRevision is a revision that was rolled back or undone, until no cluster is left on it.
	// +optional
	RecalledRevision string `json:"recalledRevision,omitempty"`

	// OutdatedRevisions are those that silent or leaving clusters kept when a later one became good.
	// +optional
	// +listType=atomic
	OutdatedRevisions []string `json:"outdatedRevisions,omitempty"`

	// Spent lists the approvals and the undo that the annotations still hold, but that belong to an earlier rollout.
	// +optional
	// +listType=atomic
	Spent []string `json:"spent,omitempty"`

	// Rollout is the progress of the newest revision. Without spec.rollout, it is present only during a pause or an
	// undo.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`
}

// RolloutPhase is the state of a rollout as a whole.
type RolloutPhase string

// The phases of a rollout.
const (
	RolloutProgressing RolloutPhase = "Progressing"
	RolloutPaused      RolloutPhase = "Paused"
	RolloutComplete    RolloutPhase = "Complete"
	// RolloutFailed means that the rollout stopped at a failure, and left the clusters as they were.
	RolloutFailed RolloutPhase = "Failed"
	// RolloutRolledBack means that the rollout failed, and the clusters were sent back to the last good revision.
	RolloutRolledBack RolloutPhase = "RolledBack"
	// RolloutUndone means that `nave rollout undo` sent the clusters back to an earlier revision.
	RolloutUndone RolloutPhase = "Undone"
)

// RolloutStatus is the progress of one revision.
type RolloutStatus struct {
	// Revision is the revision that is being rolled out.
	Revision string `json:"revision"`

	// Phase is Progressing, Paused, Complete, Failed (it has stopped, and left the clusters as they were), RolledBack
	// (it has failed, and the clusters were sent back) or Undone (by `nave rollout undo`).
	Phase RolloutPhase `json:"phase"`

	// Message says what the rollout is waiting for, or why it failed.
	// +optional
	Message string `json:"message,omitempty"`

	// Stages has the progress of each stage, in order. The implicit last one is listed if it has clusters.
	// +optional
	// +listType=atomic
	Stages []StageStatus `json:"stages,omitempty"`

	// Updating maps each cluster that counts against a maxConcurrent to the revision that it is moving to.
	// +optional
	Updating map[string]string `json:"updating,omitempty"`

	// RetriedAt is when the rollout was resumed with a cluster still unhealthy. Deadlines start again from it.
	// +optional
	RetriedAt *metav1.Time `json:"retriedAt,omitempty"`
}

// StagePhase is the state of one stage.
type StagePhase string

// The phases of a stage.
const (
	StagePending          StagePhase = "Pending"
	StageAwaitingApproval StagePhase = "AwaitingApproval"
	StageUpdating         StagePhase = "Updating"
	StageSoaking          StagePhase = "Soaking"
	StageComplete         StagePhase = "Complete"
	StageFailed           StagePhase = "Failed"
)

// StageStatus is the progress of one stage.
type StageStatus struct {
	// Name is the stage's name in spec.rollout.stages, or "rest".
	Name string `json:"name"`

	// Phase is Pending, AwaitingApproval, Updating, Soaking, Complete or Failed.
	Phase StagePhase `json:"phase"`

	// Opened says that the stage's turn has come, and that it needs no approval any more.
	// +optional
	Opened bool `json:"opened,omitempty"`

	// Clusters counts the stage's clusters.
	Clusters int32 `json:"clusters"`

	// Updated counts the clusters that the revision was released to.
	Updated int32 `json:"updated"`

	// Ready counts the clusters that are healthy on the revision.
	Ready int32 `json:"ready"`

	// Silent names the clusters that fell silent after they got the revision. The stage waits for them, even if their work
	// has failed over, since the revision may be what cut them off.
	// +optional
	// +listType=atomic
	Silent []string `json:"silent,omitempty"`

	// SoakStartedAt is when the stage last became healthy. It is absent for a stage without soak.
	// +optional
	SoakStartedAt *metav1.Time `json:"soakStartedAt,omitempty"`

	// Message says who or what the stage is waiting for.
	// +optional
	Message string `json:"message,omitempty"`
}
