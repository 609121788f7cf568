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

	units []*unit // in the order in which they are placed
	sites []*site // the clusters that match or have a share, best rank first

	// divided says that there are replicas to divide. Otherwise each chosen cluster runs a whole copy.
	divided bool
	// idle says that no replicas are asked for.
	idle bool
	// someAnchored says that a share stays with its data. No replicas are rebalanced then.
	someAnchored bool
	// frozen is set if the placement is invalid or matches nothing. Then what runs is scaled, and nothing moves.
	frozen *Problem
	// wanted is how many clusters a count asks for and the replicas can occupy.
	wanted int
	// vacancy says that the count had a place for a cluster with no share.
	vacancy bool

	waiting   bool
	recheckAt time.Time
}

func newPlan(fleet Fleet, request Request) *plan {
	p := &plan{fleet: fleet, request: request, idle: true}
	var err error
	p.policy, err = newPolicy(&request)
	p.units = orderUnits(request.Demand.Units, p.divides())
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
	listsOrphan := func(s *site) bool {
		_, lists := s.Orphan(request.Key)
		return lists
	}
	// Clusters strike an orphan off one by one as their orders arrive, which must not change their ranks among each other.
	takingOver := slices.ContainsFunc(p.sites, listsOrphan)
	for _, s := range p.sites {
		orphaned := listsOrphan(s) || takingOver && s.was.Active
		s.weight, s.rank = p.weightOf(s.Cluster), rank{orphaned: orphaned, preference: p.preferenceFor(s.Cluster), lot: hash(seed, s.Name)}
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
	shares := p.shares()
	return Decision{Shares: shares, Problem: problem, Summary: p.summary(), Waiting: p.waiting, RecheckAt: p.recheckAt}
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
		if match := p.match.Matches(c); !c.Leaving && (match || current) {
			relevant, matches = append(relevant, c), append(matches, match)
		}
	}
	n := len(p.units)
	sites, slots := make([]site, len(relevant)), make([]slot, len(relevant)*n)
	p.sites = make([]*site, len(relevant))
	replaced, selectsOwnNodes := map[string]bool{}, SelectsOwnNodes(p.request.Demand)
	for i, c := range relevant {
		if selectsOwnNodes(c) {
			c = c.unlabelled()
		}
		s := &sites[i]
		s.Cluster, s.matches, s.slots = c, matches[i], slots[i*n:(i+1)*n]
		if current, ok := p.request.Current[c.Name]; ok {
			p.recall(s, current)
		}
		if s.was.StandsInFor != "" && s.was.Chosen() {
			replaced[s.was.StandsInFor] = true
		}
		p.sites[i] = s
	}
	// A stand-in is stored before the share that it replaces, so it may be the only record of a failover.
	for _, s := range p.sites {
		s.wasFailed = s.was.FailedOver || !s.Ready && s.was.Active && replaced[s.Name]
	}
}

// recall loads a site's stored share and its report.
func (p *plan) recall(s *site, current Current) {
	s.was = current.Share
	s.healthy = s.Ready && s.was.Active && current.Ready
	s.data, s.anchored = current.Data, s.was.Active && current.Data != "" && !p.leavesData
	p.someAnchored = p.someAnchored || s.anchored
	for _, u := range p.units {
		l := s.slot(u)
		l.was = s.was.Unit(u.Name, u.index)
		l.Refused = l.was.Refused && s.was.RefusedRevision == p.request.Revision
		l.seen = current.Units[u.Name]
		l.Unconfirmed = !s.healthy && l.was.Unconfirmed
		if !s.was.Active {
			l.was.Replicas, l.was.Target = 0, 0
			l.Unconfirmed, l.seen = l.seen.Ready > 0, Observed{}
		}
		_, counted := current.Units[u.Name]
		p.timeWait(s, u, counted || s.healthy)
		if s.healthy && !counted {
			l.seen.Ready = l.was.Replicas
		} else if s.healthy {
			l.seen.Scheduled = max(l.seen.Scheduled, l.was.Replicas)
		}
		l.seen.Scheduled = max(l.seen.Scheduled, l.seen.Ready)
	}
}

// findHosts marks the chosen clusters that have what the unit depends on.
func (p *plan) findHosts(u *unit) {
	for _, s := range p.sites {
		l := s.slot(u)
		l.hosts, l.grows = s.chosen || p.frozen != nil && l.was.Target > 0, s.chosen && s.open()
		for _, need := range u.needs {
			dep := s.slot(need)
			if dep.targeted() {
				continue
			}
			// A new dependency that the cluster cannot take is no reason to move what runs there.
			neverCame := !dep.ran() && (!s.open() || !need.divided)
			l.grows = false
			l.hosts = l.hosts && l.ran() && (s.anchored || p.frozen != nil || neverCame)
		}
	}
}

// replicate gives every host the full count of a whole unit, as far as it may grow.
func (p *plan) replicate(u *unit) {
	for _, s := range p.sites {
		l := s.slot(u)
		switch {
		case !l.hosts:
		case !l.grows || l.was.Replicas >= u.Replicas:
			l.Target = min(u.Replicas, l.was.Replicas)
		case p.onlyWhatFits() && !s.inherits() && !s.addsNodesFor(l):
			l.Target = l.was.Replicas + min(u.Replicas-l.was.Replicas, p.freeFor(s, u).Fit(u.pod))
		default:
			l.Target = u.Replicas
		}
	}
}
