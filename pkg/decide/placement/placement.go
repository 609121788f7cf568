// Package placement decides which clusters run a resource, and how many replicas each gets. A decision is a pure function of
// the fleet, the demand, the current shares and the time. All that must be remembered is stored in the shares.
//
// # Terms
//
// A unit is a part of a resource that has replicas, such as an App's component. A divided unit has its replicas split among
// the clusters. A whole unit runs all its replicas on each chosen cluster; a cluster's whole units are its copy. "The count"
// is placement.count, and each cluster chosen for it has a place in the count.
//
// A plan is a table with a site for each relevant cluster, and in each site a cell for each unit. A cell has two numbers.
// Target is how many replicas belong on the cluster. Replicas is how many it runs now: the target, plus those that wait for
// their replacements. Draining cluster a, with four divided replicas, goes like this (replicas/target):
//
//	                      a    b
//	before the drain     2/2  2/2
//	b starts two more    2/0  4/4
//	b has three ready    1/0  4/4
//	b has four ready     0/0  4/4
//
// A share that should leave its cluster, but has no destination, is stranded: it keeps running where it is.
//
// # Steps
//
// plan.go runs these steps:
//
//  1. eligibility.go: may each cluster get new replicas, and may it keep those that it has?
//  2. spill.go: have some replicas been unschedulable for long enough to try another cluster?
//  3. choose.go, spread.go and failback.go: which clusters are chosen? fit.go and growth.go say which have room.
//  4. divide.go and rebalance.go: what is each cell's target? together.go keeps a bundle's units on the same clusters.
//  5. hold.go: which replicas keep running until their replacements are ready? callers.go keeps them until their callers have gone.
//  6. bounds.go, lend.go and floor.go: what are the bounds of each cluster's autoscaler?
//  7. problem.go: what could not be met?
//  8. exclusive.go: under atMostOnce, must the new copy wait for an old one to stop?
//  9. shares.go: what is stored? explain.go and messages.go word the result.
package placement

import (
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement/internal/room"
	"nave.dev/nave/pkg/hold"
)

// Fleet is the clusters to choose from.
type Fleet struct {
	// Clusters need not be sorted.
	Clusters []*Cluster

	// MostlySilent says that most clusters are silent, so the fault may be the hub's own. No failover starts meanwhile.
	MostlySilent bool

	// WatchedSince is when the hub began to watch. Silence before then does not count.
	WatchedSince time.Time

	// Reserved lists the replicas of all resources, this one included, that are assigned to a cluster but not yet in
	// its reported capacity. It is called only where room matters. If it is nil, only this resource's own
	// unscheduled replicas are reserved.
	Reserved func(cluster string) []Reservation
}

// Reservation is room that is promised to replicas which a cluster has not reported yet.
type Reservation struct {
	Pod      assignment.Pod
	Replicas int32
}

func parsePod(p assignment.Pod) room.Pod {
	return room.NewPod(p.Requests, p.Tolerations, room.NewSelector(p.NodeSelector, p.NodeAffinity))
}

// Request asks where one resource goes.
type Request struct {
	// Key is the resource's identity. It breaks ties, so that different resources favour different clusters.
	Key string

	// Revision names the resource's content. When it changes, clusters that could not schedule the earlier content
	// are tried again.
	Revision string

	// NamespaceLabels are matched by each cluster's namespaceSelector, unless the resource is ClusterScoped.
	NamespaceLabels map[string]string
	ClusterScoped   bool

	Placement v1alpha1.Placement
	Demand    assignment.Demand

	// HoldsData says that the resource may hold data, so that a new share could not move away again.
	HoldsData bool

	// Current holds the stored shares, by cluster.
	Current map[string]Current

	// OnlyCopy names, under atMostOnce, the cluster that was last given the work and is not known to have stopped it. It matters
	// if that cluster has lost its share's record, or has left the fleet.
	OnlyCopy string

	// Unable, if set, completes "the cluster ..." for one that has no share and could not be given the content. It returns
	// nothing for any other.
	Unable func(*Cluster) string

	// NoGrowth, if set, completes "the cluster ..." for each cluster that has a share. None of those then gets more replicas.
	NoGrowth string

	// Busy reports whether a cluster still has work other than add-ons. It is called only for an add-on, and only about a
	// cluster that is to lose its add-ons too. If it is nil, none has.
	Busy func(cluster string) bool

	Now time.Time
}

// AddOn reports whether the request is for a ClusterBundle that is copied to every matching cluster. Like a DaemonSet on a node, an add-on belongs to
// each of its clusters, and other work there may need it. So a drain leaves it in place.
func (r *Request) AddOn() bool {
	return r.ClusterScoped && r.Placement.Count == nil && !r.Placement.ReplicaMode.Divides()
}

// Current is a stored share and its cluster's report.
type Current struct {
	// Share is what Decide last returned for the cluster.
	Share assignment.Share

	// Ready says that the spoke reports its current order as wholly healthy.
	Ready bool

	// Data names what may hold data on this cluster, and completes the note "stays for ...". It is empty if nothing does.
	Data string

	// Units is the spoke's latest report, by unit. The report may describe an earlier share.
	Units map[string]Observed

	// Wanted is how many replicas each unit's autoscaler asked for in the cluster's last report, however old that is.
	Wanted map[string]int32

	// Stopping says that the cluster has been told to remove its copy, and has not confirmed that.
	Stopping bool

	// Callers is set while callers may be sent to the cluster, by an export or a public name. It completes "keeps its replicas
	// until ...".
	Callers string
}

// Observed counts a unit's replicas on one cluster.
type Observed struct {
	Ready     int32
	Scheduled int32

	// Unschedulable counts the replicas that have been unschedulable for 30 seconds or more.
	Unschedulable int32
	// Declined counts the unschedulable replicas for which the node autoscaler adds no node.
	Declined int32
	// OverQuota counts the replicas that a ResourceQuota refuses, for however short a time.
	OverQuota int32
}

// Decision says where a resource goes.
type Decision struct {
	// Shares is keyed by cluster. A cluster whose share is missing, or not Active, must run nothing. A cluster that is not
	// in the fleet never has an entry.
	Shares map[string]assignment.Share

	// Problem is set if the placement cannot be met. Shares is valid even then.
	Problem *Problem

	// Held has the clusters that would get work but for a freeze or a window. A Problem that they would solve has their reason.
	Held map[string]*hold.Hold

	// Summary is the decision in one line. It depends on the shares alone.
	Summary string

	// Handover is set while, under atMostOnce, the chosen cluster has no share because another may still run the work. It says
	// what the work waits for.
	Handover string

	// Waiting says that more room on some cluster could change the decision.
	Waiting bool

	// RecheckAt is when to decide again even if nothing else changes, as for a failover. Zero means never.
	RecheckAt time.Time
}

// Problem is why a placement cannot be met.
type Problem struct {
	Reason  string
	Message string
}

// The reasons of a Problem.
const (
	// ReasonInvalidPlacement means that the placement cannot be parsed.
	ReasonInvalidPlacement = "InvalidPlacement"
	// ReasonNoMatchingCluster means that no cluster both matches and admits the resource.
	ReasonNoMatchingCluster = "NoMatchingCluster"
	// ReasonClustersUnavailable means that the clusters that could run some replicas take no new ones.
	ReasonClustersUnavailable = "ClustersUnavailable"
	// ReasonNotEnoughClusters means that fewer clusters than the placement's count can be used.
	ReasonNotEnoughClusters = "NotEnoughClusters"
	// ReasonNoCapacity means that some replicas fit nowhere.
	ReasonNoCapacity = "NoCapacity"
	// ReasonNoDestination means that a share has to leave its cluster and has nowhere to go.
	ReasonNoDestination = "NoDestination"
	// ReasonMayStillRun means that work with atMostOnce cannot start, since an old copy may run and no report on it is to be expected.
	ReasonMayStillRun = "MayStillRun"
)

// Verdict says why a cluster runs the resource, or why not.
type Verdict struct {
	Cluster string

	// Chosen is true for a share that is active and not leaving.
	Chosen bool

	Reason string
}

// Decide places a resource, and changes neither argument.
//
// The decision is stable: with its own result as Current, Decide returns the same result. There are three exceptions. It may
// use room that the first result freed. If the first result empties a cluster of a count, it may fill that place again, even
// with the same cluster. And under atMostOnce, it starts the new copy once the first result has ended a fenced cluster's.
//
// It is also safe to interrupt: if only some of the shares were stored, the next decision continues from those.
func Decide(fleet Fleet, request Request) Decision {
	if decision, final := amongIncumbents(fleet, request); final {
		return decision
	}
	return newPlan(fleet, request).decide()
}

// Explain is Decide, with a verdict for every cluster of the fleet, sorted by name.
func Explain(fleet Fleet, request Request) (Decision, []Verdict) {
	p := newPlan(fleet, request)
	decision := p.decide()
	return decision, p.verdicts(decision)
}
