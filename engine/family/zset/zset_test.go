package zset_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

func TestSuite(t *testing.T) { enginetest.Suite(t) }

func TestBlockedPopsAreServedInOrder(t *testing.T) {
	h := enginetest.New(t)
	pops := []struct{ line, want string }{
		{"bzpopmin other z 0", `["z" "a" ,1]`},
		{"bzpopmax z 0", `["z" "d" ,4]`},
		{"bzmpop 0 2 other z max count 5", `["z" [["c" ,3] ["b" ,2]]]`},
		{"bzpopmin z 0", ""}, // Nothing is left for it.
	}
	var waiters []*engine.Waiter
	for _, pop := range pops {
		waiters = append(waiters, h.Engine.NewClient(nil).Run(h.Call(pop.line), engine.Discard))
	}
	for _, line := range []string{"set z text", "zadd source 1 a 2 b 3 c 4 d", "zunionstore z 1 source"} {
		h.Client.Run(h.Call(line), engine.Discard)
	}
	for i, pop := range pops {
		got, out := "", resp.Writer{RESP3: true}
		if waiters[i].Finish(&out) {
			got = enginetest.Decode(t, out.Buffer).String()
		}
		if got != pop.want {
			t.Errorf("%s got %s, want %s", pop.line, got, pop.want)
		}
	}
}

func TestPrefetchedPipelineOnALargeSet(t *testing.T) {
	const count = 70_000
	h := enginetest.New(t)
	var line strings.Builder
	for i := range count {
		fmt.Fprintf(&line, " %d m%d", i/2, i)
	}
	h.Load("zadd z" + line.String())
	var calls []engine.Call
	for _, line := range []string{"zadd z -5 m100", "zadd z 1e9 m0", "zadd z nx 7 new", "zincrby z 99999 m50", "zadd z x m1",
		"zrem z m69999", "zrem z none", "zrank z m100", "zrevrank z m50", "zscore z new"} {
		calls = append(calls, *h.Call(line))
	}
	h.Client.Prefetch(calls)
	var out resp.Writer
	for i := range calls {
		h.Client.Run(&calls[i], &out)
	}
	want := ":0 :0 :1 $6 100024 -ERR value is not a valid float :1 :0 :0 :1 $1 7 "
	if got := strings.ReplaceAll(string(out.Buffer), "\r\n", " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEvents(t *testing.T) {
	h := enginetest.New(t)
	var heard []string
	h.Engine.Listen(engine.EventSortedSet|engine.EventGeneric|engine.EventNew, func(e engine.Event) { heard = append(heard, e.Name) })
	for _, step := range [][2]string{
		{"zadd z 1 a 2 b 3 c 4 d 5 e", "new zadd"},
		{"zadd z 1 a", ""},
		{"zincrby z 0.5 a", "zincr"},
		{"zrem z none", ""},
		{"zrem z a", "zrem"},
		{"zrangestore copy z 0 0", "new zrangestore"},
		{"zunionstore copy 1 z", "zunionstore"},
		{"zinterstore copy 2 z none", "del"},
		{"zdiffstore copy 1 none", ""},
		{"zremrangebyscore z 2 2", "zremrangebyscore"},
		{"zmpop 1 z max", "zpopmax"},
		{"zpopmin z 5", "zpopmin del"},
	} {
		heard = nil
		if h.Do(step[0]); strings.Join(heard, " ") != step[1] {
			t.Errorf("%s raised %q, want %q", step[0], heard, step[1])
		}
	}
}

func TestScanFindsWhatStaysWhileTheSetChanges(t *testing.T) {
	const size = 3000
	h, seen := filled(t, size), map[string]string{}
	for cursor, step := "0", 0; step == 0 || cursor != "0"; step++ {
		reply := h.Run(enginetest.Args(t, "zscan z "+cursor))
		cursor = reply.Items[0].Text
		for found := reply.Items[1].Items; len(found) > 0; found = found[2:] {
			seen[found[0].Text] = found[1].Text
		}
		for i := range 40 {
			h.Client.Run(h.Call(fmt.Sprintf("zadd z -1 passing:%d:%d", step, i)), engine.Discard)
		}
		if step%100 == 99 {
			h.Client.Run(h.Call("zremrangebyscore z -1 -1"), engine.Discard)
		}
	}
	for i := range size {
		if member := fmt.Sprintf("member:%07d", i); seen[member] != fmt.Sprint(i) {
			t.Fatalf("the scan gave %s the score %q", member, seen[member])
		}
	}
}

func TestPrefetchedMembersGetTheSameReplies(t *testing.T) {
	h := filled(t, 20_000) // large enough to be prefetched
	var calls []engine.Call
	for _, line := range []string{"zscore z member:0000007", "zscore z none", "geopos z", "zadd z 9 member:0000007", "zrank z member:0000007", "zscore none m"} {
		calls = append(calls, *h.Call(line))
	}
	h.Client.Prefetch(calls)
	var out resp.Writer
	out.Array(len(calls))
	for i := range calls {
		h.Client.Run(&calls[i], &out)
	}
	if got, want := enginetest.Decode(t, out.Buffer).String(), `["7" nil$ [] 0 8 nil$]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
