package edgehost

import (
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/claim"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/router"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/session"
)

// An owner runs a session's commands on this node. It does the waiting for the
// two commands whose wait no write to a key need end.
type owner struct {
	session.Executor
	host    *Host
	session *session.Session
}

func (h *Host) newExecutor(s *session.Session) session.Executor {
	here := &owner{session.Owner(s), h, s}
	switch {
	case h.hub.Edge:
		return newRouted(here)
	case h.hub.Member && !s.ForEdge():
		return &member{routed: newRouted(here)}
	}
	return here
}

func (o *owner) Run(call *engine.Call, out engine.Reply) session.Pending {
	if call.Spec.Flags&engine.Blocking != 0 {
		switch call.Spec.Name {
		case waitEdges:
			return o.awaitEdges(call, out)
		case claim.Name:
			return o.claim(call, out)
		}
	}
	return o.Executor.Run(call, out)
}

// A wait stands in for a command's Reply, so that its handler can ask to wait instead of replying.
type wait struct {
	engine.Reply
	session *session.Session

	waiting         bool
	retry, deadline *time.Timer
	woken, timedOut atomic.Bool
}

// Wait implements claim.Waiter. With while at zero, only Wake wakes it.
func (w *wait) Wait(while, timeout time.Duration) {
	if w.waiting = true; w.deadline == nil && timeout > 0 {
		w.deadline = time.AfterFunc(timeout, func() {
			w.timedOut.Store(true)
			w.session.Wake()
		})
	}
	if stop(w.retry); while > 0 {
		w.retry = time.AfterFunc(while, w.Wake)
	}
}

// Wake implements claim.Waiter.
func (w *wait) Wake() {
	w.woken.Store(true)
	w.session.Wake()
}

func stop(timers ...*time.Timer) {
	for _, timer := range timers {
		if timer != nil {
			timer.Stop()
		}
	}
}

const waitEdges = "waitedges"

func waitEdgesCommand() engine.Family {
	run := func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		timeout, err := arg.TimeoutMillis(tx, args[1])
		w, waits := out.(*edgeWait)
		switch {
		case err != nil:
			return err
		case !waits:
			return engine.Error("ERR WAITEDGES works only on a client's own connection")
		}
		w.Wait(0, timeout)
		return nil
	}
	return engine.Family{Name: "edge", Commands: []engine.Spec{
		{Name: waitEdges, Usage: "timeout-ms", Arity: 2, Flags: engine.Blocking | engine.NoScript | engine.NoMulti, Run: run},
	}}
}

// An edgeWait is the Pending of WAITEDGES.
type edgeWait struct{ wait }

func (o *owner) awaitEdges(call *engine.Call, out engine.Reply) session.Pending {
	w := &edgeWait{wait{Reply: out, session: o.session}}
	if o.Executor.Run(call, w); !w.waiting {
		return nil
	}
	o.host.node.AwaitEdges(w.Wake)
	return w
}

func (w *edgeWait) Answer(out engine.Reply) bool {
	switch {
	case w.woken.Load():
		out.Status("OK")
	case w.timedOut.Load():
		out.Error(string(router.ErrEdgesTimedOut))
	default:
		return false
	}
	stop(w.deadline)
	return true
}

// Cancel replies with the error of a timeout, because a null could be taken for success.
func (w *edgeWait) Cancel(out engine.Reply) bool {
	w.timedOut.Store(true)
	return w.Answer(out)
}

// A claimWait is the Pending of CLAIM.
type claimWait struct {
	wait
	claims   *claim.Table
	signpost session.Signpost
	call     engine.Call
}

// slotPoll is how often a CLAIM looks whether its slot is still paused.
const slotPoll = 5 * time.Millisecond

func (o *owner) claim(call *engine.Call, out engine.Reply) session.Pending {
	w := &claimWait{wait: wait{session: o.session}, claims: o.host.claims, signpost: o.host.hub.Signpost, call: *call}
	if w.try(out) {
		return nil
	}
	w.call.Args = engine.CloneArgs(call.Args)
	return w
}

func (w *claimWait) try(out engine.Reply) (answered bool) {
	w.Reply, w.waiting = out, false
	client := w.session.Client()
	if client.Run(&w.call, w); client.Straying() {
		if err := w.signpost(client.TakeStray()); err != nil {
			w.session.Redirect(out, err)
		} else {
			w.Wait(slotPoll, 0)
		}
	}
	return !w.waiting
}

func (w *claimWait) Answer(out engine.Reply) bool {
	switch {
	case w.woken.Swap(false) && w.try(out):
	case w.timedOut.Load():
		out.NullArray()
	default:
		return false
	}
	w.Cancel(out)
	return true
}

func (w *claimWait) Cancel(engine.Reply) bool {
	stop(w.retry, w.deadline)
	w.claims.Leave(link.Name{Space: w.session.Client().Space().Index(), Key: string(w.call.Args[1])}, w)
	return false
}
