package edgehost

import (
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/session"
)

const waitEdges = "waitedges"

func commands() engine.Family {
	return engine.Family{Name: "edge", Commands: []engine.Spec{
		{Name: waitEdges, Usage: "timeout-ms", Arity: 2, Flags: engine.Blocking | engine.NoScript | engine.NoMulti, Run: readEdgeWait},
	}}
}

// readEdgeWait only reads the timeout. The executor does the waiting, because no key ends it.
func readEdgeWait(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	timeout, err := arg.TimeoutMillis(tx, args[1])
	wait, isWait := out.(*edgeWait)
	switch {
	case err != nil:
		return err
	case !isWait:
		return engine.Error("ERR WAITEDGES works only on a client's own connection")
	}
	wait.timeout, wait.valid = timeout, true
	return nil
}

// An owner runs a session's commands on this node.
type owner struct {
	session.Executor
	host    *Host
	session *session.Session
}

func (h *Host) newExecutor(s *session.Session) session.Executor {
	here := &owner{session.Owner(s), h, s}
	if h.hub.Edge {
		return newRouted(here)
	}
	return here
}

func (o *owner) Run(call *engine.Call, out engine.Reply) session.Pending {
	if call.Spec.Flags&engine.Blocking != 0 && call.Spec.Name == waitEdges {
		return o.awaitEdges(call, out)
	}
	return o.Executor.Run(call, out)
}

// An edgeWait is the Pending of WAITEDGES.
type edgeWait struct {
	engine.Reply // gets the error, if the timeout is not valid
	timeout      time.Duration
	valid        bool

	timer          *time.Timer
	done, timedOut atomic.Bool
}

func (o *owner) awaitEdges(call *engine.Call, out engine.Reply) session.Pending {
	w := &edgeWait{Reply: out}
	if o.Executor.Run(call, w); !w.valid {
		return nil
	}
	raise := func(flag *atomic.Bool) func() {
		return func() {
			flag.Store(true)
			o.session.Wake()
		}
	}
	if w.timeout > 0 {
		w.timer = time.AfterFunc(w.timeout, raise(&w.timedOut))
	}
	o.host.node.AwaitEdges(raise(&w.done))
	return w
}

func (w *edgeWait) Answer(out engine.Reply) bool {
	switch {
	case w.done.Load():
		out.Status("OK")
	case w.timedOut.Load():
		out.Error("ERR WAITEDGES timed out: an edge may still serve an older value")
	default:
		return false
	}
	w.stopTimer()
	return true
}

// Cancel replies with the error of a timeout, because a null could be taken for success.
func (w *edgeWait) Cancel(out engine.Reply) bool {
	w.timedOut.Store(true)
	return w.Answer(out)
}

func (w *edgeWait) stopTimer() {
	if w.timer != nil {
		w.timer.Stop()
	}
}
