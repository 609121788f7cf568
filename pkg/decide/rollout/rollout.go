// Package rollout decides which revision each cluster runs. It does no I/O and reads no clock: Next computes the next step
// from the stored state, the clusters' health and the time.
//
// The newest revision goes through the stages one at a time (advance.go), to at most maxConcurrent clusters at once
// (slots.go). Once it is healthy everywhere, it becomes the good revision. If it fails first, the clusters return to the
// last good revision (failure.go). A stage may have to soak and pass its checks (soak.go), and a cluster may be closed to a
// revision (gate.go). A change to a cluster's own inputs takes a slot like a revision, stage after stage. Users pause, approve
// and undo through annotations (annotations.go, undo.go).
package rollout

import (
	"time"

	"nave.dev/nave/api/v1alpha1"
)

// Health is the state of the revision that a cluster was sent.
type Health int

// The values of Health.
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
	// Paused means not healthy, on a cluster that is frozen or has a paused object. The stage waits, with no deadline.
	Paused
)

// Cluster is a cluster that placement has given a share.
type Cluster struct {
	Name string

	// Stage is the index of its first matching stage, or the number of stages for the implicit last one.
	Stage int

	// Revision is the revision that the cluster was last sent. It is empty for a newcomer: a cluster that has none yet.
	Revision string

	// Leaving says that the cluster keeps its share only until a replacement is ready. It belongs to no stage, and stays on
	// its revision unless that revision is rolled back.
	Leaving bool

	// Stale says that the cluster's inputs, such as a variable, have changed what Revision holds for it.
	Stale bool

	// Unfit says that the cluster lacks the newest revision and cannot be given it, as for want of a variable. Like a silent
	// cluster, it is not waited for unless its stage has no other.
	Unfit bool

	Health Health

	// Refuses says why Health is Unknown: the spoke answers, but refuses this hub's orders because it has a later order.
	Refuses bool

	// Cause is the spoke's explanation of a Health other than Healthy.
	Cause string

	// Since is when the progress deadline started. It is the latest of four times: when the cluster was sent Revision, when
	// it last stopped being Healthy, when it last became Ready, and when somebody last asked to resume.
	Since time.Time

	// Grace is added to the progress deadline, for a cluster that has had to wait for a new node.
	Grace time.Duration

	// Trial is the cluster's last report on a stage's checks, if it has one.
	Trial *v1alpha1.TrialStatus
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

	// Kept reports whether a revision is still in the history. No cluster is sent a revision that is not.
	Kept func(revision string) bool

	// Gate, if set, completes "the cluster ..." for one that may not be sent a target now. It returns nothing for any other. A
	// stage waits for such a cluster, with no deadline, and the cluster takes no slot.
	Gate func(cluster string, target Target) string

	Clusters []Cluster

	// FailedOver names the clusters that have lost their share, or are losing it, because they were not Ready.
	FailedOver []string

	Now time.Time
}

// Target is what one cluster should run.
type Target struct {
	Revision string

	// Rollback marks a return by rollback or undo. It matters only if Revision differs from the cluster's current revision.
	Rollback bool

	// Refresh releases the changed inputs of a cluster that is Stale, and that stays on its revision.
	Refresh bool
}

// Problem is why a rollout cannot go on until somebody acts.
type Problem struct {
	// Reason is RolledBack, RolloutFailed, Undone or RevisionMissing.
	Reason string

	Message string
}

// ReasonRevisionMissing means that an undo names a revision that is not kept.
const ReasonRevisionMissing = "RevisionMissing"

// Step is what to do now. Store State first, and then send the Targets, in any sequence. If that is interrupted, the next
// step completes it.
type Step struct {
	// Targets has an entry for every cluster that should run something, by name. A newcomer that must wait has none.
	Targets map[string]Target

	// Held has the targets that Input.Gate has kept from their clusters.
	Held map[string]Target

	// Trials has the checks that clusters are to run now.
	Trials map[string]*v1alpha1.Trial

	State v1alpha1.RolloutState

	// Problem is nil unless the rollout is stalled.
	Problem *Problem

	// Waiting says what the rollout waits for. It is empty when the rollout is complete.
	Waiting string

	// RecheckAt is when to call Next again even if nothing else changes, as for a deadline. Zero means never.
	RecheckAt time.Time
}

// Next returns the next step of a rollout.
func Next(in Input) Step {
	p := newPlanner(in)
	if !p.kept(in.Revision) {
		p.Waiting = "waiting for a valid revision"
		p.startNewcomers(p.State.GoodRevision)
		return p.Step
	}
	p.begin()
	to, undone := p.undoInForce()
	switch {
	case undone:
		p.undo(to)
	case p.failed():
		p.handleFailure()
	case in.Spec == nil:
		p.rollOutAtOnce()
	default:
		p.rollOutByStage()
	}
	p.finish()
	return p.Step
}

// StageNames returns the names of the stages, first to last. The implicit last stage is called "rest", or "(rest)" if a
// stage of the spec has that name.
func StageNames(spec *v1alpha1.Rollout) []string {
	stages := stagesOf(spec)
	names := make([]string, len(stages))
	for i, s := range stages {
		names[i] = s.Name
	}
	return names
}
