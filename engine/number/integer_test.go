package number

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestIntegersPrintAsInStrconv(t *testing.T) {
	values := []uint64{math.MaxInt64, math.MaxInt64 + 1, math.MaxUint64}
	for i, power := 0, uint64(1); i < 20; i, power = i+1, power*10 {
		values = append(values, power-1, power, power+1, -power)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 50_000 {
		values = append(values, random.Uint64()>>(i%64))
	}
	var room [IntRoom]byte
	for _, n := range values {
		if got := AppendUint([]byte("n"), n); string(got) != "n"+strconv.FormatUint(n, 10) {
			t.Fatalf("%d gives %s", n, got)
		}
		if got := AppendInt(room[:0], int64(n)); string(got) != strconv.FormatInt(int64(n), 10) || &got[0] != &room[0] {
			t.Fatalf("%d gives %s, or needs more room", int64(n), got)
		}
	}
}
