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
	uses   map[label]*int
	picked int
}

type label struct{ key, value string }

// bucket holds the candidates that have the same values for all keys.
type bucket struct {
	uses    []*int // by key; nil where the label is missing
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
	return &picker{keys: keys, uses: map[label]*int{}}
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
			if b.advance(grade) && (best == nil || b.compare(best) < 0) {
				best = b
			}
		}
		if best == nil {
			return
		}
		k.take(best)
	}
}

// keep is pick for sites that already have a share. They are all chosen, whatever their room, unless there are too many.
func (k *picker) keep(sites []*site, total int, grade func(*site) roomGrade) {
	if k.picked+len(sites) > total {
		k.pick(sites, total, grade)
		return
	}
	for _, b := range k.sort(sites) {
		for len(b.queue) > 0 {
			k.take(b)
		}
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
			b = &bucket{uses: k.counters(s)}
			byValues[id], buckets = b, append(buckets, b)
		}
		b.queue = append(b.queue, candidate{site: s, position: position})
	}
	return buckets
}

func (k *picker) counters(s *site) []*int {
	counters := make([]*int, len(k.keys))
	for i, key := range k.keys {
		if value, ok := s.Labels[key]; ok {
			if k.uses[label{key, value}] == nil {
				k.uses[label{key, value}] = new(int)
			}
			counters[i] = k.uses[label{key, value}]
		}
	}
	return counters
}

func (k *picker) take(b *bucket) {
	b.queue[0].chosen = true
	b.queue = b.queue[1:]
	k.picked++
	for _, uses := range b.uses {
		if uses != nil {
			*uses++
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

func (b *bucket) compare(other *bucket) int {
	for i := range b.uses {
		if diff := cmp.Compare(b.used(i), other.used(i)); diff != 0 {
			return diff
		}
	}
	mine, theirs := b.queue[0], other.queue[0]
	return cmp.Or(cmp.Compare(mine.grade, theirs.grade), cmp.Compare(mine.position, theirs.position))
}

// used returns how often the bucket's value of a key has been chosen. A cluster without the label comes last, since nothing
// shows that it adds to the spread.
func (b *bucket) used(key int) int {
	if b.uses[key] == nil {
		return math.MaxInt
	}
	return *b.uses[key]
}
