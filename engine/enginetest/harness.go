// Package enginetest runs commands against an engine in tests.
//
// Besides giving a reply, a Harness holds every write to three promises: a
// rollback leaves no trace of it, its effects rebuild it in a second engine,
// and so does exporting the keys that it wrote.
package enginetest

import (
	"bufio"
	"bytes"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/engine/resp"
)

// Spaces is how many spaces a harness's engine has.
const Spaces = 16

// A Harness is an engine with every family, a client, and a clock that moves only when told.
type Harness struct {
	Engine *engine.Engine
	Client *engine.Client
	// Now is the clock. It starts at Unix time 1,700,000,000.
	Now time.Time
	// RESP3 starts true.
	RESP3 bool

	t        testing.TB
	janitor  *engine.Janitor
	replica  *engine.Client // follows the log
	copies   *engine.Client // gets exported keys
	unplayed engine.Effects
	checking bool
}

// New returns a harness that ends with the test. It records nothing until the first Do.
func New(t testing.TB, extra ...engine.Family) *Harness {
	return NewWith(t, func(e *engine.Engine) {
		for _, family := range extra {
			e.Register(family)
		}
	})
}

// NewWith is New, with a call of register on each of its engines, the main one first.
func NewWith(t testing.TB, register func(*engine.Engine)) *Harness {
	h := &Harness{t: t, Now: time.Unix(1_700_000_000, 0), RESP3: true}
	newEngine := func() *engine.Engine {
		e := engine.New(engine.Config{Clock: func() time.Time { return h.Now }, Spaces: Spaces, Families: family.All()})
		t.Cleanup(e.Close)
		register(e)
		return e
	}
	h.Engine = newEngine()
	h.Client, h.janitor = h.Engine.NewClient(nil), h.Engine.NewJanitor()
	h.replica, h.copies = newEngine().NewClient(nil), newEngine().NewClient(nil)
	return h
}

// Committed implements engine.Consumer.
func (h *Harness) Committed(batch engine.Batch) { h.unplayed = append(h.unplayed, batch.Effects...) }

// Args splits a line as an inline command.
func Args(t testing.TB, line string) [][]byte {
	t.Helper()
	args, err := resp.SplitInline([]byte(line))
	if err != nil || len(args) == 0 {
		t.Fatalf("%q is not a command", line)
	}
	return args
}

// Call resolves a line, for tests and benchmarks that use Client.Run themselves.
func (h *Harness) Call(line string) *engine.Call {
	h.t.Helper()
	args := Args(h.t, line)
	spec, err := h.Engine.Commands().Resolve(args)
	if err != nil {
		h.t.Fatal(err)
	}
	return &engine.Call{Spec: spec, Args: args}
}

// Do runs a line and returns its reply as Value.String writes it.
func (h *Harness) Do(line string) string {
	h.t.Helper()
	return h.Run(Args(h.t, line)).String()
}

// Expect fails the test unless a line gets the wanted reply.
func (h *Harness) Expect(line, want string) {
	h.t.Helper()
	if got := h.Do(line); got != want {
		h.t.Errorf("%s\n got %s\nwant %s", line, got, want)
	}
}

// Run runs a command, and checks the promises if it is a write. One that would block times out.
func (h *Harness) Run(args [][]byte) Value {
	h.t.Helper()
	if !h.checking {
		h.checking = true
		h.Engine.Log().Subscribe(h)
	}
	out := resp.Writer{RESP3: h.RESP3}
	spec, err := h.Engine.Commands().Resolve(args)
	if err != nil {
		out.Error(engine.Message(err))
		return Decode(h.t, out.Buffer)
	}
	call := &engine.Call{Spec: spec, Args: args}
	keys := h.keysOf(call)
	var before string
	writesKeys := spec.Flags&(engine.Write|engine.NoScript) == engine.Write // Only those are ever rolled back.
	if writesKeys {
		before = describe(h.Client, keys)
		h.checkRollback(call, keys, before)
	}
	if waiter := h.Client.Run(call, &out); waiter != nil && !waiter.Finish(&out) {
		out.NullArray()
	}
	reply := Decode(h.t, out.Buffer)
	if writesKeys {
		after := describe(h.Client, keys)
		if reply.Kind == '-' {
			h.agree(args, "after its error", after, before)
		}
		h.checkCopies(args, keys, after)
	}
	return reply
}

// Decode returns the one reply in encoded.
func Decode(t testing.TB, encoded []byte) Value {
	t.Helper()
	source := bytes.NewReader(encoded)
	r := bufio.NewReader(source)
	value, err := ReadValue(r)
	if err != nil || r.Buffered()+source.Len() > 0 {
		t.Fatalf("not exactly one reply: %.300q", encoded)
	}
	return value
}

// Advance moves the clock. Keys that are then due stay until they are opened, or until Sweep.
func (h *Harness) Advance(d time.Duration) { h.Now = h.Now.Add(d) }

// Sweep runs the janitor until it has no more work.
func (h *Harness) Sweep() {
	for h.janitor.Step() {
	}
}
