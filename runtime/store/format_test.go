package store_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/runtime/internal/nodetest"
	"github.com/brinkcache/brink/runtime/store/frame"
	"github.com/brinkcache/brink/scripts"
)

// The files of the fixture must never change: they stand for users' data.
const fixture = "testdata/format-1"

func TestFormat1Opens(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(fixture)))
	expected, err := os.ReadFile(fixture + ".expected")
	must(t, err)
	for range 2 { // The second time, from a snapshot of this version's.
		node := nodetest.Start(t, "dir "+dir)
		c := nodetest.Dial(t, node)
		for line := range strings.Lines(string(expected)) {
			command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
			c.Expect(command, want)
		}
		c.Expect("save", "+OK")
		node.Close()
	}
}

// effectNames gathers them.
type effectNames map[string]bool

func (names effectNames) Committed(batch engine.Batch) {
	_ = batch.Effects.Each(func(effect *engine.Effect) error {
		names[string(effect.Args[0])] = true
		return nil
	})
}

func documentedEffects(t *testing.T) effectNames {
	page, err := os.ReadFile("../../docs/persistence.md")
	must(t, err)
	_, table, _ := strings.Cut(string(page), "### Effects")
	names := effectNames{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([@a-z-]+)` \\|").FindAllStringSubmatch(table, -1) {
		names[row[1]] = true
	}
	return names
}

// The effects are those that the families' random commands record or export, and the rows that exist to replay one.
func TestEffectsAreDocumented(t *testing.T) {
	h, emitted := enginetest.New(t), effectNames{}
	code, err := scripts.New(h.Engine, scripts.Limits{}, slog.New(slog.DiscardHandler))
	must(t, err)
	defer code.Close()
	acl.Register(h.Engine, 0)
	for _, name := range h.Engine.Commands().Internal() {
		emitted[name] = true
	}
	h.Engine.Log().Subscribe(emitted)
	grammars, _ := filepath.Glob("../../engine/family/*/testdata/*.grammar")
	for _, path := range grammars {
		grammar := enginetest.LoadGrammar(t, path, 1)
		for range 1000 {
			args := grammar.Next().Args
			if spec, err := h.Engine.Commands().Resolve(args); err == nil {
				h.Client.RunAll([]engine.Call{{Spec: spec, Args: args}}, engine.Discard)
			}
			h.Advance(time.Millisecond)
		}
		copying := h.Engine.NewCopy(engine.Selection{Spaces: []int{0}, End: engine.Slots})
		for complete := false; !complete; {
			var piece engine.Effects
			piece, complete, err = copying.Next()
			must(t, err)
			emitted.Committed(engine.Batch{Effects: piece})
		}
		copying.Close()
		h.Client.Run(h.Call("flushall"), engine.Discard)
	}
	if got, want := slices.Sorted(maps.Keys(emitted)), slices.Sorted(maps.Keys(documentedEffects(t))); !slices.Equal(got, want) {
		t.Errorf("effects are part of the format, so docs/persistence.md must list each, and one that was ever written must still replay\n"+
			"   emitted %s\ndocumented %s", got, want)
	}
}

// So the fixture fails if any of them stops replaying.
func TestFixtureHasTheEffectsOfFormat1(t *testing.T) {
	const count = 38
	found, documented := effectNames{}, documentedEffects(t)
	for name, magic := range map[string]frame.Magic{"snapshot-0000000002": frame.Snapshot, "log-0000000002": frame.Log, "log-0000000003": frame.Log} {
		data, err := os.ReadFile(filepath.Join(fixture, name))
		must(t, err)
		r, err := frame.NewReader(bytes.NewReader(data), int64(len(data)), magic)
		must(t, err)
		for f, _, err := r.Next(); !errors.Is(err, io.EOF); f, _, err = r.Next() {
			if must(t, err); f.Kind == frame.Effects {
				found.Committed(engine.Batch{Effects: f.Payload})
			}
		}
	}
	for name := range documented {
		if !found[name] {
			t.Log("later than the fixture:", name)
		}
	}
	for name := range found {
		if !documented[name] {
			t.Errorf("%s is no longer documented", name)
		}
	}
	if len(found) != count {
		t.Errorf("the fixture has %d effects, want %d", len(found), count)
	}
}
