package placement

import (
	"cmp"
	"slices"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement/internal/room"
	"nave.dev/nave/pkg/hold"
)

// site is a cluster as one resource sees it, and what the decision gives it.
type site struct {
	*Cluster
	was     assignment.Share // the stored share
	healthy bool             // it is Ready, and reports its current order as healthy
	cells   []cell           // by unit.index
	// stopping is Current.Stopping.
	stopping bool

	weight int32
	rank   rank

	matches bool
	// bar says why it takes no new replicas, and cause why its share has to go. Each completes "the cluster ...", or is empty.
	bar, cause string
	failed     bool // the cause is a failover
	taint      *taint
	held       *hold.Hold // the bar is a freeze or a window

	// wasFailed says that an earlier decision failed the cluster over, or that it has a stand-in.
	wasFailed bool
	// data is Current.Data. staysWithData says that the share stays with that data: only an edit of the placement moves it.
	data          string
	staysWithData bool
	// pinned says that a taint would evict the share if it did not stay with its data.
	pinned bool
	// drainedAddOn says that the share is an add-on that `nave drain --all` removes, with no replacement.
	drainedAddOn bool

	// growthDoubted says that the cluster can add nodes, but that this work must not rely on that. See doubtGrowth.
	growthDoubted bool

	chosen      bool
	standsInFor string
	successor   string
	misfit      *misfit // why it was passed over for lack of room

	keepsCopy bool // its whole units wait for their replacements
	stranded  bool // it was not chosen, but has nowhere to go
	// callers is Current.Callers. withdrawing says that they are sent elsewhere, so that the share can end.
	callers     string
	withdrawing bool

	nodes  room.Nodes // what is free after reservations, and after the first `booked` units of the plan
	booked int
	loaded bool
}

// cell is one unit on one site. The embedded UnitShare is the one being decided.
type cell struct {
	assignment.UnitShare
	was  assignment.UnitShare // as stored
	seen Observed             // as the spoke reports it

	// wanted is what its autoscaler last asked for, or zero. ownBound is the part of the upper bound that its weight gives it.
	wanted, ownBound int32

	// overdue says that unschedulable replicas have waited here long enough to try another cluster.
	overdue bool

	hosts bool // the unit belongs here
	grows bool // the unit may get more replicas here

	before, ceiling int32 // scratch for a division
}

// rank says which clusters get new replicas first.
type rank struct {
	// orphaned says that the cluster already runs the resource, and that the hub is taking over orphans of it. See newPlan.
	orphaned   bool
	avoided    bool // by a PreferNoSchedule taint
	preference int64
	tieBreak   uint64
}

// compareTier puts the preferred cluster first. It returns zero if the two are equally preferred: in the same tier.
func (r rank) compareTier(other rank) int {
	if r.orphaned != other.orphaned {
		return firstIf(r.orphaned, other.orphaned)
	}
	if r.avoided != other.avoided {
		return firstIf(other.avoided, r.avoided)
	}
	return cmp.Compare(other.preference, r.preference)
}

// byRank returns the sites best first. It sorts keys without pointers, because swapping those needs no write barriers.
func byRank(sites []*site) []*site {
	type key struct {
		rank
		index int
	}
	keys := make([]key, len(sites))
	for i, s := range sites {
		keys[i] = key{s.rank, i}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if diff := a.compareTier(b.rank); diff != 0 {
			return diff
		}
		if a.tieBreak != b.tieBreak {
			return cmp.Compare(a.tieBreak, b.tieBreak)
		}
		return cmp.Compare(sites[a.index].Name, sites[b.index].Name)
	})
	sorted := make([]*site, len(sites))
	for i, k := range keys {
		sorted[i] = sites[k.index]
	}
	return sorted
}

// firstIf compares so that true sorts before false.
func firstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// hash is FNV-1a with a final mix; without the mix, similar cluster names would rank alike for every resource. It must not
// change, or an upgrade of the hub would move replicas.
func hash(seed uint64, text string) uint64 {
	h := seed ^ 0xcbf29ce484222325
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * 0x100000001b3
	}
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

func (s *site) cell(u *unit) *cell { return &s.cells[u.index] }

func (s *site) open() bool { return s.bar == "" }

func (s *site) some(test func(*cell) bool) bool {
	for i := range s.cells {
		if test(&s.cells[i]) {
			return true
		}
	}
	return false
}

func (c *cell) ran() bool      { return c.was.Replicas > 0 }
func (c *cell) runs() bool     { return c.Replicas > 0 }
func (c *cell) targeted() bool { return c.Target > 0 }
func (c *cell) growing() bool  { return c.Target > c.was.Replicas }

// filter returns the sites that pass a test, in the same sequence.
func filter(sites []*site, test func(*site) bool) (passed []*site) {
	for i, s := range sites {
		if test(s) {
			if passed == nil {
				passed = make([]*site, 0, len(sites)-i)
			}
			passed = append(passed, s)
		}
	}
	return passed
}
