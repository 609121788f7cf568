package workers

import (
	"cmp"
	"slices"
	"time"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/schedule"
	"nave.dev/nave/spoke/internal/pods"
)

const (
	// A failed worker is replaced once it is firstBackoff old. Each further one in its place waits twice as long.
	firstBackoff   = 5 * time.Second
	longestBackoff = 5 * time.Minute
	// startPatience is how long a worker may be on a node without ever having been ready. If a ready worker fails after this long,
	// its replacement starts with no backoff.
	startPatience = 10 * time.Minute
	// goingPatience is how long past its grace period a terminating worker counts against maxWorkers. On a dead node it never
	// goes.
	goingPatience = 30 * time.Second
	// createBurst bounds one pass, so that a large pool holds up no other.
	createBurst = 20
)

// demand is what a pool should have on this cluster.
type demand struct {
	template                     string
	minIdle, maxWorkers, waiting int
	// owed is what the last plan has deferred.
	owed []assignment.NewWorker
	// refillAt is when to replace claimed workers, unless the idle workers run out earlier.
	refillAt time.Time
}

// plan is one step towards a demand. Its workers are created before any is retired.
type plan struct {
	create []assignment.NewWorker
	retire []*worker
	// deferred are replacements for which there is no room until their predecessors have gone.
	deferred []assignment.NewWorker
	// recheckAt is when time alone changes the plan, or zero.
	recheckAt time.Time

	// The workers that stay. Those that are idle, starting or broken have the demand's template.
	claimed, outdated, idle, starting, broken []*worker
}

// replenish never touches a claimed worker. It keeps outdated idle ones for as long as their replacements are not
// ready, so that a bad template leaves the pool working.
func replenish(d demand, all []*worker, now time.Time) plan {
	var p plan
	for _, w := range slices.SortedFunc(slices.Values(all), oldestFirst) {
		p.classify(w, d.template, now)
	}
	wanted := max(min(d.minIdle+d.waiting, d.maxWorkers-len(p.claimed)), 0)
	left := wanted
	for _, group := range []*[]*worker{&p.idle, &p.starting, &p.broken} {
		left -= p.keep(group, left)
	}
	p.keep(&p.outdated, wanted-len(p.idle))

	replacements := p.giveUpOnBroken(now)
	if d.refillAt.After(now) && len(p.idle) > d.waiting {
		left = min(left, len(d.owed))
		schedule.BringForward(&p.recheckAt, d.refillAt)
	}
	replacements = append(replacements, slices.Concat(d.owed, make([]assignment.NewWorker, left))[:left]...)
	taken := 0
	for _, w := range all {
		if p.takesPlace(w, now) {
			taken++
		}
	}
	room := max(d.maxWorkers-taken, 0)
	p.create = replacements[:min(len(replacements), room, createBurst)]
	p.deferred = slices.DeleteFunc(slices.Clone(replacements[len(p.create):]), func(r assignment.NewWorker) bool { return r.Failures == 0 })
	if stuck := room == 0 && len(replacements) > 0 && taken == len(p.claimed)+len(p.outdated)+len(p.idle); stuck {
		p.keep(&p.outdated, len(p.outdated)-1)
	}
	return p
}

func (p *plan) classify(w *worker, template string, now time.Time) {
	switch {
	case w.going() || (w.claimed() && w.ended):
		// A step's worker stays after its end, for its log.
	case w.claimed():
		p.claimed = append(p.claimed, w)
	case w.template() != template && w.idle(now):
		p.outdated = append(p.outdated, w)
	case w.template() != template:
		p.retire = append(p.retire, w)
	case w.idle(now):
		p.idle = append(p.idle, w)
	case w.ready():
		p.starting = append(p.starting, w)
		schedule.BringForward(&p.recheckAt, w.idleFrom())
	case w.ended || w.wasReady || (w.scheduled && !w.CreationTimestamp.Add(startPatience).After(now)):
		p.broken = append(p.broken, w)
	default:
		// A worker that has no node is left for the scheduler to try again.
		p.starting = append(p.starting, w)
		if w.scheduled {
			schedule.BringForward(&p.recheckAt, w.CreationTimestamp.Add(startPatience))
		}
	}
}

// keep retires all of a group but its first few, and returns how many are left.
func (p *plan) keep(group *[]*worker, few int) int {
	few = min(max(few, 0), len(*group))
	p.retire, *group = append(p.retire, (*group)[few:]...), (*group)[:few]
	return few
}

// giveUpOnBroken retires the broken workers whose backoff is over. Until then each stays, since the pod itself is what remembers
// the failure.
func (p *plan) giveUpOnBroken(now time.Time) (replacements []assignment.NewWorker) {
	for _, w := range p.broken {
		due := w.CreationTimestamp.Add(min(firstBackoff<<min(w.failures(), 10), longestBackoff))
		switch {
		case due.After(now):
			schedule.BringForward(&p.recheckAt, due)
			continue
		case w.wasReady && now.Sub(w.CreationTimestamp.Time) > startPatience:
			replacements = append(replacements, assignment.NewWorker{})
		default:
			failure := failureOf(w)
			replacements = append(replacements, assignment.NewWorker{Failures: w.failures() + 1, LastFailure: failure.Reason + ": " + failure.Message})
		}
		p.retire = append(p.retire, w)
	}
	return replacements
}

func failureOf(broken *worker) *pods.Fault {
	return cmp.Or(broken.fault, &pods.Fault{Reason: "WorkerNotReady", Message: "it does not start, or does not pass its probes"})
}

// takesPlace reports whether a worker counts against maxWorkers.
func (p *plan) takesPlace(w *worker, now time.Time) bool {
	if w.ended {
		return false
	}
	if !w.going() {
		return true
	}
	return !schedule.Reached(&p.recheckAt, w.DeletionTimestamp.Add(goingPatience), now)
}
