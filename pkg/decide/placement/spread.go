package placement

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// roominess grades a cluster's room for a new share.
type roominess uint8

const (
	enoughRoom roominess = iota
	// roomToCome is that of a cluster that can grow, and has nodes of the right kind already.
	roomToCome
	someRoom
	// roomUnseen is that of a cluster that can grow, and has no such node. It may have a node group at zero.
	roomUnseen
	// wrongNodes is enough for a demand that has no replicas now, and would have no node for any.
	wrongNodes
	noRoom
)

// picker chooses clusters one at a time, each time one whose label values have been picked least.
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
	grade    roominess
	graded   bool
}

func newPicker(keys []string) *picker {
	return &picker{keys: keys, uses: map[label]*int{}}
}

// pick chooses among sites, which are best first, until total clusters are chosen. It grades only the sites whose
// turn has come.
func (k *picker) pick(sites []*site, total int, grade func(*site) roominess) {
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

// keep is pick for sites that cannot be refused: they are graded only if there are too many.
func (k *picker) keep(sites []*site, total int, grade func(*site) roominess) {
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
			if values[i] = value; !ok {
				values[i] = "?" // no label has this value
			}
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
func (b *bucket) advance(grade func(*site) roominess) bool {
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
		if order := cmp.Compare(b.used(i), other.used(i)); order != 0 {
			return order
		}
	}
	mine, theirs := b.queue[0], other.queue[0]
	return cmp.Or(cmp.Compare(mine.grade, theirs.grade), cmp.Compare(mine.position, theirs.position))
}

// used puts a cluster without the label last: nothing shows that it adds to the spread.
func (b *bucket) used(key int) int {
	if b.uses[key] == nil {
		return math.MaxInt
	}
	return *b.uses[key]
}
