// Package decide works out all that the hub should do for one resource: its shares, the revision of each cluster, the
// Assignments to write and the status. Each decision is a function from values to values. It reads nothing, writes nothing and
// leaves its input as it is, so the hub and `nave plan` run the very same code.
package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/decide/rollout"
	"nave.dev/nave/pkg/hold"
	"nave.dev/nave/pkg/quota"
)

// World is all that the decision on a resource with revisions depends on: an App, a bundle, a WorkerPool or a Monitor.
type World struct {
	Situation
	Resource kinds.Resource
	// Unreadable says that the resource's spec could not be decoded, so that nothing is changed for it.
	Unreadable bool
	Draft      revision.Draft
	History    revision.History
	// Busy names the clusters where another resource's Assignment HoldsUpAddOns. It need only have those that are being
	// drained of add-ons too.
	Busy map[string]bool
	// Exports has the links of the Services that the resource exports, by cluster.
	Exports map[string][]*v1alpha1.ServiceLink
	// DNS is nil to leave the public names as they are.
	DNS *DNS
}

// Outcome is what to do: first store Revision, then carry out the Actions, and then store the status.
type Outcome struct {
	Actions
	// Resource is a copy of the world's, with the new status.
	Resource kinds.Resource
	// Revision is the draft's, unless that is invalid.
	Revision *revision.Revision
	// InUse names the revisions that the history has to keep.
	InUse map[string]bool
	// Consulted has the variants that the decision has looked at. What is known of any other may be forgotten.
	Consulted map[*revision.Revision]map[assignment.Variant]bool
	// Delivered says that every cluster has been sent the draft, rendered with its present inputs.
	Delivered bool
	// Expired are the Approvals to delete, once the status is stored.
	Expired []v1alpha1.Approval
	// Publish and Unpublish are the DNSEndpoints to write and to delete.
	Publish, Unpublish []assignment.PublicName
	// Mirrors are statuses to copy onto hub objects.
	Mirrors   []assignment.Mirror
	Placement placement.Decision
}

// decision is the state of one attempt to decide.
type decision struct {
	World
	policy    kinds.Policy
	restraint restraint
	outcome   Outcome
	// before is the stored status, and status that of the outcome's resource.
	before, status *v1alpha1.FleetStatus

	// target is the newest valid revision.
	target *revision.Revision
	demand assignment.Demand
	// addOn is placement's Request.AddOn.
	addOn bool
	// data says what may hold data on each cluster that has a copy.
	data map[string]assignment.Data
	// slots are the clusters that have a share, sorted by name.
	slots []*slot
	// passedOver has the targets that are held for the clusters that a singleton does not move to for that reason.
	passedOver map[string]rollout.Target
	// waiting is what the rollout waits for.
	waiting string
	// problems has the most pressing first.
	problems []kinds.Problem
	variants variants
	// variantOf saves working a cluster's variant of a revision out again, and needed saves searching the outcome's needs.
	variantOf map[revisionOn]assignment.Variant
	needed    map[revision.Need]bool
	// budgets has the divided minAvailable of each of a bundle's budgets, by slot.
	budgets map[string]map[*slot]int32
}

// slot is a cluster with a share.
type slot struct {
	cluster *placement.Cluster
	share   assignment.Share
	// stored is nil for a cluster that has no Assignment yet.
	stored *Assignment

	// revision is what the rollout gives the cluster. It is empty while a new cluster waits for its stage.
	revision string
	rollback bool
	// variant and chart are for the record. content is set if the order is to get a new payload.
	variant assignment.Variant
	chart   *assignment.ChartRecord
	content *revision.Rendered
	// stale says that the cluster's present inputs give another payload than it has, and that it has not been sent that.
	stale bool
	// obstacle says why there is no rendering for this cluster alone.
	obstacle *kinds.Problem
	// held, if set, is why the cluster does not get the revision wanted.
	held   *hold.Hold
	wanted string
	// unreplaced is what the share keeps of the quota for a replacement that has no order yet.
	unreplaced quota.Amounts
	// trial has the checks that the cluster is to run, if any.
	trial *v1alpha1.Trial
	// order is what the cluster is to run. It is nil if there is nothing to give it.
	order *v1alpha1.Order
	// changed says that the order is not the stored one, so that no report answers it yet.
	changed bool
}

// phase returns what the spoke has reported on the slot's order, or nothing.
func (s *slot) phase() v1alpha1.AssignmentPhase {
	if s.changed || !s.stored.Runs() {
		return ""
	}
	return s.stored.Phase()
}

// decide is given the reason for its restraint, if it has one.
func (d *decision) decide(exceeded *kinds.Problem) Outcome {
	if d.Draft.Revision == nil {
		d.complain(d.Draft.Problem)
	}
	d.complain(exceeded)
	d.outcome.WaitsForQuota, d.status.Holds = exceeded != nil, nil
	if d.target != nil && !d.Unreadable && !d.keeps(keepAll) {
		d.advance()
	} else {
		d.standStill()
	}
	if d.outcome.Missing.Any() {
		return Outcome{Actions: Actions{Missing: d.outcome.Missing}}
	}
	d.status.Resumed, d.status.ObservedSources = d.resumeRequest(), d.Draft.Sources
	d.complain(d.Draft.Problem)
	d.publish()
	d.deriveStatus()
	before, failovers := d.before, d.failovers()
	d.outcome.Events = slices.Concat(failovers, d.milestones(), d.outcome.Events)
	d.outcome.InUse = d.inUse()
	d.outcome.Delivered = d.outcome.Revision != nil && !slices.ContainsFunc(d.slots, func(s *slot) bool {
		return s.revision != d.outcome.Revision.Name || s.stale || s.obstacle != nil
	})
	// Nothing would bring the event of a failover again once the Assignments have changed.
	d.outcome.Durable = len(failovers) > 0 || d.takesNewName() || before.Resumed != d.status.Resumed || before.OnlyCopy != d.status.OnlyCopy ||
		!equality.Semantic.DeepEqual(before.Admitted, d.status.Admitted) ||
		!equality.Semantic.DeepEqual(before.RolloutState, d.status.RolloutState) ||
		!equality.Semantic.DeepEqual(before.OnceJobs, d.status.OnceJobs)
	return d.outcome
}

func newDecision(world World, restraint restraint) *decision {
	copied := world.Resource.Copy()
	return &decision{
		World:      world,
		policy:     restrainedPolicy(world.Resource, restraint),
		outcome:    Outcome{Resource: copied, Consulted: map[*revision.Revision]map[assignment.Variant]bool{}},
		restraint:  restraint,
		before:     world.Resource.Status(),
		status:     copied.Status(),
		target:     cmp.Or(world.Draft.Revision, world.History.Latest()),
		data:       map[string]assignment.Data{},
		passedOver: map[string]rollout.Target{},
		variants:   variants{},
		variantOf:  map[revisionOn]assignment.Variant{},
		needed:     map[revision.Need]bool{},
		budgets:    map[string]map[*slot]int32{},
	}
}

// advance goes through the steps of a decision, and stops after one that has found something missing.
func (d *decision) advance() {
	for _, step := range []func(){d.judgeData, d.place, d.acceptDraft, d.judgeInputs, d.roll, d.scheduleOnceJobs, d.giveOrders, d.trackOnlyCopy, d.checkPlacement} {
		step()
		if d.outcome.Missing.Any() {
			return
		}
		if d.target == nil {
			d.standStill()
			return
		}
	}
}

// standStill leaves every share as it is, when there is no valid content to decide with.
func (d *decision) standStill() {
	d.slots = nil
	for _, name := range slices.Sorted(maps.Keys(d.Assignments)) {
		stored, cluster := d.Assignments[name], d.cluster(name)
		if stored.Runs() && cluster != nil && !cluster.Leaving {
			d.slots = append(d.slots, &slot{
				cluster: cluster, share: stored.Record.Share, stored: stored,
				revision: stored.Spec.Revision, chart: stored.Record.Chart, order: &stored.Spec.Order,
			})
		}
	}
	d.outcome.Changes = d.Tidy(false)
}

// acceptDraft lets a new revision out unless its content fails for a chosen cluster. Otherwise the last valid one is the target.
func (d *decision) acceptDraft() {
	draft, latest := d.Draft.Revision, d.History.Latest()
	if d.collides(draft) {
		d.complain(&kinds.Problem{Reason: kinds.ReasonInvalidSpec, Message: "other content has the revision name " + draft.Name + " already; change anything in this one"})
		d.target = latest
		return
	}
	if draft != nil && (latest == nil || latest.Name != draft.Name) {
		if slot, problem := d.rejection(draft); problem != nil {
			d.complainOf(slot.cluster, problem)
			d.target = latest
			return
		}
	}
	d.outcome.Revision = draft
}

// collides reports whether a draft has the name of a stored revision and other content. A name is short enough for somebody to
// search for such a pair, and to have the harmless one approved.
func (d *decision) collides(draft *revision.Revision) bool {
	if draft == nil {
		return false
	}
	stored := d.History.Get(draft.Name)
	return stored != nil && !equality.Semantic.DeepEqual(stored.Payload, draft.Payload) && strings.HasPrefix(assignment.PayloadDigest(&stored.Payload), draft.Name)
}

// revisionNamed returns nil for a revision that is not kept.
func (d *decision) revisionNamed(name string) *revision.Revision {
	if d.target != nil && d.target.Name == name {
		return d.target
	}
	return d.History.Get(name)
}

func (d *decision) resumeRequest() string {
	return d.Resource.Object().GetAnnotations()[v1alpha1.AnnotationResume]
}

// resuming reports whether somebody has asked to resume since the request that was seen last.
func (d *decision) resuming(seen string) bool {
	return isNewRequest(d.resumeRequest(), seen)
}

func isNewRequest(request, seen string) bool {
	return request != "" && request != seen
}

func (d *decision) complain(problem *kinds.Problem) {
	if problem != nil {
		d.problems = append(d.problems, *problem)
	}
}

func (d *decision) complainOf(cluster *placement.Cluster, problem *kinds.Problem) {
	if problem != nil {
		d.complain(&kinds.Problem{Reason: problem.Reason, Message: fmt.Sprintf("for cluster %s, %s", cluster.Name, problem.Message)})
	}
}
