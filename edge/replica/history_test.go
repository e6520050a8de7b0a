package replica

import (
	"bytes"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/brinkcache/brink/engine"
)

func newRecording(t rapid.TB) (*history, func(size int) engine.Effects, func()) {
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1})
	h, client := newHistory(e.Log()), e.NewClient(nil)
	h.record()
	return h, func(size int) engine.Effects {
		effects := engine.Effects(nil).Append(0, engine.EffectSet, []byte("k"), bytes.Repeat([]byte{byte(size)}, size))
		if err := client.Replay(effects); err != nil {
			t.Fatal(err)
		}
		return effects
	}, e.Close
}

func TestCursorGetsEveryBatchAfterItsPosition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h, write, end := newRecording(t)
		defer end()
		var written []engine.Effects
		for _, size := range rapid.SliceOfN(rapid.OneOf(rapid.IntRange(0, 200), rapid.IntRange(0, 2*chunkBytes)), 0, 40).Draw(t, "sizes") {
			written = append(written, write(size))
		}
		keep, from := rapid.IntRange(0, 4*chunkBytes).Draw(t, "keep"), rapid.IntRange(0, len(written)).Draw(t, "from")
		h.trim(keep)
		term, _ := h.position()
		place, found := h.find(term, uint64(from))
		if !found {
			if behind := len(bytes.Join(asBytes(written[from:]), nil)); behind+3*len(written[from:]) < keep {
				t.Fatalf("a replica %d bytes behind cannot resume, although %d are kept", behind, keep)
			}
			return
		}
		h.trim(0) // A cursor keeps what it needs.
		for more, next := true, from; more || next < len(written); {
			var batches []byte
			var offset uint64
			for batches, offset, more = h.take(&place, nil); len(batches) > 0; next++ {
				var got engine.Effects
				if got, batches, _ = cutBatch(batches); !bytes.Equal(got, written[next]) {
					t.Fatalf("batch %d differs", next+1)
				}
			}
			if offset != uint64(next) {
				t.Fatalf("the offset after %d batches is %d", next, offset)
			}
		}
	})
}

func asBytes(all []engine.Effects) (raw [][]byte) {
	for _, effects := range all {
		raw = append(raw, effects)
	}
	return raw
}

// The old primary wrote up to 3, and its successor had only 2 of those.
func TestOnlyAPositionInTheHistoryResumes(t *testing.T) {
	h, write, end := newRecording(t)
	defer end()
	write(1)
	write(1)
	old, _ := h.position()
	h.record()
	write(1)
	write(1)
	current, _ := h.position()
	for _, c := range []struct {
		term    string
		offset  uint64
		resumes bool
	}{{old, 1, true}, {old, 2, true}, {old, 3, false}, {current, 4, true}, {current, 5, false}, {"another", 1, false}, {"", 0, false}} {
		if _, found := h.find(c.term, c.offset); found != c.resumes {
			t.Errorf("%+v: got %t", c, found)
		}
	}
}
