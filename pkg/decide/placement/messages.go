package placement

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nave.dev/nave/api/v1alpha1"
	"nave.dev/nave/pkg/text"
)

// maxNamed is how many clusters a message names.
const maxNamed = 3

// summary describes the shares, and nothing else of the fleet, so that it changes only when they do.
func (p *plan) summary() string {
	staying := filter(p.sites, func(s *site) bool { return p.serves(s) || s.stranded })
	summary := "on no cluster"
	if len(staying) > 0 {
		verb := "on "
		if p.divided {
			verb = "divided over "
		}
		summary = verb + text.Count(len(staying), "cluster") + ": " + list(staying, p.nameAndSize)
	}
	if leaving := filter(p.sites, p.leaving); len(leaving) > 0 {
		summary += "; leaving " + list(leaving, func(s *site) string { return s.Name })
	}
	if p.successor != nil {
		summary += "; moving to " + p.successor.Name
	}
	return summary
}

func (p *plan) nameAndSize(s *site) string {
	if !p.divided {
		return s.Name
	}
	var replicas int64
	for i := range s.cells {
		replicas += int64(s.cells[i].Target)
	}
	return fmt.Sprintf("%s (%d)", s.Name, replicas)
}

// note says why an active share is leaving, or why it cannot. It is stored, so a change of wording rewrites those shares.
func (p *plan) note(s *site) string {
	switch {
	case s.withdrawing && s.callers != "":
		return "keeps its replicas until " + s.callers
	case p.frozen != nil:
		if s.taint != nil && s.taint.Effect == corev1.TaintEffectNoExecute || !s.chosen || p.leaving(s) {
			return "stays until the placement is valid and matches a cluster"
		}
		return ""
	case s.pinned || s.staysWithData && s.chosen && !s.Ready && p.mayFailOver && p.hasDestination():
		return "stays for " + s.data + ": to move it, set placement.failover.mode to Always or change the placement; " +
			"the data does not follow, so a new volume starts empty"
	case p.awaitsFence(s):
		return "does not fail over, since it may still run and the placement has atMostOnce; " + fenceAdvice(s.Name)
	case p.cannotLeave(s):
		return "stays because no other cluster can take it, although this cluster " + p.whyLeave(s)
	case p.leaving(s):
		return "leaves once its replacement is ready: the cluster " + p.whyLeave(s)
	case s.taint != nil && isDrain(*s.taint) && p.request.AddOn() && s.drainsAll:
		return "stays until all other work has left the cluster, since it is an add-on"
	case s.taint != nil && isDrain(*s.taint) && p.request.AddOn():
		return "stays, since it is an add-on that other work may need; `nave drain " + s.Name + " --all` removes it last"
	case slices.ContainsFunc(s.taints, isDrain):
		return "stays while the placement tolerates the taint " + v1alpha1.TaintDrain
	default:
		return ""
	}
}

func isDrain(t taint) bool {
	return t.Key == v1alpha1.TaintDrain && t.Effect == corev1.TaintEffectNoExecute
}

// whyLeave completes "the cluster ..." for one that is to lose replicas.
func (p *plan) whyLeave(s *site) string {
	switch {
	case s.cause != "":
		return s.cause
	case s.stranded && !s.Ready:
		// The note must be the same after a restart of the hub, which counts a stranded, silent cluster as failed.
		return notReady
	case p.weightless(s):
		return "has weight 0"
	case s.some((*cell).refuses):
		return "could not schedule the pods"
	case p.lead != nil && !s.cell(p.lead).targeted():
		return "gets no replica of " + p.lead.Name
	case p.serves(s) && s.some(func(c *cell) bool { return c.runs() && !c.hosts }):
		return "gets no replicas of a component in dependsOn"
	default:
		return "is no longer needed"
	}
}

// whyNoMore completes "the cluster ..." for one that takes no more replicas, for a reason other than room.
func (p *plan) whyNoMore(s *site) string {
	switch {
	case s.cause != "" || !s.open():
		return cmp.Or(s.cause, s.bar)
	case p.weightless(s) || s.some((*cell).refuses):
		return p.whyLeave(s)
	case s.chosen && p.lead != nil:
		return "gets no replica of " + p.lead.Name
	case s.chosen:
		return "has no replicas of a component in dependsOn"
	case s.misfit != nil:
		return "has no room"
	default:
		return "is not needed to fill the count"
	}
}

func (t *taint) phrase() string {
	if isDrain(*t) {
		return "is being drained"
	}
	return "has the taint " + (&corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}).ToString()
}

// list describes the first few sites by name, and counts the rest.
func list(sites []*site, describe func(*site) string) string {
	first := make([]*site, 0, maxNamed+1)
	for _, s := range sites {
		if len(first) == maxNamed && s.Name > first[maxNamed-1].Name {
			continue
		}
		at, _ := slices.BinarySearchFunc(first, s, func(a, b *site) int { return cmp.Compare(a.Name, b.Name) })
		first = slices.Insert(first, at, s)
		first = first[:min(len(first), maxNamed)]
	}
	parts := make([]string, len(sites))
	for i, s := range first {
		parts[i] = describe(s)
	}
	return text.List(parts, maxNamed)
}
