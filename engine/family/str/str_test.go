package str_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

func TestSuite(t *testing.T) { enginetest.Suite(t) }

var hotCommands = []string{
	"set k value", "set k value ex 100", "set k value xx get keepttl", "get k", "mget k n", "mset a 1 b 2", "getex k px 500",
	"incr n", "incrbyfloat f 0.1", "increx n ubound 1000000000000 ex 60 enx", "setrange k 2 x", "getrange k 1 3", "digest k",
}

func TestHotCommandsDoNotAllocate(t *testing.T) {
	enginetest.New(t).ExpectNoAllocations(hotCommands...)
}

func BenchmarkCommands(b *testing.B) { enginetest.New(b).Benchmark(b, hotCommands...) }

func TestEditsCostWhatTheyChange(t *testing.T) {
	h := enginetest.New(t)
	h.Load("setrange big 1000000 x", "append big x")
	h.Expect("strlen big", "1000002") // This starts the log.
	for _, line := range []string{"append big more", "setrange big 500 middle", "setrange big 1000010 past"} {
		call := h.Call(line)
		_ = h.Client.Do(func(plan *engine.Plan) { plan.Command(call) }, func(tx *engine.Tx) error {
			defer tx.Release(tx.Savepoint())
			if err := tx.Invoke(call, engine.Discard); err != nil || tx.Overhead() > 1000 {
				t.Errorf("%s: error %v, and %d bytes of effects and undo", line, err, tx.Overhead())
			}
			return nil
		})
	}
}

func TestLCSAgreesWithTheFullTable(t *testing.T) {
	h, random := enginetest.New(t), rand.New(rand.NewPCG(1, 1))
	draw := func() string {
		var text strings.Builder
		for range 1 + random.IntN(200) {
			text.WriteByte("acgt"[random.IntN(4)])
		}
		return text.String()
	}
	for range 200 {
		a, b := draw(), draw()
		var table [201][201]int
		for i := range len(a) {
			for j := range len(b) {
				table[i+1][j+1] = max(table[i][j+1], table[i+1][j], table[i][j]+int(engine.OneIf(a[i] == b[j])))
			}
		}
		h.Load("mset a " + a + " b " + b)
		h.Expect("lcs a b len", fmt.Sprint(table[len(a)][len(b)]))
	}
}
