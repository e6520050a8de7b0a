package scripts_test

import (
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/scripts"
)

var generous = scripts.Limits{Timeout: time.Minute, Memory: 32 << 20}

// A node is a harness whose engines all have scripting.
type node struct {
	*enginetest.Harness
	t       testing.TB
	service *scripts.Service
	log     strings.Builder
}

func newNode(t testing.TB, limits scripts.Limits) *node {
	n := &node{t: t}
	n.Harness = enginetest.NewWith(t, func(e *engine.Engine) {
		service, err := scripts.New(e, limits, slog.New(slog.NewTextHandler(&n.log, nil)))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { service.Close() })
		if n.service == nil {
			n.service = service
		}
	})
	return n
}

func eval(script string, keys ...string) string {
	return fmt.Sprintf("eval %s %d %s", strconv.Quote(script), len(keys), strings.Join(keys, " "))
}

// on runs a line on another client, which may be on another goroutine.
func (n *node) on(client *engine.Client, line string) string {
	out := resp.Writer{RESP3: true}
	client.Run(n.Call(line), &out)
	return enginetest.Decode(n.t, out.Buffer).String()
}

func (n *node) multi(lines ...string) string {
	var calls []engine.Call
	for _, line := range lines {
		calls = append(calls, *n.Call(line))
	}
	out := resp.Writer{RESP3: true}
	n.Client.RunAll(calls, &out)
	return enginetest.Decode(n.t, out.Buffer).String()
}

func expectPrefix(t *testing.T, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Errorf("got %.300s\nwant %s...", got, want)
	}
}

func TestTranscripts(t *testing.T) {
	for _, name := range []string{"replies", "calls", "postponed", "scope", "cache", "functions"} {
		t.Run(name, func(t *testing.T) { newNode(t, generous).Transcript("testdata/" + name + ".txt") })
	}
}

type batchCounter struct{ batches int }

func (c *batchCounter) Committed(engine.Batch) { c.batches++ }

const writes = `
	redis.call('SET', KEYS[1], 'changed') redis.call('DEL', '{k}gone') redis.call('EXPIRE', '{k}hash', 5)
	for i = 1, 500 do redis.call('HSET', '{k}hash', i, i) redis.call('ZADD', '{k}new', i, i) end
`

func TestAStoppedScriptLeavesNoTrace(t *testing.T) {
	for name, c := range map[string]struct{ body, want string }{
		"loop":         {"while true do end", "-ERR Script ran past script-timeout (50ms)"},
		"pcall":        {"while true do pcall(function() while true do end end) end", "-ERR Script ran past"},
		"coroutine":    {"while true do coroutine.resume(coroutine.create(function() while true do end end)) end", "-ERR Script ran past"},
		"commands":     {"while true do redis.pcall('GET', KEYS[1]) end", "-ERR Script ran past"},
		"pattern":      {"string.find(('a'):rep(200), ('a*'):rep(50) .. 'b')", "-ERR Script ran past"},
		"huge string":  {"pcall(string.rep, 'x', 1e9)", "-ERR Script needed more than script-memory"},
		"huge reply":   {"local t = {('x'):rep(1000)} for i = 1, 60 do t = {t, t} end return t", "-ERR Script needed more"},
		"huge read":    {"redis.call('SETRANGE', '{k}big', 2e7, 'x') redis.pcall('GETDEL', '{k}big')", "-ERR Script needed more"},
		"huge undoing": {"local v = ('x'):rep(1e5) while true do redis.call('SETRANGE', '{k}big', 0, v) end", "-ERR Script needed more"},
	} {
		t.Run(name, func(t *testing.T) {
			limits := scripts.Limits{Timeout: time.Minute, Memory: 4 << 20}
			if strings.Contains(c.want, "ran past") {
				limits.Timeout = 50 * time.Millisecond
			}
			n := newNode(t, limits)
			n.Do("mset {k} old {k}gone old")
			n.Do("hset {k}hash f v")
			var log batchCounter
			n.Engine.Log().Subscribe(&log)
			n.Engine.Listen(^engine.EventMiss, func(e engine.Event) { t.Errorf("%s on %s was published", e.Name, e.Key) })

			expectPrefix(t, n.Do(eval(writes+c.body, "{k}")), c.want)
			n.Expect("mget {k} {k}gone", `["old" "old"]`)
			n.Expect("hgetall {k}hash", `%["f" "v"]`)
			n.Expect("ttl {k}hash", "-1")
			n.Expect("dbsize", "3")
			if log.batches != 0 {
				t.Errorf("%d batches were logged", log.batches)
			}
			n.Expect(eval("return 1"), "1")
		})
	}
}

func TestAStopInsideMultiUndoesOnlyTheScript(t *testing.T) {
	n := newNode(t, scripts.Limits{Timeout: time.Minute, Memory: 1 << 20})
	got := n.multi("incr k", eval("redis.call('INCR', 'k') local _ = ('x'):rep(1e8)", "k"), eval("return redis.call('INCR', 'k')"), "incr k")
	if !strings.HasPrefix(got, "[1 -ERR Script needed more") || !strings.HasSuffix(got, " 2 3]") {
		t.Errorf("got %s", got)
	}
}

func TestKillWhileOtherShardsAreServed(t *testing.T) {
	n := newNode(t, generous)
	var clients sync.WaitGroup
	spinning := n.Engine.NewClient(nil)
	clients.Go(func() {
		expectPrefix(t, n.on(spinning, eval("redis.call('SET', 'a', 1) while true do end", "a")), "-ERR Script killed by user with SCRIPT KILL")
	})
	for !strings.HasPrefix(n.on(n.Client, "function kill"), "-BUSY") {
		time.Sleep(time.Millisecond)
	}
	for range 300 { // More than there are workers.
		queued := n.Engine.NewClient(nil)
		clients.Go(func() { expectPrefix(t, n.on(queued, eval("return redis.call('GET', 'a')", "a")), "nil") })
	}
	for range 50 {
		expectPrefix(t, n.on(n.Client, eval("return redis.call('SET', 'b', 1)", "b")), "+OK")
		time.Sleep(100 * time.Microsecond)
	}
	n.Client.Select(1)
	expectPrefix(t, n.on(n.Client, "script kill"), "-NOTBUSY")
	n.Client.Select(0)
	expectPrefix(t, n.on(n.Client, "script kill"), "+OK")
	clients.Wait()
}

func TestConcurrentScriptsAreAtomic(t *testing.T) {
	n := newNode(t, generous)
	var clients sync.WaitGroup
	for i := range 8 {
		client, keys := n.Engine.NewClient(nil), []string{"n"}[:i%2]
		clients.Go(func() {
			for range 500 {
				n.on(client, eval("return redis.call('SET', 'n', (redis.call('GET', 'n') or 0) + 1)", keys...))
			}
		})
	}
	clients.Wait()
	n.Expect("get n", `"4000"`)
}

func TestSpacesDoNotShareCode(t *testing.T) {
	n := newNode(t, generous)
	digest := n.Do(`script load "return 1"`)
	n.Do(`function load "#!lua name=lib\nredis.register_function('f', function() return 1 end)"`)
	n.Client.Select(1)
	n.Expect("evalsha "+digest+" 0", "-NOSCRIPT No matching script.")
	n.Expect("fcall f 0", "-ERR Function not found")
	n.Do("script flush")
	n.Do("function flush")
	n.Client.Select(0)
	n.Expect("evalsha "+digest+" 0", "1")
	n.Expect("fcall f 0", "1")
}

func TestWholeNodeScope(t *testing.T) {
	n := newNode(t, scripts.Limits{Timeout: time.Minute, Memory: 8 << 20, WholeNode: true})
	n.Expect(eval("redis.call('MSET', 'a', 1, 'b', 2) return redis.call('DBSIZE')", "a", "b"), "2")
	expectPrefix(t, n.Do(eval("redis.call('FLUSHALL') redis.call('SET', 'c', 1) local _ = ('x'):rep(1e8)")), "-ERR Script needed more")
	n.Expect("mget a b c", `["1" "2" nil]`)
}

func TestOnlyEvaluatedScriptsAreEvicted(t *testing.T) {
	n := newNode(t, generous)
	loaded := n.Do(`script load "return 'loaded'"`)
	for i := range 2100 {
		n.Expect(eval(fmt.Sprint("return ", i)), strconv.Itoa(i))
		n.Expect(eval("return 'hot'"), `"hot"`)
	}
	if f := n.service.Figures(); f.Scripts != 501 || f.EvictedScripts != 1601 {
		t.Errorf("figures = %+v", f)
	}
	if compiled := n.service.Compiled(); compiled != 2000 {
		t.Errorf("%d scripts have machine code", compiled)
	}
	n.Expect("evalsha "+loaded+" 0", `"loaded"`) // Its machine code is long gone.
}

func TestLibrariesFollowTheLog(t *testing.T) {
	source, follower := newNode(t, generous), newNode(t, generous)
	var log effectsLog
	source.Engine.Log().Subscribe(&log)
	load := func(library, function string, result int) {
		code := fmt.Sprintf("#!lua name=%s\nredis.register_function('%s', function() return %d end)", library, function, result)
		source.Expect("function load replace "+strconv.Quote(code), strconv.Quote(library))
	}
	load("one", "f", 1)
	load("two", "g", 2)
	payload := source.Run(enginetest.Args(t, "function dump")).Text
	load("one", "h", 3)
	load("two", "f", 4)
	load("three", "i", 5)
	expectPrefix(t, source.Run([][]byte{[]byte("function"), []byte("restore"), []byte(payload), []byte("replace")}).String(), "+OK")
	source.Expect("function delete three", "+OK")
	if err := follower.Client.Replay(log.effects); err != nil {
		t.Fatal(err)
	}
	follower.Expect("function list withcode", source.Do("function list withcode"))
	follower.Expect("fcall f 0", "1")
}

type effectsLog struct{ effects engine.Effects }

func (l *effectsLog) Committed(batch engine.Batch) { l.effects = append(l.effects, batch.Effects...) }

func TestLoggedTextStaysText(t *testing.T) {
	n := newNode(t, generous)
	n.Expect(eval(`redis.log(redis.LOG_WARNING, 'a\nlevel=ERROR', 2) redis.log(redis.LOG_DEBUG, 'hidden')`), "nil")
	if got := n.log.String(); !strings.HasSuffix(got, `level=WARN msg="script logged" text="a\nlevel=ERROR 2"`+"\n") || strings.Count(got, "\n") != 1 {
		t.Errorf("the log is %q", got)
	}
}

const limiter = `
	local used = redis.call('INCR', KEYS[1])
	if used == 1 then redis.call('PEXPIRE', KEYS[1], 1000) end
	return {used <= 10 and 1 or 0, redis.call('PTTL', KEYS[1])}`

func TestALimiterAllocatesNothing(t *testing.T) {
	n := newNode(t, generous)
	call, out := n.Call(eval(limiter, "k")), new(resp.Writer)
	if allocations := testing.AllocsPerRun(100, func() {
		out.Buffer = out.Buffer[:0]
		n.Client.Run(call, out)
	}); allocations != 0 {
		t.Errorf("%v allocations a call", allocations)
	}
}
