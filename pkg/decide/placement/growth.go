package placement

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/decide/placement/internal/room"
)

// defaultNodeTimeout is also how long Cluster Autoscaler waits for a node, by default.
const defaultNodeTimeout = 15 * time.Minute

// autoscaler is what is known of how a cluster adds nodes. Its zero value adds none.
type autoscaler struct {
	present, atLimit bool
	timeout          time.Duration
}

func autoscalerOf(spoke *v1alpha1.SpokeCluster) autoscaler {
	spec := ptr.Deref(spoke.Spec.NodeAutoscaling, v1alpha1.NodeAutoscaling{})
	a := autoscaler{timeout: defaultNodeTimeout}
	if spec.Timeout != nil {
		a.timeout = spec.Timeout.Duration
	}
	switch capacity := spoke.Status.Capacity; {
	case spec.Mode == v1alpha1.NodeAutoscalingEnabled:
		a.present = true
	case spec.Mode == v1alpha1.NodeAutoscalingDisabled:
	case capacity != nil && capacity.Autoscaler != nil:
		a.present, a.atLimit = true, capacity.Autoscaler.AtLimit
	}
	return a
}

func (a autoscaler) grows() bool { return a.present && !a.atLimit }

// remark ends a sentence about a cluster's lack of room, by saying whether it can add nodes.
func (s *site) remark() string {
	switch {
	case s.growthDoubted:
		return "; it can add nodes, but none of its current nodes would hold this work, and the work could not move away if no such node came"
	case s.autoscaler.grows():
		return "; it can add nodes, but clusters with free room come first"
	case s.autoscaler.present:
		return "; its node autoscaler is at its limit"
	}
	return ""
}

// limitsOf is remark for several clusters.
func limitsOf(sites []*site) string {
	if growthDoubted := filter(sites, func(s *site) bool { return s.growthDoubted }); len(growthDoubted) > 0 {
		return "; " + list(growthDoubted, func(s *site) string { return s.Name }) + " can add nodes, but perhaps not of that kind, " +
			"and this work could not move away if no such node came: to try a cluster, name it alone in placement.clusters"
	}
	if limited := filter(sites, func(s *site) bool { return s.autoscaler.atLimit }); len(limited) > 0 {
		return "; the node autoscaler is at its limit on " + list(limited, func(s *site) string { return s.Name })
	}
	return ""
}

// addsNodesFor says that the cluster may take more of a unit than it has room for, since its node autoscaler adds nodes only
// for pending pods.
func (s *site) addsNodesFor(c *cell) bool { return s.autoscaler.grows() && !c.refuses() }

// AwaitsNode says that a node may be on its way for some of a unit's replicas. An autoscaler at its limit counts, since its
// last nodes may be the very ones that are starting.
func (c *Cluster) AwaitsNode(seen Observed) bool {
	return c.autoscaler.present && seen.Unschedulable > seen.Declined
}

// NodeTimeout is how long the cluster may take to add a node.
func (c *Cluster) NodeTimeout() time.Duration { return c.autoscaler.timeout }

// gradeGrowth grades a cluster by the nodes that it could add.
func (p *plan) gradeGrowth(s *site) roomGrade {
	switch {
	case !s.autoscaler.grows() || s.growthDoubted:
		return noRoom
	case slices.ContainsFunc(p.units, func(u *unit) bool { return (u.Replicas > 0 || u.MaxReplicas > 0) && !s.suits(u) }):
		return roomUnseen
	}
	return roomToCome
}

// doubtGrowth marks the clusters whose node autoscaler this work must not rely on. nave cannot know whether a cluster
// without, say, GPU nodes would add one. Most work just tries, and spills to another cluster if no node comes. Two kinds of
// work cannot move away again:
//
//   - Work that holds data tries such a cluster only if the placement leaves no other choice.
//   - A run of several steps stays once its first step has started, whatever a later step needs. It has a timeout, so it
//     tries such a cluster unless some other cluster is known to have the right nodes.
func (p *plan) doubtGrowth() {
	withData := p.request.HoldsData && !p.leavesData
	inSteps := slices.ContainsFunc(p.units, func(u *unit) bool { return len(u.steps) > 1 })
	if !withData && !inSteps {
		return
	}
	var guessed []*site
	known := 0
	for _, s := range p.sites {
		switch {
		case !s.matches || !s.admits(&p.request):
		case p.hasNodesFor(s):
			known++
		case s.autoscaler.grows():
			guessed = append(guessed, s)
		}
	}
	for _, s := range guessed {
		// If the data already keeps this cluster in the count, there is no choice left to make.
		choice := known+len(guessed) > max(p.count, 1) && (!s.staysWithData || p.count == 0)
		s.growthDoubted = withData && choice || inSteps && known > 0
	}
}

// hasNodesFor says that each pod of the demand would fit on one of the cluster's nodes, if that were empty.
func (p *plan) hasNodesFor(s *site) bool {
	misfits := func(pod room.Pod) bool { return s.emptied.Fit(pod) == 0 }
	return !slices.ContainsFunc(p.units, func(u *unit) bool {
		return (u.Replicas > 0 || u.MaxReplicas > 0) && (misfits(u.pod) || slices.ContainsFunc(u.steps, misfits))
	})
}
