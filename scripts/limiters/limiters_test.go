package limiters_test

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/scripts"
)

func newNode(t testing.TB) *enginetest.Harness {
	return enginetest.NewWith(t, func(e *engine.Engine) {
		service, err := scripts.New(e, scripts.Limits{Timeout: time.Minute, Memory: 32 << 20}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { service.Close() })
	})
}

// hundredAnHour has a call of each limiter, with a verb for the caller's number, and how its reply starts when it admits.
var hundredAnHour = []struct{ name, call, admitted string }{
	{"fixed_window", "fcall brink.fixed_window 1 k 100 3600000%.0s", "[1 "},
	{"sliding_window", "fcall brink.sliding_window 1 k 100 3600000%.0s", "[1 "},
	{"sliding_log", "fcall brink.sliding_log 1 k 100 3600000%.0s", "[1 "},
	{"token_bucket", "fcall brink.token_bucket 1 k 100 100 3600000%.0s", "[1 "},
	{"gcra", "fcall brink.gcra 1 k 100 100 3600000%.0s", "[1 "},
	{"acquire", "fcall brink.acquire 1 k 100 3600000 holder%s", "[1 "},
	{"throttle", "cl.throttle k 99 100 3600%.0s", "[0 "},
}

func TestConcurrentCallersGetExactlyTheLimit(t *testing.T) {
	for _, c := range hundredAnHour {
		t.Run(c.name, func(t *testing.T) {
			h := newNode(t)
			var admitted atomic.Int64
			var callers sync.WaitGroup
			for caller := range 8 {
				client := h.Engine.NewClient(nil)
				callers.Go(func() {
					for i := range 50 {
						var out resp.Writer
						client.Run(h.Call(fmt.Sprintf(c.call, fmt.Sprint(caller, "-", i))), &out)
						admitted.Add(engine.OneIf(strings.HasPrefix(enginetest.Decode(t, out.Buffer).String(), c.admitted)))
					}
				})
			}
			callers.Wait()
			if admitted.Load() != 100 {
				t.Errorf("%d of 400 were admitted", admitted.Load())
			}

			h.Advance(-2 * time.Hour)
			if got := h.Do(fmt.Sprintf(c.call, "late")); strings.HasPrefix(got, c.admitted) || got[0] != '[' {
				t.Errorf("after the clock was set back: %s", got)
			}
			h.Advance(4*time.Hour + time.Millisecond)
			h.Expect("exists k", "0")
		})
	}
}

func TestOtherDataIsLeftAlone(t *testing.T) {
	h := newNode(t)
	for _, write := range []string{"set k 5", "set k abcdefghijklmnopqrstuvwxyz", "zadd k 1 abcdefghijklmnopqr", "hset k f v"} {
		h.Do("del k")
		h.Do(write)
		before := h.Do("dump k")
		for _, c := range hundredAnHour {
			if got := h.Do(fmt.Sprintf(c.call, "1")); !strings.HasPrefix(got, "-WRONGTYPE") {
				t.Errorf("%s after %s: %s", c.name, write, got)
			}
		}
		h.Expect("dump k", before)
		h.Expect("ttl k", "-1")
	}
}

func TestBadArguments(t *testing.T) {
	h := newNode(t)
	const gcraUsage = "-ERR wrong number of arguments for 'brink.gcra': it takes one key, then burst count period_ms [cost]"
	for line, want := range map[string]string{
		"fcall brink.gcra 0 1 1 1":              gcraUsage,
		"fcall brink.gcra 1 k 1 1":              gcraUsage,
		"fcall brink.gcra 1 k 1 1 1 1 1":        gcraUsage,
		"fcall brink.fixed_window 1 k 0 1":      "-ERR limit must be a whole number from 1 to 1000000000000, not '0'",
		"fcall brink.sliding_log 1 k 1 60s":     "-ERR window_ms must be a whole number from 1 to 316224000000, not '60s'",
		"fcall brink.token_bucket 1 k 1 1 1 -1": "-ERR cost must be a whole number from 0 to 1000000000000, not '-1'",
		"cl.throttle k 1 1 0.5":                 "-ERR period must be a whole number from 1 to 316224000, not '0.5'",
		"cl.throttle k 1 1":                     "-ERR wrong number of arguments for 'cl.throttle' command",
		"fcall_ro brink.gcra 1 k 1 1 1":         "-ERR Can not execute a script with write flag using *_ro command.",
	} {
		h.Expect(line, want)
	}
	h.Expect("dbsize", "0")
}

func TestTheLargestArguments(t *testing.T) {
	h := newNode(t)
	const most, longest = "1000000000000", "316224000000"
	for name, rate := range map[string]string{"fixed_window": "", "sliding_window": "", "sliding_log": "", "token_bucket": "1", "gcra": "1"} {
		for _, step := range [][2]string{{"999999999999", "[1 1 0 "}, {"2", "[0 1 "}, {"1", "[1 0 0 "}, {"1", "[0 0 "}} {
			line := strings.Join([]string{"fcall brink." + name, "1", name, most, rate, longest, step[0]}, " ")
			if got := h.Do(line); !strings.HasPrefix(got, step[1]) {
				t.Errorf("%s: %s", line, got)
			}
		}
	}
}

func TestLimitersAreNotPartOfASpacesFunctions(t *testing.T) {
	h := newNode(t)
	h.Client.Select(3)
	empty := h.Do("function dump")
	h.Expect("function flush", "+OK")
	h.Expect("script flush", "+OK")
	h.Expect("fcall BRINK.Fixed_Window 1 k 5 1000", "[1 4 0 1000]")
	h.Expect("function list", "[]")
	h.Expect("function dump", empty)
	got := h.Do(`function load "#!lua name=l\nredis.register_function('brink.gcra', function() end)"`)
	if !strings.Contains(got, "names can only contain") {
		t.Errorf("registering a reserved name: %s", got)
	}
}

func TestThrottleRepliesAsRedisCell(t *testing.T) {
	h := newNode(t)
	h.Expect("cl.throttle k 15 30 60", "[0 16 15 -1 2]")
	h.Expect("cl.throttle k 15 30 60 0", "[0 16 15 -1 2]")
	h.Expect("cl.throttle k 15 30 60 17", "[1 16 15 -1 2]")
	h.Expect("cl.throttle k 15 30 60 15", "[0 16 0 -1 32]")
	h.Advance(500 * time.Millisecond)
	h.Expect("cl.throttle k 15 30 60", "[1 16 0 2 32]")
	h.Advance(1500 * time.Millisecond)
	h.Expect("cl.throttle k 15 30 60", "[0 16 0 -1 32]")

	out := resp.Writer{RESP3: true}
	h.Client.RunAll([]engine.Call{*h.Call("cl.throttle a 0 1 1"), *h.Call("cl.throttle a 0 1 1"), *h.Call("fcall brink.gcra 1 b 1 1 1")}, &out)
	if got := enginetest.Decode(t, out.Buffer).String(); got != "[[0 1 0 -1 1] [1 1 0 1 1] [1 0 0 1]]" {
		t.Errorf("in a MULTI: %s", got)
	}
}

func BenchmarkLimiters(b *testing.B) {
	for _, c := range hundredAnHour {
		b.Run(c.name, func(b *testing.B) {
			h := newNode(b)
			call, out := h.Call(fmt.Sprintf(c.call, "1")), new(resp.Writer)
			b.ReportAllocs()
			for b.Loop() {
				h.Advance(40 * time.Second) // Slowly enough to be admitted.
				out.Buffer = out.Buffer[:0]
				h.Client.Run(call, out)
			}
		})
	}
}
