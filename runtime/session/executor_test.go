package session

import (
	"log/slog"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/runtime/settings"
)

// A recorder is a door without a socket. It marks the end of each reply and push.
type recorder struct{ resp.Writer }

func (r *recorder) EndReply()       { r.Buffer = append(r.Buffer, "reply;"...) }
func (r *recorder) EndPush()        { r.Buffer = append(r.Buffer, "push;"...) }
func (r *recorder) SetProtocol(int) {}
func (r *recorder) Wake()           {}
func (r *recorder) Gone() bool      { return false }

// A forwarder answers writes when the test says so, and runs reads here.
type forwarder struct {
	Executor
	sent []*forwarded
}

type forwarded struct {
	reply     string
	cancelled bool
}

func (f *forwarder) Run(call *engine.Call, out engine.Reply) Pending {
	if pending := f.Follow(call); pending != nil {
		return pending
	}
	return f.Executor.Run(call, out)
}

func (f *forwarder) Follow(call *engine.Call) Pending {
	if call.Spec.Flags&engine.Write == 0 {
		return nil
	}
	f.sent = append(f.sent, new(forwarded))
	return f.sent[len(f.sent)-1]
}

func (f *forwarded) Answer(out engine.Reply) bool {
	if f.reply != "" {
		out.Status(f.reply)
	}
	return f.reply != ""
}

func (f *forwarded) Cancel(engine.Reply) bool {
	f.cancelled = true
	return false
}

type rig struct {
	*Session
	t        *testing.T
	door     recorder
	upstream forwarder
}

func newRig(t *testing.T, token string) *rig {
	s := settings.Default()
	s.Token = token
	live, err := settings.NewLive(&s)
	if err != nil {
		t.Fatal(err)
	}
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1, Families: family.All()})
	t.Cleanup(e.Close)
	r, hub := &rig{t: t}, NewHub(e, live, slog.New(slog.DiscardHandler))
	hub.Edge = true
	hub.NewExecutor = func(s *Session) Executor {
		r.upstream.Executor = Owner(s)
		return &r.upstream
	}
	if r.Session, err = hub.Open(Options{Door: &r.door, Out: &r.door, Expires: true}); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) offer(line string, wantTaken bool) {
	r.t.Helper()
	call := r.Resolve(enginetest.Args(r.t, line))
	if taken := r.Run(&call); taken != wantTaken {
		r.t.Fatalf("%s: taken = %v", line, taken)
	}
}

func (r *rig) expect(want string) {
	r.t.Helper()
	if err := r.Flush(); err != nil || string(r.door.Buffer) != want {
		r.t.Fatalf("flushed %q, %v; want %q", r.door.Buffer, err, want)
	}
	r.door.Buffer = nil
}

func (r *rig) answer(i int, reply string) {
	r.upstream.sent[i].reply = reply
	r.Wake()
}

func TestLateAnswersKeepTheirOrder(t *testing.T) {
	r := newRig(t, "")
	r.offer("SET a 1", true)
	r.offer("SET b 2", true)
	r.offer("GET a", false)
	r.offer("PING", false)
	r.answer(1, "second")
	r.expect("")
	r.answer(0, "first")
	r.Push(monitorLine("news"), 0)
	r.offer("GET a", true)
	r.expect("+first\r\nreply;+second\r\nreply;+news\r\npush;$-1\r\nreply;")

	r.offer("SET c 3", true)
	if !r.Owes() {
		t.Error("a forwarded write is not owed")
	}
	if r.Close(); !r.upstream.sent[2].cancelled {
		t.Error("Close left a command pending")
	}
}

func TestCommandsInFlightAreBounded(t *testing.T) {
	r := newRig(t, "")
	defer r.Close()
	for range maxUnanswered {
		r.offer("SET a 1", true)
	}
	r.offer("SET a 1", false)
	r.answer(0, "OK")
	r.offer("BLPOP q 0", true)
	r.answer(1, "OK")
	r.offer("SET a 1", false)
}

func TestStrangerMustLogInInTime(t *testing.T) {
	for password, wantDropped := range map[string]bool{"wrong": true, "sesame": false} {
		r := newRig(t, "sesame")
		r.hub.started = r.hub.started.Add(-loginTimeout - time.Second)
		r.offer("AUTH "+password, true)
		if err := r.Flush(); err != nil {
			t.Fatal(err)
		}
		if r.hub.DropIdle(); r.Ending() != wantDropped {
			t.Errorf("after AUTH %s, dropped = %v", password, r.Ending())
		}
		r.Close()
	}
}

func TestIdleTimeStartsWhenTheReplyIsSent(t *testing.T) {
	r := newRig(t, "")
	defer r.Close()
	if err := r.hub.settings.Change(func(s *settings.Settings) error { return s.Set("timeout", "600") }); err != nil {
		t.Fatal(err)
	}
	pass := func(d time.Duration) { r.hub.started = r.hub.started.Add(-d) }
	expectDropped := func(when string, want bool) {
		t.Helper()
		if r.hub.DropIdle(); r.Ending() != want {
			t.Fatalf("%s, dropped = %v", when, r.Ending())
		}
	}
	r.offer("BLPOP q 0", true)
	r.expect("")
	pass(time.Hour)
	expectDropped("while blocked", false)
	r.answer(0, "served")
	r.expect("+served\r\nreply;")
	expectDropped("after the reply", false)
	pass(time.Hour)
	expectDropped("an hour later", true)
}
