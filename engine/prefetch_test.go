package engine_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

func TestPrefetchedCallsSeeLaterChanges(t *testing.T) {
	long := strings.Repeat("v", 100)
	for between, want := range map[string]string{
		"get {t}1":                          `"old"`,
		"set {t}1 new":                      `"new"`,
		"set {t}1 " + long:                  `"` + long + `"`,
		"del {t}1;set {t}x other":           "nil",
		"flushall":                          "nil",
		"swapdb 0 1;set {t}1 swapped":       `"swapped"`,
		"pexpire {t}1 100000;append {t}1 !": `"old!"`,
	} {
		h := enginetest.New(t)
		for i := range 1000 {
			run(t, h, h.Client, fmt.Sprintf("set {t}%d old", i))
		}
		calls := []engine.Call{*h.Call("get {t}1"), *h.Call("get {t}2")}
		h.Client.Prefetch(calls)
		multi(t, h, h.Engine.NewClient(nil), between)
		out := resp.Writer{RESP3: true}
		h.Client.Run(&calls[0], &out)
		expect(t, "after "+between, enginetest.Decode(t, out.Buffer).String(), want)
	}
}

func TestPrefetchBesideAWriter(t *testing.T) {
	for _, cores := range []int{1, 2} {
		before := runtime.GOMAXPROCS(cores)
		h := enginetest.New(t)
		runtime.GOMAXPROCS(before)
		run(t, h, h.Client, "mset"+numbered(" k%d old", 0, 5000))
		run(t, h, h.Client, "sadd large"+numbered(" m%d", 0, 5000))
		writes := []*engine.Call{h.Call("mset" + numbered(" k%d new", 1, 20)), h.Call("mset" + numbered(" k%d "+strings.Repeat("v", 3000), 1, 20))}
		var writer sync.WaitGroup
		writer.Go(func() {
			c := h.Engine.NewClient(nil)
			for i := range 600 {
				c.Run(writes[i/3%2], engine.Discard)
			}
		})
		for range 300 {
			calls := []engine.Call{*h.Call("get k1"), *h.Call("sismember large m7"), *h.Call("get k2"), *h.Call("get k0")}
			h.Client.Prefetch(calls)
			var out resp.Writer
			h.Client.Run(&calls[1], &out)
			h.Client.Run(&calls[3], &out)
			expect(t, "replies", string(out.Buffer), ":1\r\n$3\r\nold\r\n")
		}
		writer.Wait()
	}
}
