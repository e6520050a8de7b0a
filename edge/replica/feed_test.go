package replica

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

func newNode(t *testing.T, onClear func()) (*Node, *mesh.Server) {
	e, server := engine.New(engine.Config{Clock: time.Now, Spaces: 1}), mesh.NewServer("", func(string) bool { return true })
	n := New(Config{
		Engine: e, Server: server, Log: slog.New(slog.DiscardHandler), OnChange: func() {}, OnClear: onClear,
		Self:         func() (topology.Member, string, error) { return topology.Member{}, "", nil },
		BacklogBytes: func() int { return 0 }, Fault: func() error { return nil },
	})
	t.Cleanup(func() {
		server.Close()
		n.Close()
		e.Close()
	})
	return n, server
}

func (n *Node) set(t *testing.T, size int) {
	if err := n.client.Replay(engine.Effects(nil).Append(0, engine.EffectSet, []byte("k"), make([]byte, size))); err != nil {
		t.Fatal(err)
	}
}

// fed returns a primary, and a function that reads what it sends a new replica up to a frame, and returns the largest text.
func fed(t *testing.T) (*Node, func(until string) (largest int)) {
	n, server := newNode(t, func() {})
	n.Lead("", nil)
	web := httptest.NewServer(server)
	t.Cleanup(web.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	sock, err := mesh.NewClient("", func() string { return "" }, nil).Dial(ctx, mesh.Peer{URL: strings.Replace(web.URL, "http", "ws", 1)}, service)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(sock.Close)
	line := mesh.NewLine(sock)
	read := func(until string) (largest int) {
		handlers, found := mesh.Handlers{}, false
		for _, name := range []string{"load", "loaded", "beat", "part", "log"} {
			handlers[name] = func(_ int64, f *frame.Frame) error {
				if found = found || name == until; name == "log" {
					f.Bool()
				}
				if name == "log" || name == "part" {
					largest = max(largest, len(f.Text()))
				}
				return nil
			}
		}
		for !found {
			if err := line.Receive(handlers); err != nil {
				t.Errorf("waiting for %s: %v", until, err)
				break
			}
		}
		return largest
	}
	_ = line.Write(new(greeting).write) // Reading shows a failure.
	read("load")
	_ = line.Say("ready", 0)
	read("loaded")
	return n, read
}

func TestLargeBatchLeavesRoomForBeats(t *testing.T) {
	n, read := fed(t)
	n.set(t, 8*partBytes)
	if largest := read("log"); largest != partBytes {
		t.Errorf("the largest message has %d bytes of the batch, want %d", largest, partBytes)
	}
}

func TestBeatsGoOnWhileAWriteIsRecorded(t *testing.T) {
	n, read := fed(t)
	ticked := make(chan struct{})
	n.log.Between(func(engine.Position) {
		go func() {
			n.primary.Load().tick(time.Now()) // It waits for the log, under the primary's lock.
			close(ticked)
		}()
		for range 4 {
			read("beat")
		}
	})
	<-ticked
}

func TestSlotsAreHiddenBeforeWritesAreAbandoned(t *testing.T) {
	var (
		n    *Node
		held bool
	)
	n, _ = newNode(t, func() { held = n.gate.holdsAny() && !n.Whole() })
	n.history.subscribe()
	n.gate.close()
	n.set(t, 1)
	if n.forget(); !held {
		t.Error("readers could see a write that was never released")
	}
}
