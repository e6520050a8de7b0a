package modules_test

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/test/guesttest"
)

func expectPrefix(t *testing.T, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Errorf("got %.300s\nwant %s...", got, want)
	}
}

// One module serves all the subtests, as it takes a second or two to compile.
func TestAGoModule(t *testing.T) {
	module := guesttest.BuildGo(t, "testdata/probe")
	h := guesttest.Load(t, module, time.Minute)

	t.Run("values", func(*testing.T) {
		h.Expect("fcall try 1 n values", `[nil 1 "1.5" "" "\x00\xff" +FINE -OOPS no [-1]]`)
		h.Expect("fcall relay 0 zadd z 1.5 a", "1")
		h.Expect("fcall relay 0 zrange z 0 -1 withscores", `["a" "1.5"]`)
		h.Expect("fcall relay 0 get none", "nil")
		h.Expect("fcall relay 0 set k v", "+OK")
		h.Expect("fcall relay 0 incr k", "-ERR value is not an integer or out of range")
	})
	t.Run("rules", func(t *testing.T) {
		expectPrefix(t, h.Do("fcall relay 2 a b get a"), "-CROSSSLOT")
		expectPrefix(t, h.Do("fcall relay 1 a get b"), "-ERR Script attempted to access keys that do not hash")
		expectPrefix(t, h.Do("fcall relay 0 fcall relay 0"), "-ERR This command is not allowed")
		expectPrefix(t, h.Do("fcall relay 0 nonesuch"), "-ERR Unknown command")
		expectPrefix(t, h.Do("fcall_ro relay 0 get a"), "-ERR Can not execute a script with write flag")
		expectPrefix(t, h.Do("fcall_ro relay_ro 0 del a"), "-ERR Write commands are not allowed")
		h.Expect("fcall relay_wide 2 a b mset a 1 b 2", "+OK")
	})
	t.Run("state", func(*testing.T) {
		for _, what := range []string{"count", "garbage", "count", "count"} {
			h.Expect("fcall try 1 n "+what, "2")
		}
		h.Expect("fcall try 1 n outside", "[1 [] [] 1970]")
	})
	t.Run("a trap keeps writes", func(*testing.T) {
		h.Expect("fcall try 1 trapped panic", `-ERR Function try trapped: unreachable, after writing "panic: no luck"`)
		h.Expect("fcall try 1 trapped recurse", "-ERR Function try trapped: stack overflow")
		h.Expect("get trapped", `"2"`)
	})
	t.Run("a stop undoes them", func(t *testing.T) {
		expectPrefix(t, h.Do("fcall try 1 stopped hoard"), "-ERR Script needed more than script-memory")

		var out resp.Writer
		var spinning sync.WaitGroup
		var ended atomic.Bool
		spinning.Go(func() {
			defer ended.Store(true)
			h.Engine.NewClient(nil).Run(h.Call("fcall try 1 stopped spin"), &out)
		})
		do := func(line string) string { // The harness would wait for every lock.
			var out resp.Writer
			h.Client.Run(h.Call(line), &out)
			return enginetest.Decode(t, out.Buffer).String()
		}
		for !ended.Load() && !strings.Contains(do("function stats"), `"spin"`) {
			time.Sleep(time.Millisecond)
		}
		expectPrefix(t, do("fcall relay 1 a get a"), `"1"`) // Another shard is served meanwhile.
		expectPrefix(t, do("function kill"), "+OK")
		spinning.Wait()
		expectPrefix(t, string(out.Buffer), "-ERR Script killed by user with FUNCTION KILL")
		h.Expect("exists stopped", "0")
	})
	t.Run("dump and restore", func(t *testing.T) {
		other := guesttest.NewHarness(t, 500*time.Millisecond)
		payload := h.Run(enginetest.Args(t, "function dump")).Text
		restore := func() string {
			return other.Run([][]byte{[]byte("function"), []byte("restore"), []byte(payload)}).String()
		}
		got := restore()
		for spare := 5; spare > 0 && strings.Contains(got, "time limit"); spare-- { // The machine has stalled while it initialised.
			got = restore()
		}
		expectPrefix(t, got, "+OK")
		expectPrefix(t, other.Do("function list"), `[%["library_name" "probe" "engine" "WASM"`)
		expectPrefix(t, other.Do("fcall try 1 k spin"), "-ERR Script ran past script-timeout")
		other.Expect("dbsize", "0")
	})
	t.Run("multi", func(t *testing.T) {
		load, cut := *h.Call("function load replace x"), *h.Call("function load x")
		load.Args[3], cut.Args[2] = module, module[:100]
		var out resp.Writer
		h.Client.RunAll([]engine.Call{load, *h.Call("fcall try 1 m count"), *h.Call("get m"), cut}, &out)
		expectPrefix(t, enginetest.Decode(t, out.Buffer).String(), `["probe" 2 "1" -ERR Error loading WebAssembly module: malformed at byte`)
	})
}

func BenchmarkAGoModule(b *testing.B) {
	h := guesttest.Load(b, guesttest.BuildGo(b, "../../examples/module-go"), time.Minute)
	call, out := h.Call("fcall stock_reserve 1 k apple 1"), new(resp.Writer)
	h.Do("hset k apple 1000000000")
	b.ReportAllocs()
	for b.Loop() {
		out.Buffer = out.Buffer[:0]
		h.Client.Run(call, out)
	}
}
