// Package rollout decides which revision each cluster runs. It does no I/O and reads no clock: the next step is a
// function of the stored state, the clusters' health and the time.
package rollout

import (
	"time"

	"nave.dev/nave/api/v1alpha1"
)

// Health is a cluster's verdict on what was released to it.
type Health int

// The verdicts.
const (
	// Progressing means on its way, with nothing known to be wrong.
	Progressing Health = iota
	// Healthy means running and ready.
	Healthy
	// Degraded means a fault that may heal, such as a crash loop.
	Degraded
	// Failed means a fault that will not heal, such as an invalid object, a conflict or a failed Job.
	Failed
	// Unknown means that the cluster is not Ready.
	Unknown
	// Paused means not healthy until somebody resumes an object there. It holds its stage, and has no deadline.
	Paused
)

// Cluster is a cluster that placement has given a share.
type Cluster struct {
	Name string

	// Stage is the index of its first matching stage, or the number of stages for the implicit last one.
	Stage int

	// Revision is what is released to it now. It is empty for a newcomer.
	Revision string

	// Leaving says that the cluster is only held until its replacement is ready. It keeps its revision unless that is
	// rolled back, and counts for no stage.
	Leaving bool

	Health Health

	// Refuses says that the Health is Unknown because the spoke keeps to another hub's order, and not because it is silent.
	Refuses bool

	// Cause is the spoke's explanation of a Health other than Healthy.
	Cause string

	// Since is where deadlines count from: the latest of when Revision was released to the cluster, when it last
	// stopped being Healthy, when the cluster last became Ready, and when somebody last asked to resume.
	Since time.Time

	// Grace is added to the progress deadline, for a cluster that has had to wait for a new node.
	Grace time.Duration
}

// Input is all that a step depends on. Next changes none of it.
type Input struct {
	// Resource is named in the commands that messages suggest.
	Resource v1alpha1.ResourceID

	// Spec is nil for a resource that goes to all clusters at once and is never rolled back.
	Spec *v1alpha1.Rollout

	// Revision is the newest valid revision.
	Revision string

	// State is the State of the last stored Step.
	State v1alpha1.RolloutState

	// Annotations are the resource's. They carry the pause, the approvals and the undo.
	Annotations map[string]string

	// Resume is true from when somebody asks to resume until a State computed with it is stored.
	Resume bool

	// Kept reports whether the history holds a revision. No cluster is moved to one that it does not hold.
	Kept func(revision string) bool

	Clusters []Cluster

	// FailedOver names the clusters that have lost their share, or are losing it, because they were not Ready.
	FailedOver []string

	Now time.Time
}

// Release is what one cluster should run.
type Release struct {
	Revision string

	// Rollback marks a return by rollback or undo. It has a meaning only where Revision differs from the cluster's.
	Rollback bool
}

// Problem is why a rollout cannot go on until somebody acts.
type Problem struct {
	// Reason is RolledBack, RolloutFailed, Undone or RevisionMissing.
	Reason string

	Message string
}

// Step is what to do now. Store State first, and then carry out Releases in any order; a step that is cut short is
// completed by the next one.
type Step struct {
	// Releases has an entry for every cluster that should run something. A newcomer that must wait has none.
	Releases map[string]Release

	State v1alpha1.RolloutState

	// Problem is nil unless the rollout is stalled.
	Problem *Problem

	// Waiting says what the rollout waits for. It is empty when the rollout is complete.
	Waiting string

	// RecheckAt is when time alone will change the step. It is zero if it never will.
	RecheckAt time.Time
}

// Next returns the next step of a rollout.
func Next(in Input) Step {
	p := newPass(in)
	if !p.kept(in.Revision) {
		p.Waiting = "waiting for a valid revision"
		p.seatNewcomers(p.State.GoodRevision)
		return p.Step
	}
	p.begin()
	to, undone := p.undoInForce()
	switch {
	case undone:
		p.undo(to)
	case p.failed():
		p.retreat()
	case in.Spec == nil:
		p.releaseAtOnce()
	default:
		p.releaseByStage()
	}
	p.finish()
	return p.Step
}

// StageNames returns the names of the stages in order, with the implicit last one: "rest", or "(rest)" if the spec
// has taken that name.
func StageNames(spec *v1alpha1.Rollout) []string {
	stages := stagesOf(spec)
	names := make([]string, len(stages))
	for i, s := range stages {
		names[i] = s.Name
	}
	return names
}
