package v1alpha1

// Milestone is the reason of an event that a person would want to hear of. The hub stores such an event before it acts on what
// the event tells, so that no restart loses it.
//
// +kubebuilder:validation:Enum=AwaitingApproval;Approved;RolloutComplete;RolledBack;FailedOver;Stalled
type Milestone string

// The milestones.
const (
	MilestoneAwaitingApproval Milestone = "AwaitingApproval"
	MilestoneApproved         Milestone = "Approved"
	MilestoneRolloutComplete  Milestone = "RolloutComplete"
	MilestoneRolledBack       Milestone = "RolledBack"
	MilestoneFailedOver       Milestone = "FailedOver"
	MilestoneStalled          Milestone = "Stalled"
)

// LabelMilestone is set to "true" on each event whose reason is a Milestone.
const LabelMilestone = "nave.dev/milestone"
