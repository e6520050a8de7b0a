package stream_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/family/stream"
)

// read gives visit the stream at key s.
func read(t *testing.T, h *enginetest.Harness, visit func(stream.Reader)) {
	t.Helper()
	withKey(h, func(k *engine.Key) {
		r, ok := stream.Read(k)
		if !ok {
			t.Fatal("there is no stream")
		}
		visit(r)
	})
}

func TestEpochChangesOnlyWhenIDsMayRepeat(t *testing.T) {
	h := enginetest.New(t)
	h.Do("xadd s 5 f v")
	epoch := func() (epoch uint64) {
		read(t, h, func(r stream.Reader) { epoch = r.Epoch() })
		return epoch
	}
	for _, step := range []struct {
		lines   string
		changes bool
	}{
		{"xadd s 6 f v; xdel s 6; xtrim s maxlen 0; xgroup create s g 0", false},
		{"xsetid s 100", false},
		{"xsetid s 50", true},
		{"del s; xadd s 200 f v", true},
		{"xadd t 300 f v; rename t s", true},
		{"copy s t; xadd s 301 f v", false},
		{"rename t s", true},
		{"copy s t; xadd s 301 f v; copy t s replace", true},
	} {
		before := epoch()
		for line := range strings.SplitSeq(step.lines, "; ") {
			if reply := h.Do(line); reply[0] == '-' {
				t.Fatalf("%s: %s", line, reply)
			}
		}
		if changed := epoch() != before; changed != step.changes {
			t.Errorf("%s: the epoch changed: %t", step.lines, changed)
		}
	}
	before := epoch()
	restore := append(enginetest.Args(t, "restore s 0"), []byte(h.Run(enginetest.Args(t, "dump s")).Text), []byte("replace"))
	if reply := h.Run(restore); reply.Text != "OK" || epoch() == before {
		t.Errorf("RESTORE replied %s, and must change the epoch", reply)
	}
}

func TestExportKeepsWhatAFollowerNeeds(t *testing.T) {
	h, copied := enginetest.New(t), enginetest.New(t)
	runAll(h, "xadd s 1 f v", "xadd s 2 f v", "xadd s 3 f v", "xadd s 4 f v", "xadd s 5 f v", "xtrim s minid 3", "xdel s 5")
	if err := copied.Client.Replay(exported(h)); err != nil {
		t.Fatal(err)
	}
	copied.Expect("xlen s", "2")
	read(t, h, func(original stream.Reader) {
		read(t, copied, func(r stream.Reader) {
			if got := fmt.Sprint(r.TrimmedID(), r.FirstID(), r.LastID()); got != "2-0 3-0 5-0" || r.Epoch() != original.Epoch() {
				t.Errorf("the copy has %s and epoch %d, not %d", got, r.Epoch(), original.Epoch())
			}
		})
	})
}

type modelEntry struct {
	id     uint64
	fields []string
}

// TestLongStreamAgreesWithSlice has enough blocks for a tree of several levels.
func TestLongStreamAgreesWithSlice(t *testing.T) {
	h, random := enginetest.New(t), rand.New(rand.NewPCG(3, 4))
	values := []string{"0", "007", "-1", "9223372036854775807", "9223372036854775808", "x", strings.Repeat("y", 200)}
	var model []modelEntry
	for id := uint64(1); id <= 30_000; id++ {
		e := modelEntry{id: id}
		for range 1 + random.IntN(2) {
			e.fields = append(e.fields, "f"+strconv.Itoa(random.IntN(2)), values[random.IntN(len(values))])
		}
		if id%1000 == 0 {
			e.fields = append(e.fields, strings.Repeat("n", 70_000), strings.Repeat("v", 70_000))
		}
		runAll(h, fmt.Sprint("xadd s ", id, " ", strings.Join(e.fields, " ")))
		if model = append(model, e); random.IntN(200) == 0 {
			first := random.IntN(len(model))
			end := min(len(model), first+random.IntN(150))
			for _, e := range model[first:end] {
				runAll(h, fmt.Sprint("xdel s ", e.id))
			}
			model = slices.Delete(model, first, end)
		}
	}
	read(t, h, func(r stream.Reader) {
		var got []modelEntry
		for e := range r.After(stream.ID{}) {
			var fields []string
			for name, value := range e.Fields(make([]byte, stream.MaxIDLength)) {
				fields = append(fields, string(name), string(value))
			}
			got = append(got, modelEntry{e.ID.Millis, fields})
		}
		if !slices.EqualFunc(got, model, func(a, b modelEntry) bool { return a.id == b.id && slices.Equal(a.fields, b.fields) }) {
			t.Errorf("read %d entries, which differ from the %d written", len(got), len(model))
		}
	})
	for range 300 {
		low, count := random.Uint64N(31_000), 1+random.IntN(300)
		high := low + random.Uint64N(400)
		var want []string
		for _, e := range model {
			if low <= e.id && e.id <= high {
				want = append(want, fmt.Sprint(e.id, "-0"))
			}
		}
		for _, line := range []string{fmt.Sprint("xrange s ", low, high), fmt.Sprint("xrevrange s ", high, low)} {
			var got []string
			for _, e := range h.Run(enginetest.Args(t, fmt.Sprint(line, " count ", count))).Items {
				got = append(got, e.Items[0].Text)
			}
			if !slices.Equal(got, want[:min(count, len(want))]) {
				t.Fatalf("%s count %d\n got %v\nwant %v", line, count, got, want)
			}
			slices.Reverse(want)
		}
	}
}
