package set_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine/enginetest"
)

func TestIntegersStayInOrderWhateverTheirRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	h := enginetest.New(t)
	for _, centre := range []int64{0, 1e6, -1e12, math.MaxInt64, math.MinInt64} {
		for _, shift := range []int{0, 1, 9, 40, 48, 55, 57} {
			model := map[int64]bool{}
			for step := range int64(40) {
				n := centre + step*9 + int64(random.Uint64())>>shift // It may wrap round.
				h.Expect(fmt.Sprint("sadd s ", n), map[bool]string{false: "1", true: "0"}[model[n]])
				if model[n] = true; step%7 == 6 {
					h.Expect(fmt.Sprint("srem s ", n), "1")
					delete(model, n)
				}
			}
			var got []int64
			for _, word := range strings.Fields(h.Do("smembers s")) {
				n, _ := strconv.ParseInt(strings.Trim(word, `~{}[]()"`), 10, 64)
				got = append(got, n)
			}
			if want := slices.Sorted(maps.Keys(model)); !slices.Equal(got, want) {
				t.Fatalf("members = %v, want %v", got, want)
			}
			h.Do("del s")
		}
	}
}

func TestIntegersThatLieCloseTakeLittleRoom(t *testing.T) {
	h := enginetest.New(t)
	for i := range 100 {
		h.Load(fmt.Sprint("sadd s ", 1_700_000_000_000+i*300))
	}
	if bytes := h.Client.Space().Usage().Bytes; bytes > 250 {
		t.Errorf("a hundred take %d bytes", bytes)
	}
}
