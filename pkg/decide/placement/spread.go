package placement

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// roomGrade grades a cluster's room for a new share.
type roomGrade uint8

// The grades, best first.
const (
	enoughRoom roomGrade = iota
	// roomToCome means that the cluster can add nodes, and already has some of the right kind.
	roomToCome
	// someRoom means room for one replica, but not for an even part of the divided replicas.
	someRoom
	// roomUnseen means that the cluster can add nodes, but has none of the right kind. It may have a node group at zero.
	roomUnseen
	// wrongNodes means that an autoscaled unit has no replicas now, and would find no node if it were scaled up.
	wrongNodes
	noRoom
)

// picker implements spreadBy. It chooses one cluster at a time, always a cluster whose label values have been chosen least
// often. With spreadBy [region] and clusters in eu, eu and us, the second choice is in the other region than the first. Room
// and then rank break ties.
type picker struct {
	keys   []string
	uses   map[label]int
	picked int
}

type label struct{ key, value string }

// bucket holds the candidates that have the same values for all keys.
type bucket struct {
	queue   []candidate
	cramped []candidate // those with less than enoughRoom; they follow the queue
}

type candidate struct {
	*site
	position int
	grade    roomGrade
	graded   bool
}

func newPicker(keys []string) *picker {
	return &picker{keys: keys, uses: map[label]int{}}
}

// pick chooses from sites, which are sorted best first, until total clusters are chosen. Grading is costly, so a site is
// graded only when it comes up.
func (k *picker) pick(sites []*site, total int, grade func(*site) roomGrade) {
	if k.picked >= total {
		return
	}
	buckets := k.sort(sites)
	for k.picked < total {
		var best *bucket
		for _, b := range buckets {
			if b.advance(grade) && (best == nil || k.compare(b.queue[0], best.queue[0]) < 0) {
				best = b
			}
		}
		if best == nil {
			return
		}
		k.take(best.queue[0].site)
		best.queue = best.queue[1:]
	}
}

// keep is pick for sites that already have a share. They are all chosen, whatever their room, unless there are too many.
func (k *picker) keep(sites []*site, total int, grade func(*site) roomGrade) {
	if k.picked+len(sites) > total {
		k.pick(sites, total, grade)
		return
	}
	for _, s := range sites {
		k.take(s)
	}
}

func (k *picker) sort(sites []*site) []*bucket {
	var buckets []*bucket
	byValues := map[string]*bucket{}
	values := make([]string, len(k.keys))
	for position, s := range sites {
		for i, key := range k.keys {
			value, ok := s.Labels[key]
			if !ok {
				value = "?" // no label has this value
			}
			values[i] = value
		}
		id := strings.Join(values, ",")
		b := byValues[id]
		if b == nil {
			b = &bucket{}
			byValues[id], buckets = b, append(buckets, b)
		}
		b.queue = append(b.queue, candidate{site: s, position: position})
	}
	return buckets
}

func (k *picker) take(s *site) {
	s.chosen = true
	k.picked++
	for _, key := range k.keys {
		if value, ok := s.Labels[key]; ok {
			k.uses[label{key, value}]++
		}
	}
}

// advance brings the bucket's best candidate to the head of its queue, and reports whether there is one.
func (b *bucket) advance(grade func(*site) roomGrade) bool {
	for len(b.queue) > 0 && !b.queue[0].graded {
		head := &b.queue[0]
		head.grade, head.graded = grade(head.site), true
		if head.grade != enoughRoom && head.grade != noRoom {
			b.cramped = append(b.cramped, *head)
		}
		if head.grade != enoughRoom {
			b.queue = b.queue[1:]
		}
	}
	if len(b.queue) == 0 {
		slices.SortStableFunc(b.cramped, func(x, y candidate) int { return cmp.Compare(x.grade, y.grade) })
		b.queue, b.cramped = b.cramped, nil
	}
	return len(b.queue) > 0
}

func (k *picker) compare(a, b candidate) int {
	for _, key := range k.keys {
		if diff := cmp.Compare(k.used(a, key), k.used(b, key)); diff != 0 {
			return diff
		}
	}
	return cmp.Or(cmp.Compare(a.grade, b.grade), cmp.Compare(a.position, b.position))
}

// used returns how often the candidate's value of a key has been chosen. A cluster without the label comes last, since nothing
// shows that it adds to the spread.
func (k *picker) used(c candidate, key string) int {
	if value, ok := c.Labels[key]; ok {
		return k.uses[label{key, value}]
	}
	return math.MaxInt
}
