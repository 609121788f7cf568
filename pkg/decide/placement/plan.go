package placement

import (
	"slices"
	"time"
)

// plan is one decision in the making.
type plan struct {
	policy
	fleet   Fleet
	request Request

	units []*unit // sorted by when they are placed
	sites []*site // the clusters that match or have a share, best rank first

	// lead is set if the units stay together. See together.go.
	lead *unit

	// divided says that there are replicas to divide. Otherwise each chosen cluster runs a whole copy.
	divided bool
	// idle says that no replicas are asked for.
	idle bool
	// someStayWithData says that some share stays with its data. No replicas are rebalanced then.
	someStayWithData bool
	// frozen is set if the placement is invalid or matches nothing. Running units are then still scaled, but nothing moves.
	frozen *Problem
	// wanted is the count, or fewer if there are too few replicas to give each cluster one.
	wanted int
	// vacancy says that the clusters which have a share did not fill the count.
	vacancy bool

	// successor is the cluster that would have been chosen, if handover did not say that it has to wait. See exclusive.go.
	successor *site
	handover  string

	waiting   bool
	recheckAt time.Time
}

func newPlan(fleet Fleet, request Request) *plan {
	p := &plan{fleet: fleet, request: request, idle: true}
	var err error
	p.policy, err = newPolicy(&request)
	p.units, p.lead = sortUnits(request.Demand, p.divides())
	for _, u := range p.units {
		p.idle = p.idle && u.Replicas == 0
		p.divided = p.divided || u.divided && u.Replicas > 0
	}
	p.gather()
	if err != nil {
		p.freeze(&Problem{ReasonInvalidPlacement, "placement." + err.Error()})
	} else if !slices.ContainsFunc(p.sites, func(s *site) bool { return s.matches && s.admits(&p.request) }) {
		p.freeze(p.nothingMatches())
	}
	seed := hash(0, request.Key)
	listsOrphan := func(s *site) bool { return s.listsOrphan(request.Key) }
	// A restored hub finds the resource running on clusters that it has no share for: orphans. Those clusters rank first, so
	// that the hub takes the work over where it runs. A cluster stops listing the orphan once its order arrives, so clusters
	// with a share rank first too. Otherwise the ranks would change in the middle of the takeover.
	takingOver := slices.ContainsFunc(p.sites, listsOrphan)
	for _, s := range p.sites {
		orphaned := listsOrphan(s) || takingOver && s.was.Active
		s.weight, s.rank = p.weightOf(s.Cluster), rank{orphaned: orphaned, preference: p.preferenceFor(s.Cluster), tieBreak: hash(seed, s.Name)}
		p.assess(s)
	}
	p.sites = byRank(p.sites)
	p.doubtGrowth()
	return p
}

func (p *plan) decide() Decision {
	p.allowSpills()
	p.choose()
	for _, u := range p.units {
		p.findHosts(u)
		if u.divided {
			p.divide(u)
		} else {
			p.replicate(u)
		}
	}
	p.forgetEmptiedPlaces()
	p.hold()
	p.divideBounds()
	p.restartWaits()
	problem := p.problem()
	p.rememberRefusals(problem)
	problem = both(p.breakBeforeMake(), problem)
	held, problem := p.heldBack(problem)
	shares := p.shares()
	return Decision{Shares: shares, Problem: problem, Held: held, Summary: p.summary(), Handover: p.handover, Waiting: p.waiting, RecheckAt: p.recheckAt}
}

func (p *plan) freeze(why *Problem) {
	p.frozen, p.count, p.weights = why, 0, nil
}

// gather makes a site of each cluster that matches or has a share.
func (p *plan) gather() {
	relevant := make([]*Cluster, 0, len(p.fleet.Clusters))
	matches := make([]bool, 0, len(p.fleet.Clusters))
	for _, c := range p.fleet.Clusters {
		_, current := p.request.Current[c.Name]
		if match := p.match.Matches(c) && c.knownTo(&p.request); !c.Leaving && (match || current) {
			relevant, matches = append(relevant, c), append(matches, match)
		}
	}
	n := len(p.units)
	sites, cells := make([]site, len(relevant)), make([]cell, len(relevant)*n)
	p.sites = make([]*site, len(relevant))
	replaced, selectsOwnNodes := map[string]bool{}, SelectsOwnNodes(p.request.Demand)
	for i, c := range relevant {
		if selectsOwnNodes(c) {
			c = c.unlabelled()
		}
		s := &sites[i]
		s.Cluster, s.matches, s.cells = c, matches[i], cells[i*n:(i+1)*n]
		if current, ok := p.request.Current[c.Name]; ok {
			p.loadShare(s, current)
		}
		if s.was.StandsInFor != "" && s.was.Chosen() {
			replaced[s.was.StandsInFor] = true
		}
		p.sites[i] = s
	}
	// A stand-in's share is stored before the share that it replaces is updated. If the hub stopped between the two writes,
	// StandsInFor is the only sign of the failover.
	for _, s := range p.sites {
		s.wasFailed = s.was.FailedOver || !s.Ready && s.was.Active && replaced[s.Name]
	}
}

// loadShare loads a site's stored share and its report.
func (p *plan) loadShare(s *site, current Current) {
	s.was, s.stopping, s.callers = current.Share, current.Stopping, current.Callers
	s.healthy = s.Ready && s.was.Active && current.Ready
	s.data, s.staysWithData = current.Data, s.was.Active && current.Data != "" && !p.leavesData
	p.someStayWithData = p.someStayWithData || s.staysWithData
	for _, u := range p.units {
		c := s.cell(u)
		c.was = s.was.Unit(u.Name, u.index)
		c.Refused = c.was.Refused && s.was.RefusedRevision == p.request.Revision
		c.seen, c.wanted = current.Units[u.Name], current.Wanted[u.Name]
		c.Unconfirmed = !s.healthy && c.was.Unconfirmed
		if !s.was.Active {
			c.was.Replicas, c.was.Target = 0, 0
			c.Unconfirmed, c.seen, c.wanted = c.seen.Ready > 0, Observed{}, 0
		}
		_, counted := current.Units[u.Name]
		p.timeWait(s, u, counted || s.healthy)
		if s.healthy && !counted {
			c.seen.Ready = c.was.Replicas
		} else if s.healthy {
			c.seen.Scheduled = max(c.seen.Scheduled, c.was.Replicas)
		}
		c.seen.Scheduled = max(c.seen.Scheduled, c.seen.Ready)
	}
}

// findHosts marks where a unit may run (hosts) and where it may get more replicas (grows): on the chosen clusters that have
// replicas of every unit that it depends on.
func (p *plan) findHosts(u *unit) {
	for _, s := range p.sites {
		c := s.cell(u)
		c.hosts, c.grows = s.chosen || p.frozen != nil && c.was.Target > 0, s.chosen && s.open()
		for _, need := range u.needs {
			dep := s.cell(need)
			if dep.targeted() {
				continue
			}
			// The running replicas stay if dependsOn gains a unit that the cluster cannot take, as under a cordon.
			neverCame := !dep.ran() && (!s.open() || !need.divided) && need != p.lead
			c.grows = false
			c.hosts = c.hosts && c.ran() && (s.staysWithData || p.frozen != nil || neverCame)
		}
	}
}

// replicate sets the targets of a whole unit: all its replicas on every host, as far as the host may grow.
func (p *plan) replicate(u *unit) {
	for _, s := range p.sites {
		c := s.cell(u)
		switch {
		case !c.hosts:
		case !c.grows || c.was.Replicas >= u.Replicas:
			c.Target = min(u.Replicas, c.was.Replicas)
		case p.onlyWhatFits() && !s.runsOrphan() && !s.addsNodesFor(c):
			c.Target = c.was.Replicas + min(u.Replicas-c.was.Replicas, p.freeFor(s, u).Fit(u.pod))
		default:
			c.Target = u.Replicas
		}
	}
}
