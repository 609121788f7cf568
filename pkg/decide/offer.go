package decide

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/text"
)

// reasonPoolNotFound means that there is no pool of the name that a Session or a step asks for.
const reasonPoolNotFound = "PoolNotFound"

// Offer is a pool, as a Session or a run that looks for a cluster sees it.
type Offer struct {
	// Pool is nil if there is none. Shares are its Assignments.
	Pool   kinds.Resource
	Shares map[string]*Assignment
	// Sent counts the Sessions of this pool that a cluster has been given, whether or not its report has them yet.
	Sent            func(cluster string) int32
	NamespaceLabels map[string]string
}

func (o Offer) check(pool, namespace string) error {
	if o.Pool == nil || o.Pool.Object().GetDeletionTimestamp() != nil {
		return &kinds.Problem{Reason: reasonPoolNotFound, Message: fmt.Sprintf("there is no WorkerPool %s in the namespace %s", pool, namespace)}
	}
	return nil
}

// hosts returns those of the clusters that have the pool, and are to keep it.
func (o Offer) hosts(clusters []*placement.Cluster) []*placement.Cluster {
	return slices.DeleteFunc(slices.Clone(clusters), func(c *placement.Cluster) bool {
		return !o.Shares[c.Name].Runs() || o.Shares[c.Name].Record.Share.Leaving
	})
}

// worker returns what a worker needs of a node on one of the pool's hosts.
func (o Offer) worker(host string) assignment.Pod {
	return o.Shares[host].Record.Pods[assignment.UnitWorkers]
}

// barren reports whether a host has no worker, no node of a worker's kind, and no way to add one.
func (o Offer) barren(host *placement.Cluster) bool {
	workers := kinds.WorkersOf(o.Shares[host.Name].Status)
	return workers.Idle+workers.Claimed == 0 && host.Outlook(o.worker(host.Name)) == placement.NoNode
}

// problem words that no cluster will do, which may pass if the hub is still placing the pool.
func (o Offer) problem(message string) *kinds.Problem {
	if o.Pool.Status().ObservedGeneration != o.Pool.Object().GetGeneration() {
		return &kinds.Problem{Reason: ReasonProgressing, Message: message}
	}
	return &kinds.Problem{Reason: placement.ReasonNoMatchingCluster, Message: message}
}

// bid is what one cluster can do for a Session.
type bid struct {
	placement.Candidate
	// idle counts the ready workers, and room the places in the pool, that no other Session is due to take.
	idle, room int32
	healthy    bool
}

// compare puts first the cluster where the wait is shortest. Preference decides among those that are alike in that.
func (b bid) compare(other bid) int {
	grade := func(b bid) int32 {
		return 8*count(b.idle > 0) + 4*count(b.Outlook != placement.NoNode) + 2*count(b.healthy) + count(b.room > 0)
	}
	return cmp.Or(cmp.Compare(grade(other), grade(b)), cmp.Compare(b.Outlook, other.Outlook), cmp.Compare(other.Preference, b.Preference),
		cmp.Compare(max(other.idle, 0), max(b.idle, 0)), cmp.Compare(other.room, b.room))
}

// choose returns the Session's cluster, or a Problem. One that may pass by itself has the reason Progressing.
func (o Offer) choose(world SessionWorld) (string, error) {
	name := world.Session.Spec.PoolName
	if err := o.check(name, world.Session.Namespace); err != nil {
		return "", err
	}
	spec := ptr.Deref(world.Session.Spec.Placement, v1alpha1.SinglePlacement{})
	// Whoever asks for the pool wants it where it is.
	spec.Tolerations = slices.Concat(spec.Tolerations, o.Pool.Policy().Placement.Tolerations)
	candidates, err := placement.Candidates(o.hosts(world.Clusters), spec, o.worker, o.NamespaceLabels, world.Now)
	if err != nil {
		return "", &kinds.Problem{Reason: placement.ReasonInvalidPlacement, Message: err.Error()}
	}
	var bids []bid
	var reasons []string
	passing := false
	for _, candidate := range candidates {
		switch {
		case candidate.Barred != "":
			reasons = append(reasons, candidate.Cluster+" "+candidate.Barred)
		case world.Assignments[candidate.Cluster] != nil:
			reasons, passing = append(reasons, candidate.Cluster+" is still ending an earlier Session of this name"), true
		default:
			bids = append(bids, o.bidOf(candidate))
		}
	}
	if len(bids) > 0 {
		return slices.MinFunc(bids, bid.compare).Cluster, nil
	}
	problem := o.problem("the pool " + name + " is on no cluster")
	if len(reasons) > 0 {
		problem.Message = fmt.Sprintf("no cluster of the pool %s can take it: %s", name, text.List(reasons, 3))
	}
	if passing {
		problem.Reason = ReasonProgressing
	}
	return "", problem
}

func (o Offer) bidOf(candidate placement.Candidate) bid {
	report := o.Shares[candidate.Cluster].Status
	workers, sent := kinds.WorkersOf(report), o.Sent(candidate.Cluster)
	idle := workers.Idle - max(sent-workers.Claimed, 0)
	if idle > 0 {
		// An idle worker has its node already.
		candidate.Outlook = placement.NodeFree
	}
	return bid{
		Candidate: candidate,
		idle:      idle,
		room:      workers.MaxWorkers - max(sent, workers.Claimed),
		healthy:   report.Phase != v1alpha1.PhaseDegraded && report.Phase != v1alpha1.PhaseFailed,
	}
}
