// Package apportion divides replicas in proportion to weights, by the Sainte-Laguë method.
//
// Each replica goes to the portion with the greatest weight/(2*count+1). With the weights 2 and 1, replicas go to the first,
// second, first, first, second, and so on. That sequence is fixed, so adding a replica never moves another.
package apportion

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
)

// MaxWeight is the greatest weight. A greater one counts as this.
const MaxWeight = 1 << 24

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
	open := make([]*Portion, 0, len(portions))
	var room int64
	var heaviest int32
	for i := range portions {
		if p := &portions[i]; p.Weight > 0 && p.Count < p.Limit {
			p.Weight = min(p.Weight, MaxWeight)
			open, heaviest = append(open, p), max(heaviest, p.Weight)
			room += int64(p.Limit - p.Count)
		}
	}
	if room <= int64(replicas) {
		for _, p := range open {
			p.Count = p.Limit
		}
		return replicas - int32(room)
	}

	// A quota is replicas per unit of weight, with enough binary places that one step adds at most one replica to each portion.
	places := bits.Len32(uint32(heaviest))
	quota := greatestQuota(open, replicas, places)
	var next []*Portion
	for _, p := range open {
		due := p.due(quota, places)
		replicas -= due - p.Count
		p.Count = due
		if p.due(quota+1, places) > due {
			next = append(next, p)
		}
	}
	// The rest is too few for the next step. This compares weight/(2*count+1) in integers, so that ties are exact.
	slices.SortStableFunc(next, func(a, b *Portion) int {
		return cmp.Compare(int64(b.Weight)*(2*int64(a.Count)+1), int64(a.Weight)*(2*int64(b.Count)+1))
	})
	for _, p := range next[:replicas] {
		p.Count++
	}
	return 0
}

// greatestQuota returns the greatest quota that the replicas suffice for. The portions must have room for more than those.
func greatestQuota(portions []*Portion, replicas int32, places int) int {
	tooGreat := func(quota int) bool {
		var needed int64
		for _, p := range portions {
			needed += int64(p.due(quota, places) - p.Count)
		}
		return needed > int64(replicas)
	}
	bound := 1
	for !tooGreat(bound) {
		bound *= 2
	}
	return sort.Search(bound, tooGreat) - 1
}

// due is how many replicas the portion has at a quota.
func (p *Portion) due(quota, places int) int32 {
	hi, lo := bits.Mul64(uint64(quota), uint64(p.Weight))
	if hi > 0 || lo>>places >= uint64(p.Limit) {
		return p.Limit
	}
	return max(p.Count, int32((lo+1<<(places-1))>>places))
}
