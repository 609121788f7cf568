// Package apportion divides replicas in proportion to weights, by the Sainte-Laguë method.
//
// Each replica goes to the portion with the greatest weight/(2*count+1). With the weights 2 and 1, replicas go to the first,
// second, first, first, second, and so on. That sequence is fixed, so adding a replica never moves another.
package apportion

import "math/bits"

// precision is the number of binary places in a quota, which is replicas per unit of weight. No weight exceeds 1<<precision,
// so the smallest step of a quota adds at most one replica to each portion.
const precision = 24

// MaxWeight is the greatest weight. A greater one counts as this.
const MaxWeight = 1 << precision

// Portion is one cluster's part of the replicas.
type Portion struct {
	// Weight sets the proportion. With zero, the portion gets no more replicas.
	Weight int32
	// Count is how many replicas the portion has. Fill only raises it.
	Count int32
	// Limit is the most that Fill raises Count to.
	Limit int32
}

// Fill hands out more replicas and returns how many of them nobody could take. Ties go to the earlier portion. The time
// taken grows with the logarithm of the number of replicas.
func Fill(portions []Portion, replicas int32) (left int32) {
	if replicas <= 0 {
		return 0
	}
	open := queue{portions: portions, heap: make([]int32, 0, len(portions))}
	var room int64
	for i := range portions {
		if p := &portions[i]; p.Weight > 0 && p.Count < p.Limit {
			p.Weight = min(p.Weight, MaxWeight)
			open.heap = append(open.heap, int32(i))
			room += int64(p.Limit - p.Count)
		}
	}
	if room <= int64(replicas) {
		for _, i := range open.heap {
			portions[i].Count = portions[i].Limit
		}
		return replicas - int32(room)
	}
	open.oneByOne(replicas - open.inBulk(replicas))
	return 0
}

// due is how many replicas the portion has at a quota.
func (p Portion) due(quota uint64) int32 {
	hi, lo := bits.Mul64(quota, uint64(p.Weight))
	if hi > 0 || lo>>precision >= uint64(p.Limit) {
		return p.Limit
	}
	return max(p.Count, int32((lo+1<<(precision-1))>>precision))
}

// queue holds the portions that can take a replica. As a heap, it has the next to get one on top.
type queue struct {
	portions []Portion
	heap     []int32
}

// inBulk searches for a quota that hands out all but about one replica for each portion, and returns how many it handed out.
func (q *queue) inBulk(replicas int32) int32 {
	var low, high uint64 // high is zero until a quota proves too generous
	var given int64
	for int64(replicas)-given > int64(len(q.heap)) && high != low+1 {
		quota := (low + high) / 2
		if high == 0 {
			quota = max(low*4, 1<<precision)
		}
		if n := q.cost(quota); n <= int64(replicas) {
			low, given = quota, n
		} else {
			high = quota
		}
	}
	open := q.heap[:0]
	for _, i := range q.heap {
		p := &q.portions[i]
		p.Count = p.due(low)
		if p.Count < p.Limit {
			open = append(open, i)
		}
	}
	q.heap = open
	return int32(given)
}

func (q *queue) cost(quota uint64) (replicas int64) {
	for _, i := range q.heap {
		replicas += int64(q.portions[i].due(quota) - q.portions[i].Count)
	}
	return replicas
}

func (q *queue) oneByOne(replicas int32) {
	for i := len(q.heap)/2 - 1; i >= 0; i-- {
		q.sink(i)
	}
	for range replicas {
		next := &q.portions[q.heap[0]]
		next.Count++
		if next.Count == next.Limit {
			last := len(q.heap) - 1
			q.heap[0] = q.heap[last]
			q.heap = q.heap[:last]
		}
		q.sink(0)
	}
}

// sink restores the heap below a position. container/heap would spend most of its time calling through an interface.
func (q *queue) sink(at int) {
	for child := 2*at + 1; child < len(q.heap); at, child = child, 2*child+1 {
		if child+1 < len(q.heap) && q.before(q.heap[child+1], q.heap[child]) {
			child++
		}
		if !q.before(q.heap[child], q.heap[at]) {
			return
		}
		q.heap[at], q.heap[child] = q.heap[child], q.heap[at]
	}
}

// before compares weight/(2*count+1) in integers, so that ties are exact.
func (q *queue) before(i, j int32) bool {
	a, b := &q.portions[i], &q.portions[j]
	left, right := int64(a.Weight)*(2*int64(b.Count)+1), int64(b.Weight)*(2*int64(a.Count)+1)
	return left > right || left == right && i < j
}
