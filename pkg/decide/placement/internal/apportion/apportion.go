// Package apportion hands out seats in proportion to weights, by the Sainte-Laguë method.
//
// It is a divisor method: seats go out in one fixed order, so one more seat never takes a seat from anybody.
package apportion

import "math/bits"

// precision is the number of binary places in a quota. No weight exceeds 1<<precision, so the smallest step of a
// quota adds at most one seat to each claim.
const precision = 24

// MaxWeight is the greatest weight. A greater one counts as this.
const MaxWeight = 1 << precision

// Claim is one contender for seats.
type Claim struct {
	// Weight of zero gets no more seats.
	Weight int32
	// Seats is what the claim has. Fill only raises it.
	Seats int32
	// Limit is as far as Fill raises Seats.
	Limit int32
}

// Fill hands out more seats and returns how many of them nobody could take. Ties go to the earlier claim. The time
// taken grows with the logarithm of the number of seats.
func Fill(claims []Claim, seats int32) (left int32) {
	if seats <= 0 {
		return 0
	}
	open := queue{claims: claims, order: make([]int32, 0, len(claims))}
	var room int64
	for i := range claims {
		if c := &claims[i]; c.Weight > 0 && c.Seats < c.Limit {
			c.Weight = min(c.Weight, MaxWeight)
			open.order = append(open.order, int32(i))
			room += int64(c.Limit - c.Seats)
		}
	}
	if room <= int64(seats) {
		for _, i := range open.order {
			claims[i].Seats = claims[i].Limit
		}
		return seats - int32(room)
	}
	open.oneByOne(seats - open.inBulk(seats))
	return 0
}

// due is how many seats the claim has at a quota of seats per unit of weight.
func (c Claim) due(quota uint64) int32 {
	hi, lo := bits.Mul64(quota, uint64(c.Weight))
	if hi > 0 || lo>>precision >= uint64(c.Limit) {
		return c.Limit
	}
	return max(c.Seats, int32((lo+1<<(precision-1))>>precision))
}

// queue holds the claims that can take a seat. As a heap, it has the next to get one on top.
type queue struct {
	claims []Claim
	order  []int32
}

// inBulk hands out all but about one seat for each claim, and returns how many that was.
func (q *queue) inBulk(seats int32) int32 {
	var low, high uint64 // high is zero until a quota proves too generous
	var given int64
	for int64(seats)-given > int64(len(q.order)) && high != low+1 {
		quota := (low + high) / 2
		if high == 0 {
			quota = max(low*4, 1<<precision)
		}
		if n := q.cost(quota); n <= int64(seats) {
			low, given = quota, n
		} else {
			high = quota
		}
	}
	open := q.order[:0]
	for _, i := range q.order {
		c := &q.claims[i]
		if c.Seats = c.due(low); c.Seats < c.Limit {
			open = append(open, i)
		}
	}
	q.order = open
	return int32(given)
}

func (q *queue) cost(quota uint64) (seats int64) {
	for _, i := range q.order {
		seats += int64(q.claims[i].due(quota) - q.claims[i].Seats)
	}
	return seats
}

func (q *queue) oneByOne(seats int32) {
	for i := len(q.order)/2 - 1; i >= 0; i-- {
		q.sink(i)
	}
	for range seats {
		next := &q.claims[q.order[0]]
		if next.Seats++; next.Seats == next.Limit {
			last := len(q.order) - 1
			q.order[0] = q.order[last]
			q.order = q.order[:last]
		}
		q.sink(0)
	}
}

// sink restores the heap below a position. container/heap would spend most of its time calling through an interface.
func (q *queue) sink(at int) {
	for child := 2*at + 1; child < len(q.order); at, child = child, 2*child+1 {
		if child+1 < len(q.order) && q.before(q.order[child+1], q.order[child]) {
			child++
		}
		if !q.before(q.order[child], q.order[at]) {
			return
		}
		q.order[at], q.order[child] = q.order[child], q.order[at]
	}
}

// before compares weight/(2*seats+1) in integers, so that ties are exact.
func (q *queue) before(i, j int32) bool {
	a, b := &q.claims[i], &q.claims[j]
	left, right := int64(a.Weight)*(2*int64(b.Seats)+1), int64(b.Weight)*(2*int64(a.Seats)+1)
	return left > right || left == right && i < j
}
