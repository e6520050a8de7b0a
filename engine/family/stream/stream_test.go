package stream_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

func TestSuite(t *testing.T) { enginetest.Suite(t) }

// runAll runs commands without the harness's checks, which cost as much as the key is large.
func runAll(h *enginetest.Harness, lines ...string) {
	for _, line := range lines {
		h.Client.Run(h.Call(line), engine.Discard)
	}
}

// withKey gives visit the key s.
func withKey(h *enginetest.Harness, visit func(*engine.Key)) {
	_ = h.Client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
		visit(tx.Open([]byte("s")))
		return nil
	})
}

func exported(h *enginetest.Harness) (effects engine.Effects) {
	withKey(h, func(k *engine.Key) { effects = effects.AppendKey(0, k) })
	return effects
}

func size(h *enginetest.Harness) (size int) {
	withKey(h, func(k *engine.Key) { size = k.Size() })
	return size
}

// TestRollbackOfManyCommands undoes writes that depend on each other, as a failing script does.
func TestRollbackOfManyCommands(t *testing.T) {
	for _, name := range []string{"entries", "groups", "references"} {
		h, grammar := enginetest.New(t), enginetest.LoadGrammar(t, "testdata/stream-"+name+".grammar", 7)
		runSome := func(tx *engine.Tx, count int) {
			for range count {
				args := grammar.Next().Args
				if spec, err := h.Engine.Commands().Resolve(args); err == nil {
					_ = tx.Invoke(&engine.Call{Spec: spec, Args: args}, engine.Discard)
				}
			}
		}
		export := func(tx *engine.Tx) (effects engine.Effects) {
			for _, key := range []string{"a", "b", "once"} {
				effects = effects.AppendKey(0, tx.Open([]byte(key)))
			}
			return effects
		}
		for round := range 40 {
			_ = h.Client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
				runSome(tx, 200)
				before, mark := export(tx), tx.Savepoint()
				runSome(tx, 600)
				if tx.Rollback(mark); !slices.Equal(export(tx), before) {
					t.Fatalf("%s, round %d: a rollback left a trace", name, round)
				}
				return nil
			})
		}
	}
}

// TestMalformedEffects replays what a forged RESTORE payload could hold.
func TestMalformedEffects(t *testing.T) {
	setUp := []string{"del s", "xadd s 5 f v", "xadd s idmp p t * f v", "xgroup create s g 0", "xreadgroup group g c streams s >"}
	valid := []string{
		"@xheader 1 1800000000000-0 0-0 0-0 2", "@xtrim 5-0 5-0", "@xgroup g 5-0 1", "@xdropgroup g", "@xconsumer g c 1 1", "@xdropconsumer g c",
		"@xdeliver g c 1 1 5-0", "@xrelease g 1 5-0", "@xdedup 1 1 0 0", "@xreceipt 5-0 p u", "@xforget 5-0",
	}
	h := enginetest.New(t)
	replay := func(args [][]byte) error {
		return h.Client.Replay(engine.Effects{}.Append(0, string(args[0]), []byte("s"), args[1:]...))
	}
	for _, line := range valid {
		runAll(h, "del s")
		if err := replay(enginetest.Args(t, line)); (err == nil) != strings.HasPrefix(line, "@xheader") {
			t.Errorf("%s on a missing key: %v", line, err)
		}
		runAll(h, setUp...)
		if err := replay(enginetest.Args(t, line)); err != nil {
			t.Errorf("%s: %v", line, err)
		}
		for i := range strings.Count(line, " ") {
			for _, bad := range []string{"", "t", "0", "-2", "9223372036854775807", "18446744073709551615-18446744073709551615"} {
				runAll(h, setUp...)
				args, before := enginetest.Args(t, line), exported(h)
				if args[1+i] = []byte(bad); replay(args) != nil && !slices.Equal(exported(h), before) {
					t.Errorf("%q failed, but changed the stream", args)
				}
				runAll(h, "xinfo stream s full", "xreadgroup group g d claim 0 streams s >", "xadd s idmp p v maxlen 1 delref * f v", "xgroup delconsumer s g c")
				if err := h.Client.Replay(exported(h)); err != nil {
					t.Errorf("after %q, the stream cannot be copied: %v", args, err)
				}
			}
		}
	}
}

func TestSizeReturnsToEmpty(t *testing.T) {
	h := enginetest.New(t)
	runAll(h, "xgroup create s kept 0 mkstream", "xcfgset s idmp-maxsize 5")
	empty := size(h)
	runAll(h, "xgroup create s g 0")
	for range 1000 {
		runAll(h, "xadd s * field value", "xadd s idmpauto p * f v", "xreadgroup group g c claim 5 streams s >", "xreadgroup group kept c streams s >")
	}
	if grown := size(h) - empty; grown < 100_000 || grown > 250_000 {
		t.Errorf("1,000 entries, pending in two groups, take %d bytes", grown)
	}
	runAll(h, "xgroup destroy s g", "xtrim s maxlen 450", "xtrim s maxlen 0", "xgroup delconsumer s kept c", "xcfgset s idmp-maxsize 6")
	if got := size(h); got != empty {
		t.Errorf("emptied, the stream takes %d bytes, not %d", got, empty)
	}
}

func TestApproximateTrimRemovesWholeBlocks(t *testing.T) {
	for _, c := range []struct {
		blockEntries  int
		value         string
		trim, removed string
	}{
		{100, "v", "maxlen ~ 750", "200"},
		{100, "v", "minid ~ 1-299", "200"},
		{100, "v", "minid ~ 1-300", "300"},
		{100, "v", "maxlen ~ 0 limit 199", "100"},
		{100, strings.Repeat("v", 1000), "maxlen ~ 990", "8"},
		{7, "v", "maxlen ~ 990", "7"},
		{1, "v", "maxlen ~ 0", "100"},
		{1, "v", "maxlen ~ 0 limit 0", "1000"},
		{0, "v", "maxlen ~ 750", "0"},
	} {
		h := enginetest.New(t)
		h.Engine.SetStreamBlockEntries(c.blockEntries)
		h.Expect("xlen s", "0") // The replica follows from here.
		runAll(h, slices.Repeat([]string{"xadd s 1-* f " + c.value}, 1000)...)
		h.Expect("xtrim s "+c.trim, c.removed)
	}
}

// As in Redis, a trim does not look for acknowledged entries beyond the block that holds the threshold.
func TestAckedTrimStopsAtTheThresholdsBlock(t *testing.T) {
	h := enginetest.New(t)
	h.Engine.SetStreamBlockEntries(2)
	for range 6 {
		h.Do("xadd s 1-* f v")
	}
	h.Do("xgroup create s g 0")
	h.Do("xreadgroup group g c streams s >")
	h.Expect("xack s g 1-2 1-3 1-5", "3")
	h.Expect("xtrim s maxlen 5 acked", "0")
	h.Expect("xtrim s maxlen 0 acked", "3")
}

func TestEvents(t *testing.T) {
	h := enginetest.New(t)
	var events []string
	h.Engine.Listen(engine.EventStream, func(e engine.Event) { events = append(events, e.Name) })
	for _, step := range [][2]string{
		{"xadd s maxlen 1 1 f v", "xadd"},
		{"xadd s maxlen 1 2 f v", "xadd xtrim"},
		{"xgroup create s g 0", "xgroup-create"},
		{"xreadgroup group g c streams s >", "xgroup-createconsumer"},
		{"xclaim s g c 0 2", ""},
		{"xackdel s g ids 1 2", "xdel"},
		{"xdel s 2", ""},
		{"xsetid s 9", "xsetid"},
		{"xgroup setid s g $", "xgroup-setid"},
		{"xgroup delconsumer s g c", "xgroup-delconsumer"},
		{"xgroup destroy s g", "xgroup-destroy"},
	} {
		events = nil
		if runAll(h, step[0]); strings.Join(events, " ") != step[1] {
			t.Errorf("%s raised %q, want %q", step[0], events, step[1])
		}
	}
}
