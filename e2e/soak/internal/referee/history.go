package referee

import (
	"math"

	"k8s.io/apimachinery/pkg/types"
)

// fact is that something has been healthy on a cluster.
type fact struct {
	cluster, kind, name, version string
	replicas                     int32
}

// cordonOf is the fact that a cluster is cordoned.
func cordonOf(cluster string) fact {
	return fact{cluster: cluster, kind: "cordon"}
}

// share is one resource on one cluster.
type share struct{ owner, cluster string }

// worker is a pod of a pool, as a Session's status names it.
type worker struct{ cluster, pod string }

// history is what the Referee remembers.
type history struct {
	// facts holds the tick at which each was seen to end.
	facts map[fact]int
	// started holds the Jobs and steps that have been made. A Job that runs once for the fleet has no cluster here.
	started map[fact]bool
	// reached holds the latest Intent that a share is known to have carried out. Earlier ones excuse no deletion.
	reached map[share]int
	// claimed holds each worker's Session as its cluster has it, and reported as the statuses on the hub have it.
	claimed, reported map[worker]string
	// approved holds the resources and versions that may enter the second stage.
	approved map[[2]string]bool
	// tidied holds what the test has deleted itself.
	tidied map[types.UID]bool
}

func newHistory() history {
	return history{
		facts: map[fact]int{}, started: map[fact]bool{}, reached: map[share]int{}, claimed: map[worker]string{}, reported: map[worker]string{},
		approved: map[[2]string]bool{}, tidied: map[types.UID]bool{},
	}
}

// remember lets no fact of a Job, a step or a worker end: what has run has run, and a pool that has been warm is Ready.
func (r *Referee) remember(before, after *thing) {
	if before != nil && before.healthy && !before.going && before.kind != kindJob && before.kind != KindStep && before.kind != KindWorker {
		r.facts[before.fact] = r.tick()
	}
	if after.healthy && !after.going {
		r.facts[after.fact] = math.MaxInt
	}
	if after.session != "" {
		r.claimed[worker{after.cluster, after.key.Name}] = after.session
	}
}

// held reports whether any fact that matches has held at some time since a tick. A watch that is late makes a fact end
// later, so this errs on nave's side only.
func (r *Referee) held(since int, matches func(fact) bool) bool {
	for known, until := range r.facts {
		if until > since && matches(known) {
			return true
		}
	}
	return false
}
