package engine_test

import (
	"fmt"
	"strings"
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
