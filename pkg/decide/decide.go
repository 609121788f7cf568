// Package decide works out all that the hub should do for one resource: its shares, the revision of each cluster, the
// Assignments to write and the status. It writes nothing, so the hub and `nave plan` run the very same code.
package decide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/decide/revision"
	"nave.dev/nave/pkg/schedule"
)

// World is all that a decision depends on.
type World struct {
	// Resource is the caller's own copy: Decide writes the new status into it.
	Resource kinds.Resource
	// Unreadable says that the resource's spec could not be decoded, so that nothing is changed for it.
	Unreadable      bool
	NamespaceLabels map[string]string
	Draft           revision.Draft
	History         *revision.History

	// Clusters is the fleet, sorted by name.
	Clusters []*placement.Cluster
	// Assignments are the resource's, by cluster.
	Assignments map[string]*Assignment
	// Place decides on a request with the fleet's reservations.
	Place func(placement.Request) placement.Decision
	// Busy reports whether a cluster has an Assignment, of any resource, that HoldsUpAddOns.
	Busy func(cluster string) bool

	Now time.Time
}

// Outcome is what to do, in this order: store Revision, store the status if Durable, make the Changes.
type Outcome struct {
	// Revision is the draft's, unless that is invalid.
	Revision *revision.Revision
	// Durable says that the status records a decision which the Changes act on.
	Durable bool
	// Changes may be cut short anywhere, as long as those that grow a share are made before those that shrink one.
	Changes []Change
	// InUse names the revisions that the history has to keep.
	InUse map[string]bool

	Placement placement.Decision
	kinds.Folded
	// RecheckAt is when time alone may change the outcome, or zero.
	RecheckAt time.Time
}

// Change is one write of an Assignment.
type Change struct {
	Cluster string
	// Spec is nil to delete the Assignment.
	Spec *v1alpha1.AssignmentSpec
	// Parts go into the mailbox first.
	Parts  []assignment.Part
	Effect Effect
}

// Effect is what a Change does to the size of a share.
type Effect int

// The effects.
const (
	Keeps Effect = iota
	Grows
	Shrinks
)

// pass is one run of Decide.
type pass struct {
	World
	policy  kinds.Policy
	status  *v1alpha1.FleetStatus
	outcome Outcome

	// target is the newest valid revision.
	target *revision.Revision
	demand assignment.Demand
	podsOn func(cluster string) map[string]assignment.Pod
	// slots are the clusters that have a share, sorted by name.
	slots []*slot
	// waiting is what the rollout waits for.
	waiting string
	// problems has the most pressing first.
	problems []kinds.Problem
	payloads payloads
	// data is by cluster, for those that have a copy.
	data map[string]kinds.Data
	// addOn is placement's Request.AddOn.
	addOn bool
}

// slot is a cluster with a share.
type slot struct {
	cluster *placement.Cluster
	share   assignment.Share
	// stored is nil for a newcomer.
	stored *Assignment

	// release is empty while a newcomer waits for its stage.
	release  string
	rollback bool
	// order is what the cluster is to run. It is nil if there is nothing to give it.
	order *v1alpha1.Order
	// changed says that the order is not the stored one, so that no report answers it yet.
	changed bool
}

// phase returns the spoke's verdict on the slot's order, or nothing.
func (s *slot) phase() v1alpha1.AssignmentPhase {
	if s.changed || !s.stored.Runs() {
		return ""
	}
	return s.stored.Phase()
}

// Decide handles a resource that is not being deleted. Its error is one that trying again may mend.
func Decide(ctx context.Context, world World) (Outcome, error) {
	p := newPass(world)
	before := p.status.DeepCopy()
	if p.Draft.Revision == nil {
		p.complain(p.Draft.Problem)
	}
	if p.target = cmp.Or(p.Draft.Revision, p.History.Latest()); p.target == nil || p.Unreadable {
		p.standStill()
	} else if err := p.advance(ctx); err != nil {
		return Outcome{}, err
	}
	p.status.Resumed, p.status.ObservedSources = p.resumeRequest(), p.Draft.Sources
	p.complain(p.Draft.Problem)
	p.report(ctx)
	p.outcome.InUse = p.inUse()
	p.outcome.Durable = before.Resumed != p.status.Resumed ||
		!equality.Semantic.DeepEqual(before.RolloutState, p.status.RolloutState) ||
		!equality.Semantic.DeepEqual(before.OnceJobs, p.status.OnceJobs)
	return p.outcome, nil
}

func newPass(world World) *pass {
	return &pass{
		World:    world,
		policy:   world.Resource.Policy(),
		status:   world.Resource.Status(),
		payloads: newPayloads(),
		data:     map[string]kinds.Data{},
	}
}

func (p *pass) advance(ctx context.Context) error {
	if err := p.judgeData(ctx); err != nil {
		return err
	}
	p.place()
	if err := p.acceptDraft(ctx); err != nil {
		return err
	}
	if p.target == nil {
		p.standStill()
		return nil
	}
	p.status.Revision = p.target.Name
	p.roll()
	if err := p.scheduleOnceJobs(ctx); err != nil {
		return err
	}
	if err := p.order(ctx); err != nil {
		return err
	}
	if problem := p.outcome.Placement.Problem; problem != nil {
		p.complain(&kinds.Problem{Reason: problem.Reason, Message: problem.Message})
	}
	p.checkReplacements()
	return nil
}

// standStill leaves every share as it is, when there is no valid content to decide with.
func (p *pass) standStill() {
	p.slots = nil
	for _, name := range slices.Sorted(maps.Keys(p.Assignments)) {
		stored, cluster := p.Assignments[name], clusterNamed(p.Clusters, name)
		if stored.Runs() && cluster != nil && !cluster.Leaving {
			p.slots = append(p.slots, &slot{
				cluster: cluster, share: stored.Record.Share, stored: stored,
				release: stored.Spec.Revision, order: &stored.Spec.Order,
			})
		}
	}
	p.outcome.Changes = Tidy(p.Clusters, p.Assignments, false)
}

func (p *pass) place() {
	p.demand = p.totalDemand()
	p.podsOn = Pods(p.demand, p.Clusters)
	request := placement.Request{
		Key:             p.Resource.ID().String(),
		Revision:        p.target.Name,
		NamespaceLabels: p.NamespaceLabels,
		ClusterScoped:   p.Resource.ID().Namespace == "",
		Placement:       p.policy.Placement,
		Demand:          p.demand,
		HoldsData:       p.holdsData(),
		Current:         map[string]placement.Current{},
		Busy:            p.Busy,
		Now:             p.Now,
	}
	for name, stored := range p.Assignments {
		request.Current[name] = stored.current(p.data[name])
	}
	p.addOn = request.AddOn()
	decision := p.Place(request)
	p.outcome.Placement, p.status.Placement = decision, decision.Summary
	p.recheckAt(decision.RecheckAt)
	for _, name := range slices.Sorted(maps.Keys(decision.Shares)) {
		if share := decision.Shares[name]; share.Active {
			p.slots = append(p.slots, &slot{cluster: clusterNamed(p.Clusters, name), share: share, stored: p.Assignments[name]})
		}
	}
}

// totalDemand is the target's demand, and the units that only other revisions in use have: a component that the spec
// has dropped keeps its replicas wherever the rollout has not dropped it yet.
func (p *pass) totalDemand() assignment.Demand {
	demand := p.target.Demand
	demand.Units = slices.Clone(demand.Units)
	for _, name := range slices.Sorted(maps.Keys(p.releasable())) {
		other := p.History.Get(name)
		if other == nil {
			continue
		}
		for _, unit := range other.Demand.Units {
			if !slices.ContainsFunc(demand.Units, func(u assignment.Unit) bool { return u.Name == unit.Name }) {
				// What it depended on may since have come to depend on it.
				unit.DependsOn = slices.DeleteFunc(slices.Clone(unit.DependsOn), func(name string) bool {
					return !slices.ContainsFunc(p.target.Demand.Units, func(u assignment.Unit) bool { return u.Name == name })
				})
				demand.Units = append(demand.Units, unit)
			}
		}
	}
	return demand
}

// acceptDraft lets a new revision out only if it renders for every chosen cluster.
func (p *pass) acceptDraft(ctx context.Context) error {
	draft, latest := p.Draft.Revision, p.History.Latest()
	if draft == nil {
		return nil
	}
	if latest == nil || latest.Name != draft.Name {
		for _, slot := range p.slots {
			_, err := p.factsFor(ctx, draft, slot.cluster)
			if p.complainOf(slot.cluster, err) {
				p.target = latest
				return nil
			}
			if err != nil {
				return err
			}
		}
	}
	p.outcome.Revision = draft
	return nil
}

// revisionNamed returns nil for a revision that is not kept.
func (p *pass) revisionNamed(name string) *revision.Revision {
	if p.target != nil && p.target.Name == name {
		return p.target
	}
	return p.History.Get(name)
}

func (p *pass) resumeRequest() string {
	return p.Resource.Object().GetAnnotations()[v1alpha1.AnnotationResume]
}

func (p *pass) complain(problem *kinds.Problem) {
	if problem != nil {
		p.problems = append(p.problems, *problem)
	}
}

// complainOf records an error that concerns a cluster if it is a Problem, and reports whether it was.
func (p *pass) complainOf(cluster *placement.Cluster, err error) bool {
	problem, ok := errors.AsType[*kinds.Problem](err)
	if ok {
		p.complain(&kinds.Problem{Reason: problem.Reason, Message: fmt.Sprintf("for cluster %s, %s", cluster.Name, problem.Message)})
	}
	return ok
}

func (p *pass) recheckAt(at time.Time) {
	schedule.BringForward(&p.outcome.RecheckAt, at)
}

// clusterNamed returns nil for a cluster that is not in the fleet.
func clusterNamed(clusters []*placement.Cluster, name string) *placement.Cluster {
	i, found := slices.BinarySearchFunc(clusters, name, func(c *placement.Cluster, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return clusters[i]
}
