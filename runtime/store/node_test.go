package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/runtime/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A node is an engine and its store, with no doors and a clock that stands still.
type node struct {
	*store.Store
	t        *testing.T
	engine   *engine.Engine
	client   *engine.Client
	settings *settings.Live
	logged   bytes.Buffer
	stopped  atomic.Bool
	close    func() error
}

// noLibraries is the annex of an engine without scripts.
type noLibraries struct{}

func (noLibraries) Lock(*engine.Plan, int)                        {}
func (noLibraries) Export(e engine.Effects, _ int) engine.Effects { return e }
func (noLibraries) Clear(e engine.Effects, _ int) engine.Effects  { return e }

func tryOpen(t *testing.T, dir disk.Dir, lines ...string) (*node, error) {
	s := settings.Default()
	for _, line := range append([]string{"dir memory", "databases 3"}, lines...) {
		name, value, _ := strings.Cut(line, " ")
		must(t, s.Set(name, value))
	}
	n := &node{t: t}
	var err error
	n.settings, err = settings.NewLive(&s)
	must(t, err)
	n.engine = engine.New(engine.Config{Clock: func() time.Time { return time.Unix(1_700_000_000, 0) }, Spaces: s.Databases, Families: family.All()})
	n.engine.SetLimits(s.Limits())
	n.Store = store.New(store.Config{
		Engine: n.engine, Libraries: noLibraries{}, Settings: n.settings,
		Log: slog.New(slog.NewTextHandler(&n.logged, nil)), Stop: func() { n.stopped.Store(true) },
	})
	n.close = sync.OnceValue(func() error {
		defer n.engine.Close()
		return n.Close()
	})
	t.Cleanup(func() { _ = n.close() })
	err = n.Open(dir)
	n.client = n.engine.NewClient(nil)
	return n, err
}

func open(t *testing.T, dir disk.Dir, lines ...string) *node {
	t.Helper()
	n, err := tryOpen(t, dir, lines...)
	must(t, err)
	return n
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (n *node) set(name, value string) {
	must(n.t, n.settings.Change(func(s *settings.Settings) error { return s.Set(name, value) }))
}

// start runs a command, or several with semicolons between as a MULTI, but does not wait at the gate.
func (n *node) start(client *engine.Client, line string) string {
	var calls []engine.Call
	for command := range strings.SplitSeq(line, ";") {
		args := enginetest.Args(n.t, command)
		spec, err := n.engine.Commands().Resolve(args)
		must(n.t, err)
		calls = append(calls, engine.Call{Spec: spec, Args: args})
	}
	var out resp.Writer
	if len(calls) == 1 {
		client.Run(&calls[0], &out)
	} else {
		client.RunAll(calls, &out)
	}
	client.PublishFigures()
	return enginetest.Decode(n.t, out.Buffer).String()
}

// do returns the reply that a door would send.
func (n *node) do(line string) string {
	reply := n.start(n.client, line)
	if err := n.engine.Log().Await(n.t.Context(), n.client.Needs()); errors.Is(err, engine.ErrUnknown) {
		n.client.ForgetLoss()
		return "-" + err.Error()
	}
	return reply
}

// expect wants a reply that starts with want.
func (n *node) expect(line, want string) {
	n.t.Helper()
	if got := n.do(line); !strings.HasPrefix(got, want) {
		n.t.Fatalf("%s\n got %.300s\nwant %s", line, got, want)
	}
}

func (n *node) fill(first, end int) {
	n.t.Helper()
	for i := first; i < end; i++ {
		n.expect(fmt.Sprintf("set key:%d value:%d", i, i), "+OK")
	}
}

func (n *node) contents() string { return enginetest.Contents(n.engine) }

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never: %s", what)
		}
	}
}

func names(t *testing.T, dir disk.Dir) string {
	all, err := dir.List()
	must(t, err)
	return strings.Join(all, " ")
}
