package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations that steer a rollout. They are outside the spec, so that a Git sync does not revert them.
const (
	// AnnotationPaused, set to "true", stops the newest revision from going to any more clusters.
	AnnotationPaused = "nave.dev/paused"

	// AnnotationApproved lists approvals, separated by commas, each as REVISION/STAGE. An approval counts for one rollout.
	// To approve a second rollout of the same revision, append a slash and any new word. To put a name to it, also append
	// /UID/by:USER, with the resource's UID. The API server refuses any user's name but the writer's.
	AnnotationApproved = "nave.dev/approved"

	// AnnotationUndo, set to FROM/TO, runs the revision TO for as long as the spec's revision is FROM. To undo the same
	// revision a second time, append a slash and any new word.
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

// Rollout sends each new revision to the clusters stage by stage.
type Rollout struct {
	// Stages run first to last. A cluster belongs to the first stage that matches it. Clusters that match none form an
	// implicit last stage, "rest". Absent, all clusters are in "rest".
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

	// OnFailure is Rollback (the default: every cluster returns to the last good revision) or Pause (the rollout stops, and
	// each cluster keeps the revision that it has).
	// +optional
	OnFailure FailurePolicy `json:"onFailure,omitempty"`
}

// Stage is one step of a rollout.
//
// +kubebuilder:validation:XValidation:rule="!has(self.checks) || (has(self.soak) && duration(self.soak) >= duration('1s'))",message="checks run during the soak, so set soak to 1s or more"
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

	// Soak is how long the stage must stay healthy before the next stage starts. A fault restarts the time. Absent, the next
	// stage starts as soon as this stage is healthy.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 30s, 2m or 1h30m"
	Soak *metav1.Duration `json:"soak,omitempty"`

	// Checks have to hold through the soak, on each of the stage's clusters. The agent puts them to its --prometheus-url. A value
	// that is out of bounds three times running fails the revision. Without a value, the stage waits.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Checks []Check `json:"checks,omitempty"`

	// RequireApproval makes the stage wait for `nave rollout approve`. An approval is for one revision.
	// +optional
	RequireApproval bool `json:"requireApproval,omitempty"`
}

// RolloutState is all that the hub remembers about a resource's rollouts.
type RolloutState struct {
	// GoodRevision is the last revision that was healthy on every cluster. Rollbacks return to it.
	// +optional
	GoodRevision string `json:"goodRevision,omitempty"`

	// PreviousGoodRevision is the good revision before goodRevision. Undoing goodRevision returns to it.
	// +optional
	PreviousGoodRevision string `json:"previousGoodRevision,omitempty"`

	// FailedRevision is the revision whose rollout failed. A new revision or `nave rollout resume` clears it.
	// +optional
	FailedRevision string `json:"failedRevision,omitempty"`

	// RecalledRevision is a revision that was rolled back or undone. It is cleared once no cluster runs that revision.
	// +optional
	RecalledRevision string `json:"recalledRevision,omitempty"`

	// OutdatedRevisions are revisions older than goodRevision that some cluster still runs, because it was silent or leaving
	// during the rollout.
	// +optional
	// +listType=atomic
	OutdatedRevisions []string `json:"outdatedRevisions,omitempty"`

	// Spent lists the entries of the annotations nave.dev/approved and nave.dev/undo that belong to an earlier rollout. They
	// have no effect if their revision is rolled out again.
	// +optional
	// +listType=atomic
	Spent []string `json:"spent,omitempty"`

	// ApprovalRound rises when the Approvals given so far expire: when another revision becomes the newest, and at a rollback or an undo.
	// +optional
	ApprovalRound int64 `json:"approvalRound,omitempty"`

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

	// Phase is Progressing, Paused, Complete, Failed (stopped at a failure, with the clusters left as they were), RolledBack
	// (failed, and the clusters returned to the good revision) or Undone (by `nave rollout undo`).
	Phase RolloutPhase `json:"phase"`

	// Message says what the rollout is waiting for, or why it failed.
	// +optional
	Message string `json:"message,omitempty"`

	// Stages has the progress of each stage, first to last. The implicit stage "rest" is listed if it has clusters.
	// +optional
	// +listType=atomic
	Stages []StageStatus `json:"stages,omitempty"`

	// Updating maps each cluster that counts against a maxConcurrent, or whose changed inputs later stages wait for, to the
	// revision that it is moving to.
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

	// Opened says that the stage has started, and so no longer needs an approval.
	// +optional
	Opened bool `json:"opened,omitempty"`

	// Clusters counts the stage's clusters.
	Clusters int32 `json:"clusters"`

	// Updated counts the clusters that have been sent the revision.
	Updated int32 `json:"updated"`

	// Ready counts the clusters that are healthy on the revision.
	Ready int32 `json:"ready"`

	// Silent names the clusters that went silent after they got the revision. The stage waits for them even if their work
	// has failed over, because the revision may be what cut them off.
	// +optional
	// +listType=atomic
	Silent []string `json:"silent,omitempty"`

	// SoakStartedAt is when the stage last became healthy. It is absent for a stage without soak.
	// +optional
	SoakStartedAt *metav1.Time `json:"soakStartedAt,omitempty"`

	// ChecksPassed says that the stage's checks have held through its soak.
	// +optional
	ChecksPassed bool `json:"checksPassed,omitempty"`

	// Message says who or what the stage is waiting for.
	// +optional
	Message string `json:"message,omitempty"`
}
