package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/family"
)

// numbered repeats a format for each number from first up to end.
func numbered(format string, first, end int) string {
	var all strings.Builder
	for n := first; n < end; n++ {
		fmt.Fprintf(&all, format, n)
	}
	return all.String()
}

func TestLongComputingStepsAside(t *testing.T) {
	h, pauses := enginetest.New(t), 0
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1, Families: family.All(), StepAside: func() { pauses++ }})
	defer e.Close()
	c := e.NewClient(nil)
	run(t, h, c, "sadd a"+numbered(" %d", 0, 20_000))
	run(t, h, c, "sadd b"+numbered(" %d", 10_000, 30_000))
	for line, want := range map[string]string{
		"sunionstore c a b": "30000", "sinterstore c a b": "10000", "sdiffstore c a b": "10000", "sintercard 2 a b": "10000",
		"zunionstore c 2 a b": "30000", "zinterstore c 2 a b": "10000", "zdiffstore c 2 a b": "10000", "sort a store c": "20000",
	} {
		pauses = 0
		expect(t, line, run(t, h, c, line), want)
		expect(t, line+" stepped aside", pauses >= 4, true)
	}
	run(t, h, c, "sadd few 1 2 3")
	pauses = 0
	for range 2000 {
		run(t, h, c, "sunion few few")
	}
	expect(t, "pauses in short commands", pauses, 0)
}

func TestLargeUnionReplacesItsOwnSource(t *testing.T) {
	h := enginetest.New(t)
	h.Do("sadd a" + numbered(" m%d", 0, 100))
	h.Do("sadd b" + numbered(" m%d", 50, 1500))
	h.Expect("sunionstore a a b", "1500")
	h.Expect("sintercard 2 a b", "1450")
	h.Expect("srem a"+numbered(" m%d", 1, 1500), "1499")
	h.Expect("srandmember a", `"m0"`)
}

func TestLongSortedReply(t *testing.T) {
	const count = 700
	h := enginetest.New(t)
	h.Load("rpush l"+numbered(" %d", 0, count), "set v1 one")
	reply := run(t, h, h.Client, "sort l get #"+strings.Repeat(" get v*", 99))
	expect(t, "values found", strings.Count(reply, `"one"`), 99)
	expect(t, "values missing", strings.Count(reply, "nil"), 99*(count-1))
}

func TestManyKeysInOneCommand(t *testing.T) {
	h := enginetest.New(t)
	other := h.Engine.NewClient(nil)
	for _, count := range []int{17, 129, 5000, 300} {
		run(t, h, h.Client, "mset"+numbered(" k%d old", 0, count)+numbered(" k%[1]d v%[1]d", 0, count))
		want := run(t, h, other, "mget"+numbered(" k%d", 0, count))
		expect(t, "new values", strings.Count(want, `"v`), count)
		expect(t, "the last value", strings.HasSuffix(want, fmt.Sprintf(`"v%d"]`, count-1)), true)
		expect(t, "deleted", run(t, h, other, "del"+strings.Repeat(numbered(" k%d", 0, count), 2)), fmt.Sprint(count))
	}
}

func TestReplayEachStopsAtTheFirstFailure(t *testing.T) {
	h := enginetest.New(t)
	set := func(key string) engine.Effects {
		return engine.Effects{}.Append(0, engine.EffectSet, []byte(key), []byte("v"))
	}
	unknown := set("c").Append(0, "nonsense", []byte("c"))
	err := h.Client.ReplayEach([]engine.Effects{set("a"), nil, set("b"), unknown, set("d")})
	expect(t, "it failed", err != nil, true)
	expect(t, "keys", run(t, h, h.Client, "exists a b")+run(t, h, h.Client, "exists c d"), "20")
}
