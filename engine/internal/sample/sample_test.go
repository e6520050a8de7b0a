package sample

import (
	"math"
	"testing"
)

func TestPicksAreFairAndDistinct(t *testing.T) {
	const length, rounds = 40, 4000
	for _, count := range []int64{-50, -1, 0, 1, 4, 20, length, math.MaxInt64} {
		request := Request{Count: count}
		var totals [length]float64
		for range rounds {
			picks, seen := 0, map[int]bool{}
			Ranks(request, length, func(rank int) {
				picks++
				totals[rank]++
				seen[rank] = true
			})
			if picks != request.Size(length) || count > 0 && len(seen) != picks {
				t.Fatalf("count %d gave %d picks, %d of them distinct", count, picks, len(seen))
			}
		}
		want := float64(rounds*request.Size(length)) / length
		for rank, got := range totals {
			if math.Abs(got-want) > 7*math.Sqrt(want) {
				t.Errorf("count %d picked rank %d %.0f times, want about %.0f", count, rank, got, want)
			}
		}
	}
}
