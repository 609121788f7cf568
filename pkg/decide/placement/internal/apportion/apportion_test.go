package apportion

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// byDefinition gives each replica to the first portion with the highest weight/(2*count+1).
func byDefinition(portions []Portion, replicas int32) (left int32) {
	for ; replicas > 0; replicas-- {
		var best *Portion
		for i := range portions {
			p := &portions[i]
			if p.Weight > 0 && p.Count < p.Limit &&
				(best == nil || int64(p.Weight)*int64(2*best.Count+1) > int64(best.Weight)*int64(2*p.Count+1)) {
				best = p
			}
		}
		if best == nil {
			break
		}
		best.Count++
	}
	return replicas
}

func TestFillEqualsHandingOutOneReplicaAtATime(t *testing.T) {
	portion := rapid.Custom(func(t *rapid.T) Portion {
		return Portion{
			Weight: rapid.OneOf(rapid.Int32Range(0, 5), rapid.Int32Range(0, MaxWeight)).Draw(t, "weight"),
			Count:  rapid.Int32Range(0, 50).Draw(t, "replicas"),
			Limit:  rapid.OneOf(rapid.Int32Range(0, 200), rapid.Just[int32](math.MaxInt32)).Draw(t, "limit"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		got := rapid.SliceOfN(portion, 0, 12).Draw(t, "portions")
		want, replicas := slices.Clone(got), rapid.Int32Range(0, 2000).Draw(t, "replicas")
		if left, wantLeft := Fill(got, replicas), byDefinition(want, replicas); left != wantLeft || !slices.Equal(got, want) {
			t.Fatalf("got %v with %d left, want %v with %d", got, left, want, wantLeft)
		}
	})
}

func TestTheLargestNumbersDoNotOverflow(t *testing.T) {
	portions := []Portion{{Weight: math.MaxInt32, Limit: 1000}, {Weight: 1, Limit: math.MaxInt32}}
	if left := Fill(portions, math.MaxInt32); left != 0 || portions[0].Count != 1000 || portions[1].Count != math.MaxInt32-1000 {
		t.Errorf("got %v with %d left", portions, left)
	}
}
