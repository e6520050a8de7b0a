package arg_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

func TestRepeatedKeysAreRefusedOnlyPastBothAllowances(t *testing.T) {
	h := enginetest.New(t)
	for _, c := range []struct {
		memberBytes, named int
		allowed            bool
	}{{1, 10_000, true}, {1 << 20, 50, true}, {1 << 20, 70, false}, {20 << 20, 5, true}, {20 << 20, 6, false}} {
		h.Client.Run(h.Call("del z"), engine.Discard)
		h.Client.Run(h.Call("zadd z 1 "+strings.Repeat("x", c.memberBytes)), engine.Discard)
		if got := h.Do(fmt.Sprint("zintercard ", c.named, strings.Repeat(" z", c.named))); (got == "1") != c.allowed {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
