package placement

import (
	"cmp"
	"slices"

	"nave.dev/nave/pkg/assignment"
	"nave.dev/nave/pkg/decide/placement/internal/room"
)

// site is a cluster as one resource sees it, and what the decision gives it.
type site struct {
	*Cluster
	was     assignment.Share
	healthy bool   // it is Ready, and reports its present order as healthy
	slots   []slot // by unit.index

	weight int32
	rank   rank

	matches bool
	bar     bar   // why it takes no new replicas
	cause   cause // why its share has to go
	taint   *taint

	// wasFailed says that an earlier decision failed the cluster over, or that it has a stand-in.
	wasFailed bool
	// data is Current.Data. anchored says that the share stays with it, so that only an edit of the placement moves it.
	data     string
	anchored bool
	// pinned says that a taint would evict the share if it were not anchored.
	pinned bool
	// dismissed says that the share is an add-on that a drain takes away, with no replacement.
	dismissed bool

	// doubted says that the cluster can grow, but that the work must not wait there for a node that may never come.
	doubted bool

	chosen      bool
	standsInFor string
	misfit      *misfit // why it was passed over for lack of room

	keepsCopy bool // its whole units wait for their replacements
	stranded  bool // it was not chosen, but has nowhere to go

	nodes  room.Nodes // what is free after reservations and the first `booked` units
	booked int
	loaded bool
}

// slot is one unit on one site. The embedded UnitShare is the one being decided.
type slot struct {
	assignment.UnitShare
	was  assignment.UnitShare
	seen Observed

	// overdue says that replicas have waited here for as long as it is worth it.
	overdue bool

	hosts bool // the unit belongs here
	grows bool // and may have more replicas here than it has

	before, ceiling int32 // scratch for a division
}

// rank orders clusters for new replicas.
type rank struct {
	// orphaned says that the cluster runs the resource already, while the hub has forgotten that of some cluster.
	orphaned   bool
	avoided    bool
	preference int64
	lot        uint64
}

// compareTier puts the preferred cluster first, and returns zero where the placement prefers neither.
func (r rank) compareTier(other rank) int {
	if r.orphaned != other.orphaned {
		return firstIf(r.orphaned, other.orphaned)
	}
	if r.avoided != other.avoided {
		return firstIf(other.avoided, r.avoided)
	}
	return cmp.Compare(other.preference, r.preference)
}

// byRank returns the sites best first. It sorts keys without pointers, which cost the collector nothing to swap.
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
		if order := a.compareTier(b.rank); order != 0 {
			return order
		}
		if a.lot != b.lot {
			return cmp.Compare(a.lot, b.lot)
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

// hash is FNV-1a with a final mix, without which similar names would rank alike for every resource. Stored shares
// depend on it: a change would move replicas when the hub is upgraded.
func hash(seed uint64, text string) uint64 {
	h := seed ^ 0xcbf29ce484222325
	for i := range len(text) {
		h = (h ^ uint64(text[i])) * 0x100000001b3
	}
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

func (s *site) slot(u *unit) *slot { return &s.slots[u.index] }

func (s *site) open() bool { return s.bar == notBarred }

func (s *site) some(test func(*slot) bool) bool {
	for i := range s.slots {
		if test(&s.slots[i]) {
			return true
		}
	}
	return false
}

func (l *slot) ran() bool      { return l.was.Replicas > 0 }
func (l *slot) runs() bool     { return l.Replicas > 0 }
func (l *slot) targeted() bool { return l.Target > 0 }
func (l *slot) growing() bool  { return l.Target > l.was.Replicas }

// filter returns the sites that pass a test, in the same order.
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
