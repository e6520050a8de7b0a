package scripts_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/scripts"
)

// moduleWith returns a module named "lib" that has some pages of memory, and counts to 2^24 as it starts.
func moduleWith(pages byte) string {
	section := func(id byte, contents string) string { return string([]byte{id, byte(len(contents))}) + contents }
	const (
		declare = "\x41\x00\x41\x03\x10\x00"
		count   = "\x03\x40\x20\x00\x41\x01\x6a\x22\x00\x41\x80\x80\x80\x08\x49\x0d\x00\x0b"
		start   = "\x01\x01\x7f" + declare + count + "\x0b"
	)
	return "\x00asm\x01\x00\x00\x00" +
		section(1, "\x02\x60\x00\x00\x60\x02\x7f\x7f\x00") +
		section(2, "\x01\x05brink\x07library\x00\x01") +
		section(3, "\x02\x00\x00") +
		section(5, string([]byte{1, 0, pages})) +
		section(7, "\x02\x0b_initialize\x00\x01\x01f\x00\x02") +
		section(10, string([]byte{2, byte(len(start))})+start+"\x02\x00\x0b") +
		section(11, "\x01\x00\x41\x00\x0b\x03lib")
}

func TestReplayedLibraryHasNoLimits(t *testing.T) {
	lua := func(work string) string {
		return "#!lua name=lib\n" + work + " redis.register_function('f', function() return n end)"
	}
	for name, c := range map[string]struct{ code, refusal string }{
		"slow Lua":     {code: lua("local n = 1 for i = 1, 1.5e8 do n = (n + i) / 3 end")},
		"large Lua":    {lua("local n = {} for i = 1, 5e5 do n[i] = i end"), "memory"},
		"slow module":  {moduleWith(1), "time"},
		"large module": {moduleWith(100), "memory"},
	} {
		t.Run(name, func(t *testing.T) {
			h := enginetest.NewWith(t, func(e *engine.Engine) {
				s, err := scripts.New(e, scripts.Limits{Timeout: time.Nanosecond, Memory: 1 << 20}, slog.New(slog.DiscardHandler))
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = s.Close() })
			})
			if c.refusal != "" {
				if reply := h.Run([][]byte{[]byte("function"), []byte("load"), []byte(c.code)}); !strings.Contains(reply.Text, c.refusal) {
					t.Errorf("FUNCTION LOAD: got %v, want an error about %s", reply, c.refusal)
				}
			}
			if err := h.Client.Load(engine.Effects(nil).AppendKeyless(0, "@function-load", []byte(c.code)).Each); err != nil {
				t.Fatal(err)
			}
			if got := h.Do("function list"); !strings.Contains(got, `"lib"`) {
				t.Errorf("the library is missing from %s", got)
			}
		})
	}
}
