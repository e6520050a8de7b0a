package link

import (
	"bytes"
	"maps"
	"strconv"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
)

// copiesOf returns the keys that a link's frames leave an edge holding.
func copiesOf(t *testing.T, d *Downlink) map[Name]struct{} {
	held, decoder := map[Name]struct{}{}, frame.Decoder{Format: frame.Exact}
	for message, found := d.box.Take(); found; message, found = d.box.Take() {
		err := decoder.Each(message.Frames, func(f *frame.Frame) error {
			switch string(f.Text()) {
			case "fill":
				held[ReadName(f)] = struct{}{}
			case "drop":
				delete(held, ReadName(f))
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return held
}

func TestRecordOverflowsByInvalidatingTheFullestEdge(t *testing.T) {
	const limit, few = 64 << 10, 10
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1})
	defer e.Close()
	all := NewDownlinks(DownlinksConfig{Engine: e, Users: acl.Register(e, 0), MaxStaleness: time.Second, MaxRecordBytes: limit}, time.Now())
	modest, greedy := all.Open(time.Now()), all.Open(time.Now())
	for i := range 2000 {
		name := Name{Key: strconv.Itoa(i)}
		if greedy.Fetch(name, true); i < few {
			modest.Fetch(name, true)
		}
		if _, bytes := all.Figures(time.Now()); bytes > limit {
			t.Fatalf("the record has %d bytes", bytes)
		}
	}
	if held := copiesOf(t, modest); len(held) != few {
		t.Errorf("the modest edge holds %d keys, want %d", len(held), few)
	}
	if held := copiesOf(t, greedy); len(held) == 0 || !maps.Equal(held, greedy.held) {
		t.Errorf("the greedy edge holds %d keys, and the record has %d", len(held), len(greedy.held))
	}
}

type discard struct{}

func (discard) Committed(engine.Batch) {}

func TestUsersWaitAtTheGate(t *testing.T) {
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1})
	defer e.Close()
	all := NewDownlinks(DownlinksConfig{Engine: e, Users: acl.Register(e, 0), MaxStaleness: time.Second}, time.Now())
	e.Log().Subscribe(discard{})
	early := all.Open(time.Now())
	early.box.Take()
	if err := e.NewClient(nil).Replay(engine.Effects(nil).AppendKeyless(0, "@user", []byte("ann"), []byte("on"))); err != nil {
		t.Fatal(err)
	}
	for name, d := range map[string]*Downlink{"before": early, "after": all.Open(time.Now())} {
		if message, _ := d.box.Take(); !bytes.Contains(message.Frames, []byte("ann")) || message.Needs != 1 {
			t.Errorf("an edge linked %s the change gets %q at position %d", name, message.Frames, message.Needs)
		}
	}
}
