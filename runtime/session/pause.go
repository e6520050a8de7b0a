package session

import (
	"slices"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// A pause is a CLIENT PAUSE in force. It never changes, but may be replaced.
type pause struct {
	all   bool // rather than writes only
	until time.Time
	timer *time.Timer
}

func (s *Session) clientPause(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if len(args) > 4 {
		return engine.ErrSyntax
	}
	all := len(args) == 3 || arg.Is(args[3], "all")
	if !all && !arg.Is(args[3], "write") {
		return engine.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	length, err := arg.TimeoutMillis(tx, args[2])
	if err != nil {
		return err
	}
	s.hub.startPause(&pause{all: all, until: time.Now().Add(length)})
	return ok(out)
}

func (s *Session) clientUnpause(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	s.hub.endPause(s.hub.pause.Load())
	return ok(out)
}

// startPause never makes a pause in force shorter or milder.
func (h *Hub) startPause(next *pause) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if old := h.pause.Load(); old != nil {
		old.timer.Stop()
		if next.all = next.all || old.all; old.until.After(next.until) {
			next.until = old.until
		}
	}
	next.timer = time.AfterFunc(time.Until(next.until), func() { h.endPause(next) })
	h.pause.Store(next)
}

func (h *Hub) endPause(p *pause) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p != nil && h.pause.CompareAndSwap(p, nil) {
		p.timer.Stop()
		for _, s := range h.sessions {
			s.Wake()
		}
	}
}

// holds reports whether a command must wait for the end of the pause.
func (p *pause) holds(s *Session, call *engine.Call) bool {
	if call.Spec != nil && call.Spec.Name == "exec" && slices.ContainsFunc(s.queue.calls, mayWrite) {
		return true
	}
	return p.all || mayWrite(*call)
}

func mayWrite(call engine.Call) bool {
	spec := call.Spec
	if spec == nil || spec.Flags&(engine.ReadOnly|engine.Local) != 0 {
		return false
	}
	runsScript := spec.FindKeys != nil && spec.Flags&engine.OwnLocks != 0
	return runsScript || spec.Flags&(engine.Write|engine.PubSub) != 0
}
