package decide

import (
	"fmt"
	"slices"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/kinds"
	"nave.dev/nave/pkg/decide/placement"
)

// reasonPoolNotFound means that there is no pool of the name that a Session or a step asks for.
const reasonPoolNotFound = "PoolNotFound"

// Pool is a WorkerPool, as single-cluster work that looks for a cluster sees it.
type Pool struct {
	// Resource is nil if there is no such pool.
	Resource    kinds.Resource
	Assignments map[string]*Assignment
	// Sessions counts the pool's Sessions that each cluster has been sent, whether or not its report has them yet.
	Sessions map[string]int32
}

func (e *engine) pool(name string) (Pool, error) {
	if e.Pools == nil {
		e.outcome.Missing.Pools = true
		return Pool{}, errMissing
	}
	return e.Pools[name], nil
}

// narrow keeps those of some clusters that have a pool and are to keep it. It adds the pool's tolerations to a placement, since
// whoever asks for the pool wants it where it is.
func (e *engine) narrow(name string, among []*placement.Cluster, spec *v1alpha1.SinglePlacement) (Pool, []*placement.Cluster, error) {
	pool, err := e.pool(name)
	if err != nil {
		return pool, nil, err
	}
	if pool.Resource == nil || pool.Resource.Object().GetDeletionTimestamp() != nil {
		return pool, nil, &kinds.Problem{Reason: reasonPoolNotFound, Message: fmt.Sprintf("there is no WorkerPool %s in the namespace %s", name, e.id.Namespace)}
	}
	spec.Tolerations = slices.Concat(spec.Tolerations, pool.Resource.Policy().Placement.Tolerations)
	return pool, slices.DeleteFunc(slices.Clone(among), func(c *placement.Cluster) bool {
		return !pool.Assignments[c.Name].Runs() || pool.Assignments[c.Name].Record.Share.Leaving
	}), nil
}

// worker returns what a worker needs of a node on one of the pool's clusters.
func (p Pool) worker(cluster string) assignment.Pod {
	return p.Assignments[cluster].Record.Pods[assignment.UnitWorkers]
}

// cannotStart reports whether one of the pool's clusters has no worker, no node that suits one, and no way to add such a node.
func (p Pool) cannotStart(cluster *placement.Cluster) bool {
	workers := kinds.WorkersOf(p.Assignments[cluster.Name].Status)
	return workers.Idle+workers.Claimed == 0 && cluster.Outlook(p.worker(cluster.Name)) == placement.NoNode
}

// noCluster is the Problem that no cluster will do. That may pass by itself while the hub is still placing the pool.
func (p Pool) noCluster(message string) *kinds.Problem {
	if p.Resource.Status().ObservedGeneration != p.Resource.Object().GetGeneration() {
		return &kinds.Problem{Reason: ReasonProgressing, Message: message}
	}
	return &kinds.Problem{Reason: placement.ReasonNoMatchingCluster, Message: message}
}
