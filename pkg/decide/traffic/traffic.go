// Package traffic decides which clusters callers are sent to: those of an exported Service, and those of a public name. Like
// the rest of package decide, it is pure.
package traffic

import (
	"slices"
	"time"

	"nave.dev/nave/pkg/decide/placement"
	"nave.dev/nave/pkg/schedule"
)

// Moment is when a decision is made. MostlySilent and WatchedSince are as in placement.Fleet.
type Moment struct {
	Now          time.Time
	MostlySilent bool
	WatchedSince time.Time
}

// Host is a cluster that runs the work behind a Service or a name.
type Host struct {
	*placement.Cluster
	// LosesWork says that the work is about to go from the cluster.
	LosesWork bool
	// FailoverAfter is how long the cluster keeps its callers while it is not Ready.
	FailoverAfter time.Duration
}

// standing is how fit a host is for callers, the fittest first.
type standing int

const (
	up standing = iota
	// cutOff is a host that is not Ready, and may well still serve.
	cutOff
	leaving
	// overdue has been cut off for too long. lost is not Ready either, and has no callers any more.
	overdue
	lost
	// fenced is known to run nothing.
	fenced
)

// standingOf is told whether callers are sent to the host now. It brings recheckAt forward to when time alone changes the answer.
func (m Moment) standingOf(host Host, listed bool, recheckAt *time.Time) standing {
	switch {
	case host.Fenced:
		return fenced
	case !host.Ready && !listed:
		return lost
	case !host.Ready && !m.MostlySilent && schedule.Reached(recheckAt, host.FailsAt(host.FailoverAfter, m.WatchedSince), m.Now):
		return overdue
	case host.LosesWork:
		return leaving
	case !host.Ready:
		return cutOff
	}
	return up
}

// worstListed returns the worst standing that gets callers, given those of all the hosts that have somewhere to send them. A
// host that is leaving keeps its callers until another is known to be up, and the last hosts keep theirs in any case.
func worstListed(standings []standing) standing {
	if len(standings) == 0 || slices.Min(standings) == up {
		return cutOff
	}
	return min(max(slices.Min(standings), leaving), lost)
}
