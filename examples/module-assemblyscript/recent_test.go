//go:build interop

package recent_test

import (
	"os/exec"
	"testing"
	"time"

	"github.com/brinkcache/brink/test/guesttest"
)

func TestView(t *testing.T) {
	h := guesttest.Load(t, guesttest.Build(t, exec.Command("../../node_modules/.bin/asc", "recent.ts")), time.Minute)
	h.Expect("fcall recent_view 1 k lamp", `["lamp"]`)
	h.Expect("fcall recent_view 1 k rug", `["rug" "lamp"]`)
	h.Expect(`fcall recent_view 1 k "\xff"`, `["\xff" "rug" "lamp"]`)
	h.Expect("fcall recent_view 1 k lamp", `["lamp" "\xff" "rug"]`)
	h.Expect("fcall recent_view 1 k desk", `["desk" "lamp" "\xff"]`)
	h.Expect("llen k", "3")
	h.Expect("fcall recent_view 1 k", "-ERR recent_view takes one key and one item")
	h.Do("set k text")
	h.Expect("fcall recent_view 1 k lamp", "-WRONGTYPE Operation against a key holding the wrong kind of value")
}
