package hll_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

func TestSuite(t *testing.T) { enginetest.Suite(t) }

// addRange returns a command that adds the numbers from first up to end.
func addRange(key string, first, end int) string {
	var line strings.Builder
	for n := first; n < end; n++ {
		fmt.Fprint(&line, " ", n)
	}
	return "pfadd " + key + line.String()
}

func TestCountsAndSizesAreValkeys(t *testing.T) {
	h, added := enginetest.New(t), 0
	for _, c := range []struct{ added, count, size int }{
		{10, 10, 48}, {100, 100, 287}, {1000, 1001, 1923}, {1600, 1611, 2926}, {1700, 1709, 12304}, {10000, 9987, 12304}, {200000, 200305, 12304},
	} {
		h.Do(addRange("k", added, c.added))
		added = c.added
		h.Expect("pfcount k", fmt.Sprint(c.count))
		h.Expect("pfcount k missing", fmt.Sprint(c.count))
		h.Expect("strlen k", fmt.Sprint(c.size))
	}
}

func TestMergingEqualsAdding(t *testing.T) {
	for _, size := range []int{40, 700, 1500, 20_000} {
		h := enginetest.New(t)
		h.Do(addRange("low", 0, size))
		h.Do(addRange("high", size/2, 2*size))
		h.Do(addRange("all", 0, 2*size))
		h.Expect("pfmerge low high", "+OK")
		h.Expect("pfcount low", h.Do("pfcount all"))
		h.Expect("strlen low", h.Do("strlen all"))
	}
}

func TestDamagedValuesAreRefusedOrCounted(t *testing.T) {
	h, random := enginetest.New(t), rand.New(rand.NewPCG(1, 1))
	refused := 0
	for range 150 {
		h.Do("del k")
		h.Do(addRange("k", 0, random.IntN(1<<random.IntN(13))))
		length := len(h.Run(enginetest.Args(t, "get k")).Text)
		h.Do(fmt.Sprintf(`setrange k %d "\x%02x"`, random.IntN(length+1), random.IntN(256)))
		for _, line := range []string{"pfcount k", "pfcount k k", "pfadd k a b c", "pfmerge k"} {
			switch reply := h.Do(line); {
			case strings.HasPrefix(reply, "-INVALIDOBJ"), strings.HasPrefix(reply, "-WRONGTYPE"):
				refused++
			case reply[0] == '-':
				t.Fatalf("%s: %s", line, reply)
			}
		}
	}
	if refused < 300 {
		t.Errorf("only %d commands were refused", refused)
	}
}

func TestARememberedCountFollowsEveryWrite(t *testing.T) {
	h := enginetest.New(t)
	for _, c := range [][2]string{
		{"pfadd k a", "1"}, {"pfadd k b", "2"}, {"pfadd other a b c", "2"}, {"copy other k replace", "3"},
		{"swapdb 0 1", "0"}, {"pfadd k a", "1"}, {"swapdb 0 1", "3"}, {"del k", "0"}, {"pfadd k a", "1"}, {"rename other k", "3"},
		{"append k x", "-INVALIDOBJ Corrupted HLL object detected"}, {"flushall", "0"}, {"pfadd k a", "1"},
	} {
		h.Load(c[0])
		h.Expect("pfcount k", c[1])
	}
	var out resp.Writer
	_ = h.Client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
		mark := tx.Savepoint()
		err := errors.Join(tx.Invoke(h.Call("pfadd k b"), engine.Discard), tx.Invoke(h.Call("pfcount k"), &out))
		tx.Rollback(mark)
		if err = errors.Join(err, tx.Invoke(h.Call("pfcount k"), &out)); err != nil || string(out.Buffer) != ":2\r\n:1\r\n" {
			t.Errorf("around a rollback: %q, error %v", out.Buffer, err)
		}
		return nil
	})
	h.Expect("pfcount k", "1")
}

var hotCommands = []string{"pfadd small 5", "pfadd medium 5", "pfadd large 5", "pfcount small", "pfcount medium", "pfcount large", "pfcount medium large"}

func filled(t testing.TB) *enginetest.Harness {
	h := enginetest.New(t)
	h.Load(addRange("small", 0, 10))
	h.Load(addRange("medium", 0, 1000))
	h.Load(addRange("large", 0, 50_000))
	return h
}

func TestHotCommandsDoNotAllocate(t *testing.T) { filled(t).ExpectNoAllocations(hotCommands...) }

func BenchmarkCommands(b *testing.B) { filled(b).Benchmark(b, hotCommands...) }
