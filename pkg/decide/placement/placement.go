// Package placement decides which clusters run a resource, and how many replicas each.
//
// A decision is a pure function of the fleet, the demand, the current shares and the time. It has two layers: each
// share's target is where the replicas belong, and its replicas are the target plus those that stay until their
// replacements are ready. All that has to be remembered is in the shares.
package placement

import (
	"time"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement/internal/room"
)

// Fleet is the clusters to choose from.
type Fleet struct {
	// Clusters may be in any order.
	Clusters []*Cluster

	// MostlySilent says that the fault may be the hub's own. No failover starts while it is true.
	MostlySilent bool

	// WatchedSince is when the hub began to watch. Silence before then does not count.
	WatchedSince time.Time

	// Reserved lists the replicas of all resources, this one included, that are assigned to a cluster but not yet in
	// its reported capacity. It is called only where room matters. If it is nil, only this resource's own
	// unscheduled replicas are reserved.
	Reserved func(cluster string) []Reservation
}

// Reservation is room that is promised.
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

	Placement v1alpha1.ReplicaPlacement
	Demand    assignment.Demand

	// HoldsData says that a share would stay with its data on a cluster that newly gets one.
	HoldsData bool

	// Current holds the stored shares, by cluster.
	Current map[string]Current

	// Busy reports whether a cluster still has work other than add-ons. It is called only for an add-on, and only about a
	// cluster that is to lose its add-ons too. If it is nil, none has.
	Busy func(cluster string) bool

	Now time.Time
}

// AddOn reports whether the request is for a ClusterBundle without a count. Like a DaemonSet on a node, that belongs to each
// of its clusters and other work there may need it, so a drain passes it over.
func (r *Request) AddOn() bool {
	return r.ClusterScoped && r.Placement.Count == nil
}

// Current is a stored share and its cluster's report.
type Current struct {
	// Share is what Decide last returned for the cluster.
	Share assignment.Share

	// Ready says that the spoke reports its present order as wholly healthy.
	Ready bool

	// Data names what may hold data on this cluster, as in "stays for ...". Data does not follow a move.
	Data string

	// Units is the spoke's latest report, which may be of an earlier share.
	Units map[string]Observed
}

// Observed counts a unit's replicas on one cluster.
type Observed struct {
	Ready     int32
	Scheduled int32

	// Unschedulable counts those that no node has taken for 30 seconds or more.
	Unschedulable int32
	// Declined counts the unschedulable replicas for which the node autoscaler adds no node.
	Declined int32
	// OverQuota counts the replicas that a ResourceQuota refuses, for however short a time.
	OverQuota int32
}

// Decision says where a resource goes.
type Decision struct {
	// Shares is by cluster. A current cluster that is absent, or not Active, is to run nothing. A cluster that is not
	// in the fleet is always absent.
	Shares map[string]assignment.Share

	// Problem is set if the placement cannot be met. Shares are valid all the same.
	Problem *Problem

	// Summary is the decision in one line. It depends on the shares alone.
	Summary string

	// Waiting says that more room on some cluster could change the decision.
	Waiting bool

	// RecheckAt is when time alone may change the decision, or zero.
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
)

// Verdict says why a cluster runs the resource, or why not.
type Verdict struct {
	Cluster string

	// Chosen is true for a share that is active and not leaving.
	Chosen bool

	Reason string
}

// Decide places a resource. It changes neither argument. Given its own result as Current it decides the same,
// except that it may use room which that result freed, or refill the place in a count of a cluster which that result
// is emptying, even with the same cluster. Given any part of its result, it goes on safely from there.
func Decide(fleet Fleet, request Request) Decision {
	if decision, final := amongIncumbents(fleet, request); final {
		return decision
	}
	return newPlan(fleet, request).decide()
}

// Explain is Decide, with a verdict for every cluster of the fleet, in order of name.
func Explain(fleet Fleet, request Request) (Decision, []Verdict) {
	p := newPlan(fleet, request)
	decision := p.decide()
	return decision, p.verdicts(decision)
}
