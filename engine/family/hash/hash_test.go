package hash_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

func TestCommands(t *testing.T) { enginetest.Suite(t) }

func fill(h *enginetest.Harness, key string, fields int) {
	for i := range fields {
		h.Load(fmt.Sprintf("hset %s field:%012d %d", key, i, i))
	}
}

func TestEvents(t *testing.T) {
	h := enginetest.New(t)
	h.ExpectEvents("hset h a 1 b 2 c 3 d 4", "hset:h")
	h.ExpectEvents("hsetnx h a 1", "")
	h.ExpectEvents("hincrby h a 1", "hincrby:h")
	h.ExpectEvents("hincrbyfloat h a 1", "hincrbyfloat:h")
	h.ExpectEvents("hexpire h 9 fields 2 a b", "hexpire:h")
	h.ExpectEvents("hexpire h 9 nx fields 1 a", "")
	h.ExpectEvents("hpersist h fields 1 a", "hpersist:h")
	h.ExpectEvents("hgetex h persist fields 1 b", "hpersist:h")
	h.ExpectEvents("hexpire h 0 fields 1 a", "hexpired:h")
	h.ExpectEvents("hgetdel h fields 1 b", "hdel:h")
	h.ExpectEvents("hdel h c d", "hdel:h del:h")
	h.ExpectEvents("hsetex h ex 0 fields 1 a 1", "hset:h hexpire:h hexpired:h del:h")
	h.ExpectEvents("hsetex h ex 1 fields 1 a 1", "hset:h hexpire:h")
	h.Advance(2 * time.Second)
	h.ExpectEvents("hget h a", "hexpired:h del:h")
}

func TestJanitorRemovesFieldsAsTheyFallDue(t *testing.T) {
	const fields = 2000
	h := enginetest.New(t)
	fill(h, "h", fields)
	for i := range fields {
		h.Load(fmt.Sprintf("hexpire h %d fields 1 field:%012d", 1+i*7%10, i))
	}
	h.Advance(time.Millisecond)
	for second := range int64(10) {
		h.Advance(time.Second)
		h.Sweep()
		if got, want := h.Engine.Counter(engine.ExpiredMembers), (second+1)*fields/10; got != want {
			t.Fatalf("%d fields expired after %d seconds, want %d", got, second+1, want)
		}
	}
	if usage := h.Client.Space().Usage(); usage != (engine.Usage{}) {
		t.Errorf("the expired hash left %+v", usage)
	}
}

func TestOnlyDueFieldsExpire(t *testing.T) {
	h := enginetest.New(t)
	h.Load("hsetex extended ex 1 fields 2 a 1 b 2", "hexpire extended 9 fields 1 b")
	h.Load("hsetex joined ex 1 fields 2 a 1 b 2", "hset joined c 3")
	h.Load("hsetex shortened ex 9 fields 2 a 1 b 2", "hexpire shortened 1 fields 2 a b")
	h.Advance(2 * time.Second)
	h.Expect("hkeys extended", `["b"]`)
	h.Expect("hkeys joined", `["c"]`)
	h.Expect("exists shortened", "0")
}

func TestRollbackRestoresExpiredFields(t *testing.T) {
	h := enginetest.New(t)
	h.Load("hsetex h px 5 fields 2 a 1 b 2")
	h.Advance(time.Second)
	_ = h.Client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
		defer tx.Rollback(tx.Savepoint())
		return tx.Invoke(h.Call("hset h c 3"), engine.Discard)
	})
	h.Advance(-time.Second)
	h.Expect("hpttl h fields 3 a b c", "[5 5 -2]")
}

func TestScanReturnsEveryField(t *testing.T) {
	const fields = 3000
	h, seen := enginetest.New(t), map[string]string{}
	fill(h, "h", fields)
	for cursor := "0"; cursor != "0" || len(seen) == 0; {
		reply := h.Run(enginetest.Args(t, "hscan h "+cursor+" count 50"))
		cursor = reply.Items[0].Text
		for pairs := reply.Items[1].Items; len(pairs) > 0; pairs = pairs[2:] {
			seen[pairs[0].Text] = pairs[1].Text
		}
	}
	for i := range fields {
		if got := seen[fmt.Sprintf("field:%012d", i)]; got != fmt.Sprint(i) {
			t.Fatalf("field %d came with %q", i, got)
		}
	}
}

func TestPrefetchChangesNoReply(t *testing.T) {
	h := enginetest.New(t)
	fill(h, "{a}large", 30_000)
	h.Load("hset {a}small f v", "rpush {a}list "+strings.Repeat("x ", 500))
	replies := map[string]string{
		"hget {a}large field:000000029999": `"29999"`,
		"hget {a}large none":               "nil$",
		"hlen {a}large":                    "30000",
		"hget {a}small f":                  `"v"`,
		"hget {a}none f":                   "nil$",
		"hget {a}list f":                   "-" + string(engine.ErrWrongType),
	}
	lines := slices.Collect(maps.Keys(replies))
	var calls []engine.Call
	for _, line := range lines {
		calls = append(calls, *h.Call(line))
	}
	h.Client.Prefetch(calls)
	for i, line := range lines {
		var out resp.Writer
		h.Client.Run(&calls[i], &out)
		if got := enginetest.Decode(t, out.Buffer).String(); got != replies[line] {
			t.Errorf("%s got %s, want %s", line, got, replies[line])
		}
	}
}

func TestShortFieldsKeepTheirOrder(t *testing.T) {
	h := enginetest.New(t)
	h.Expect("hlen h", "0")
	fill(h, "h", 512)
	h.Expect("hset h field:000000000000 "+strings.Repeat("v", 64), "0")
	h.Expect("object encoding h", `"listpack"`)
	if fields := h.Run(enginetest.Args(t, "hkeys h")).Items; !slices.IsSortedFunc(fields, func(a, b enginetest.Value) int { return strings.Compare(a.Text, b.Text) }) {
		t.Errorf("the fields came as %v", fields)
	}
	h.Expect("hset h one more", "1")
	h.Expect("object encoding h", `"hashtable"`)
}

func TestHugeRandomReplyIsRefused(t *testing.T) {
	h := enginetest.New(t)
	h.Load("hset h f " + strings.Repeat("v", 1<<20))
	h.Expect("hrandfield h -1000 withvalues", "-ERR value is out of range, a negative count may ask for at most 1000000 elements and 512 MB")
}

func TestMalformedDeadlineEffectIsRefused(t *testing.T) {
	h := enginetest.New(t)
	h.Load("hset h f v")
	for _, line := range []string{"h -1 f", "h x f", "h 5 none", "none 5 f", "h 5"} {
		args := enginetest.Args(t, line)
		if h.Client.Replay(engine.Effects{}.Append(0, "@hdeadline", args[0], args[1:]...)) == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

var hotCommands = []string{
	"hset h field:000000000001 12345", "hset h field:000000000000 1.5 field:000000000001 1700000000000",
	"hget h field:000000000001", "hmget h field:000000000000 field:000000000001", "hincrby h field:000000000001 1",
	"hscan h 0 count 10", "hrandfield h",
}

func TestHotCommandsAllocateNothing(t *testing.T) {
	for _, fields := range []int{2, 1000} {
		h := enginetest.New(t)
		fill(h, "h", fields)
		h.ExpectNoAllocations(hotCommands...)
		h.ExpectNoAllocations("hgetall h", "hsetex h ex 10 fields 1 f v")
	}
}

func BenchmarkHash(b *testing.B) {
	for _, fields := range []int{2, 10, 1_000_000} {
		b.Run(fmt.Sprint(fields), func(b *testing.B) {
			h := enginetest.New(b)
			fill(h, "h", fields)
			h.Benchmark(b, hotCommands...)
		})
	}
}
