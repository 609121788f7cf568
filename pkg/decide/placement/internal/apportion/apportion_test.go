package apportion

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// byDefinition gives each seat to the first claim with the highest weight/(2*seats+1).
func byDefinition(claims []Claim, seats int32) (left int32) {
	for ; seats > 0; seats-- {
		var best *Claim
		for i := range claims {
			c := &claims[i]
			if c.Weight > 0 && c.Seats < c.Limit &&
				(best == nil || int64(c.Weight)*int64(2*best.Seats+1) > int64(best.Weight)*int64(2*c.Seats+1)) {
				best = c
			}
		}
		if best == nil {
			break
		}
		best.Seats++
	}
	return seats
}

func TestFillEqualsHandingOutOneSeatAtATime(t *testing.T) {
	claim := rapid.Custom(func(t *rapid.T) Claim {
		return Claim{
			Weight: rapid.OneOf(rapid.Int32Range(0, 5), rapid.Int32Range(0, MaxWeight)).Draw(t, "weight"),
			Seats:  rapid.Int32Range(0, 50).Draw(t, "seats"),
			Limit:  rapid.OneOf(rapid.Int32Range(0, 200), rapid.Just[int32](math.MaxInt32)).Draw(t, "limit"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		got := rapid.SliceOfN(claim, 0, 12).Draw(t, "claims")
		want, seats := slices.Clone(got), rapid.Int32Range(0, 2000).Draw(t, "seats")
		if left, wantLeft := Fill(got, seats), byDefinition(want, seats); left != wantLeft || !slices.Equal(got, want) {
			t.Fatalf("got %v with %d left, want %v with %d", got, left, want, wantLeft)
		}
	})
}

func TestTheLargestNumbersDoNotOverflow(t *testing.T) {
	claims := []Claim{{Weight: math.MaxInt32, Limit: 1000}, {Weight: 1, Limit: math.MaxInt32}}
	if left := Fill(claims, math.MaxInt32); left != 0 || claims[0].Seats != 1000 || claims[1].Seats != math.MaxInt32-1000 {
		t.Errorf("got %v with %d left", claims, left)
	}
}
