package decide

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/text"
)

// choose takes the cluster where the wait for a worker is shortest. A Session needs no room of its own, since the pool has
// reserved that, so placement only says which clusters it may use.
func (s *session) choose() error {
	// A Session that cannot be sent is given no cluster.
	if _, err := s.payload(PayloadKey{UID: s.object.UID}); err != nil {
		return err
	}
	name, spec := s.object.Spec.PoolName, ptr.Deref(s.object.Spec.Placement, v1alpha1.SinglePlacement{})
	pool, hosts, err := s.narrow(name, s.Clusters, &spec)
	if err != nil {
		return err
	}
	candidates, err := placement.Candidates(hosts, spec, pool.worker, s.NamespaceLabels, s.Now)
	if err != nil {
		return &kinds.Problem{Reason: placement.ReasonInvalidPlacement, Message: err.Error()}
	}
	var waits []workerWait
	var reasons []string
	problem := pool.noCluster("the pool " + name + " is on no cluster")
	for _, candidate := range candidates {
		switch {
		case candidate.Barred != "":
			reasons = append(reasons, candidate.Cluster+" "+candidate.Barred)
		case s.Assignments[candidate.Cluster] != nil:
			reasons, problem.Reason = append(reasons, candidate.Cluster+" is still ending an earlier Session of this name"), ReasonProgressing
		default:
			waits = append(waits, pool.waitOn(candidate))
		}
	}
	if len(waits) > 0 {
		s.status.Cluster = slices.MinFunc(waits, workerWait.compare).Cluster
		return nil
	}
	if len(reasons) > 0 {
		problem.Message = fmt.Sprintf("no cluster of the pool %s can take it: %s", name, text.List(reasons, 3))
	}
	return problem
}

// workerWait says how soon one cluster would have a worker for a Session.
type workerWait struct {
	placement.Candidate
	// idle counts the ready workers, and room the places in the pool, that no other Session is due to take.
	idle, room int32
	healthy    bool
}

func (p Pool) waitOn(candidate placement.Candidate) workerWait {
	report := p.Assignments[candidate.Cluster].Status
	workers, sent := kinds.WorkersOf(report), p.Sessions[candidate.Cluster]
	idle := workers.Idle - max(sent-workers.Claimed, 0)
	if idle > 0 {
		// An idle worker has its node already.
		candidate.Outlook = placement.NodeFree
	}
	return workerWait{
		Candidate: candidate,
		idle:      idle,
		room:      workers.MaxWorkers - max(sent, workers.Claimed),
		healthy:   report.Phase != v1alpha1.PhaseDegraded && report.Phase != v1alpha1.PhaseFailed,
	}
}

// compare puts the shorter wait first. The Session's preferences decide among waits that are alike.
func (w workerWait) compare(other workerWait) int {
	grade := func(w workerWait) int32 {
		return 8*count(w.idle > 0) + 4*count(w.Outlook != placement.NoNode) + 2*count(w.healthy) + count(w.room > 0)
	}
	return cmp.Or(cmp.Compare(grade(other), grade(w)), cmp.Compare(w.Outlook, other.Outlook), cmp.Compare(other.Preference, w.Preference),
		cmp.Compare(max(other.idle, 0), max(w.idle, 0)), cmp.Compare(other.room, w.room))
}
