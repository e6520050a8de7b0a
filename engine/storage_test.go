package engine_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

func TestSuite(t *testing.T) { enginetest.Suite(t, probes) }

func TestGetAndSetAllocateNothing(t *testing.T) {
	h := enginetest.New(t)
	var out resp.Writer
	for _, line := range []string{"set key value", "set key value px 5000", "get key", "get missing", "incr counter"} {
		call := h.Call(line)
		expect(t, "allocations of "+line, testing.AllocsPerRun(100, func() {
			out.Buffer = out.Buffer[:0]
			h.Client.Run(call, &out)
		}), 0)
	}
}

func TestCounterWithDeadlineTakesFortyBytes(t *testing.T) {
	h := enginetest.New(t)
	h.Do("set key:000000123456 9999 ex 60")
	expect(t, "usage", h.Client.Space().Usage(), engine.Usage{Keys: 1, Volatile: 1, Bytes: 40})
}

func TestJanitorRemovesExactlyTheDueKeys(t *testing.T) {
	h := enginetest.New(t)
	const keys = 30_000
	for i := range keys {
		run(t, h, h.Client, fmt.Sprintf("set key%d %s ex %d", i, strings.Repeat("v", 1+i%7*i%5*600), 1+i%3))
	}
	run(t, h, h.Client, "set key0 stays")
	h.Advance(time.Millisecond)
	for _, want := range []int{1 + keys*2/3, 1 + keys/3, 1} {
		h.Advance(time.Second)
		h.Sweep()
		expect(t, "keys", h.Client.Space().Usage().Keys, want)
	}
	expect(t, "expired", h.Engine.Counter(engine.Expired), keys-1)
	expect(t, "volatile", h.Client.Space().Usage().Volatile, 0)
}

func TestRollbackKeepsEarlierWritesOfTheTransaction(t *testing.T) {
	h := enginetest.New(t, probes)
	h.Do("set old 1")
	_ = h.Client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
		invoke := func(lines ...string) {
			for _, line := range lines {
				if err := tx.Invoke(h.Call(line), engine.Discard); err != nil {
					t.Fatal(err)
				}
			}
		}
		invoke("incr old")
		outer := tx.Savepoint()
		invoke("incr old", "set new 1")
		inner := tx.Savepoint()
		invoke("incr old", "p.swap", "set old 50", "p.flush", "set new 60")
		tx.Release(inner)
		invoke("incr old")
		tx.OnCommit(func(engine.Position) { t.Error("an action outlived its rollback") })
		tx.Rollback(outer)
		invoke("incr old")
		return nil
	})
	h.Expect("incr old", "4") // Which also compares the replica.
	h.Expect("get new", "nil")
}

func TestUndoDoesNotGrowWithRepeatedWrites(t *testing.T) {
	h := enginetest.New(t, probes)
	run(t, h, h.Client, "set big "+strings.Repeat("x", 1<<20))
	_ = h.Client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
		defer tx.Release(tx.Savepoint())
		for range 10_000 {
			_ = tx.Invoke(h.Call("incr counter"), engine.Discard)
		}
		_ = tx.Invoke(h.Call("p.splice big 500 3 abc"), engine.Discard)
		if tx.Overhead() > 2000 {
			t.Errorf("the transaction holds %d bytes", tx.Overhead())
		}
		return nil
	})
}

func TestScanVisitsEachStayingKeyOnce(t *testing.T) {
	for _, prefix := range []string{"key", "{tag}"} {
		h := enginetest.New(t)
		for i := range 5000 {
			run(t, h, h.Client, fmt.Sprintf("set %s%d v", prefix, i))
		}
		run(t, h, h.Client, "set "+prefix+"due v px 1")
		h.Advance(time.Second)
		visits := map[string]int{}
		for cursor, step := uint64(0), 0; cursor != 0 || step == 0; step++ {
			_ = h.Client.Do(func(*engine.Plan) {}, func(tx *engine.Tx) error {
				cursor = tx.Scan(cursor, []byte(prefix+"*"), 50, func(name []byte, _ engine.Type) { visits[string(name)]++ })
				return nil
			})
			for i := range 20 {
				run(t, h, h.Client, fmt.Sprintf("set %s-%d-%d v", prefix, step, i))
			}
		}
		for i := range 5000 {
			expect(t, "visits", visits[fmt.Sprint(prefix, i)], 1)
		}
		expect(t, "visits of a due key", visits[prefix+"due"], 0)
	}
}

func TestTransactionsAcrossShardsAreAtomic(t *testing.T) {
	h := enginetest.New(t)
	var workers sync.WaitGroup
	for _, order := range [][]string{{"a", "b", "c"}, {"c", "b", "a"}, {"b", "a", "c"}} {
		workers.Go(func() {
			client := h.Engine.NewClient(nil)
			for range 500 {
				counts := strings.Fields(strings.Trim(multi(t, h, client, "incr "+strings.Join(order, ";incr ")), "[]"))
				if counts[0] != counts[1] || counts[1] != counts[2] {
					t.Errorf("saw %v", counts)
					return
				}
			}
		})
	}
	workers.Wait()
	expect(t, "the total", run(t, h, h.Client, "get a"), `"1500"`)
}

func TestCommandsSayWhenTheyMayHaveTakenLong(t *testing.T) {
	h := enginetest.New(t)
	for _, c := range []struct {
		line    string
		lengthy bool
	}{
		{"setbit bits 5 1", false},
		{"setbit bits 1000000 1", true},
		{"set bits small", true},
		{"bitcount bits", false},
		{"sadd members a", false},
		{"srandmember members -10000", true},
	} {
		h.Client.Lengthy = false
		run(t, h, h.Client, c.line)
		expect(t, c.line+" is lengthy", h.Client.Lengthy, c.lengthy)
	}
}
