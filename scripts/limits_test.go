package scripts_test

import (
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/pubsub"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/scripts"
)

var small = scripts.Limits{Timeout: time.Minute, Memory: 4 << 20}

type inbox struct{ messages int }

func (i *inbox) Deliver(*pubsub.Message, engine.Position) { i.messages++ }

// newFullNode returns a node with a megabyte of room, a subscriber to "news", and a listener for events.
func newFullNode(t *testing.T) (*node, *inbox) {
	n, broker, subscriber := newNode(t, small), pubsub.NewBroker(), new(inbox)
	n.Engine.Register(broker.Family())
	broker.Subscribe(pubsub.Channel, "news", subscriber)
	n.Engine.Listen(engine.EventString, func(engine.Event) {})
	n.Engine.SetLimits(engine.Limits{Shared: n.Engine.UsedMemory() + 1<<20})
	return n, subscriber
}

func TestWhatAScriptPilesUpOutsideItsHeapIsCharged(t *testing.T) {
	for name, body := range map[string]string{
		"messages":        "redis.call('PUBLISH', 'news', v)",
		"names":           "redis.call('EXISTS', '{k}' .. i .. v)",
		"events":          "redis.call('INCR', '{k}' .. v)",
		"strings":         "redis.call('SETRANGE', '{k}' .. i, 1e5, 'x')",
		"small strings":   "for j = 1, 60 do redis.call('SETRANGE', '{k}' .. i .. ':' .. j, 1700, 'x') end",
		"deleted strings": "redis.call('SETRANGE', '{k}', 1e5, 'x') redis.call('SETRANGE', '{k}', 0, 'x') redis.call('DEL', '{k}')",
		"list":            "redis.call('RPUSH', '{k}', v)",
		"lists":           "redis.call('RPUSH', '{k}' .. i, v)",
		"hashes":          "redis.call('HSET', '{k}' .. i, 'f', v)",
		"sets":            "redis.call('SADD', '{k}' .. i, v)",
		"sorted sets":     "redis.call('ZADD', '{k}' .. i, 1, v)",
		"streams":         "redis.call('XADD', '{k}' .. i, '*', 'f', v)",
		"stored unions":   "redis.call('SADD', '{k}', v) redis.call('SUNIONSTORE', '{k}' .. i, '{k}')",
		"stored ranges":   "redis.call('ZADD', '{k}', 1, v) redis.call('ZRANGESTORE', '{k}' .. i, '{k}', 0, -1)",
		"replaced copies": "redis.call('SADD', '{k}', v) redis.call('COPY', '{k}', '{k}2', 'REPLACE')",
	} {
		t.Run(name, func(t *testing.T) {
			n, subscriber := newFullNode(t)
			got := n.on(n.Client, eval("local v = ('x'):rep(1e5) for i = 1, 100 do "+body+" end", "{k}"))
			if !strings.HasPrefix(got, "-"+string(engine.ErrNoRoom)) {
				expectPrefix(t, got, "-ERR Script needed more than script-memory")
			}
			if keys := n.on(n.Client, "dbsize"); keys != "0" || subscriber.messages != 0 {
				t.Errorf("it left %s keys and %d messages", keys, subscriber.messages)
			}
		})
	}
}

func TestWritesThatFitAreNotCharged(t *testing.T) {
	n := newNode(t, small)
	expectPrefix(t, n.on(n.Client, eval("local v = ('x'):rep(1e5) for i = 1, 100 do redis.call('RPUSH', '{k}', v) end", "{k}")), "nil")
	n.Engine.SetLimits(engine.Limits{Shared: n.Engine.UsedMemory() + 1<<20})
	expectPrefix(t, n.on(n.Client, eval("redis.call('RENAME', '{k}', '{k}2') return redis.call('RPUSH', '{k}2', 'x')", "{k}")), "101")
}

func TestAScriptPublishesUnlessItIsStopped(t *testing.T) {
	for ending, want := range map[string]int{"return 1": 1, "error('failed')": 1, "local _ = ('x'):rep(1e8)": 0} {
		n, subscriber := newFullNode(t)
		if n.on(n.Client, eval("redis.call('PUBLISH', 'news', 'm') "+ending)); subscriber.messages != want {
			t.Errorf("%s: %d messages, want %d", ending, subscriber.messages, want)
		}
	}
}

func TestTheClockIsReadAfterEachCommandOnMuchData(t *testing.T) {
	for _, call := range []string{"'BITCOUNT', '{k}'", "'BITOP', 'NOT', '{k}2', '{k}'", "'KEYS', '{k}*'"} {
		const timeout = 10 * time.Millisecond
		n, calls := newNode(t, scripts.Limits{Timeout: timeout, Memory: 32 << 20}), 0
		n.on(n.Client, "setrange {k} 100000 x")
		n.Engine.SetMonitor(func(tx *engine.Tx, _ *engine.Spec, _ [][]byte) {
			if tx.InScript() {
				calls++
				time.Sleep(2 * timeout)
			}
		})
		if expectPrefix(t, n.on(n.Client, eval("while true do redis.call("+call+") end", "{k}")), "-ERR Script ran past"); calls > 2 {
			t.Errorf("%s ran %d times", call, calls)
		}
	}
}

// A killingWriter has the script killed once its reply has begun.
type killingWriter struct {
	resp.Writer
	kill func()
}

func (w *killingWriter) Array(length int) {
	w.kill()
	w.Writer.Array(length)
}

func TestAReplyIsNeverCutShort(t *testing.T) {
	n := newNode(t, generous)
	out := killingWriter{resp.Writer{RESP3: true}, func() {
		n.on(n.Engine.NewClient(nil), "script kill")
		time.Sleep(time.Millisecond)
	}}
	n.Client.Run(n.Call(eval("local t = {} for i = 1, 3e5 do t['k' .. i] = i end for k in pairs(t) do t[k] = nil end return {{map = t}}")), &out)
	expectPrefix(t, enginetest.Decode(t, out.Buffer).String(), "[%[]]")
}

func TestAStopDoesNotBringBackAnExpiredKey(t *testing.T) {
	n := newNode(t, small)
	n.Do("set {k}due v px 10")
	n.Advance(time.Second)
	if got := n.multi(eval("redis.call('GET', '{k}due') local _ = ('x'):rep(1e8)", "{k}"), "get {k}due"); !strings.HasSuffix(got, " nil]") {
		t.Errorf("got %s", got)
	}
}

func TestAScriptAfterSelectInMultiStaysInItsSpace(t *testing.T) {
	n := newNode(t, generous)
	expectPrefix(t, n.multi("select 1", eval("return 1"), "select 0"), "[+OK 1 +OK]")
	n.Expect("script exists e0e1f9fabfc9d4800c877a703b823ac0578ff8db", "[0]")
	n.Client.Select(1)
	n.Expect("script exists e0e1f9fabfc9d4800c877a703b823ac0578ff8db", "[1]")
}

func TestLargeScriptsKeepLittleMachineCode(t *testing.T) {
	n := newNode(t, generous)
	for digit := range strings.SplitSeq("123456", "") {
		n.Expect(eval(strings.Repeat(" ", 1<<20-len("return 1"))+"return "+digit), digit)
	}
	if compiled := n.service.Compiled(); compiled != 4 {
		t.Errorf("%d scripts of a megabyte have machine code", compiled)
	}
}
