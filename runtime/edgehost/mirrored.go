package edgehost

import (
	"slices"
	"strconv"
	"time"

	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
	"github.com/brinkcache/brink/runtime/session"
)

// A mirroredRead is the Pending of an XREAD BLOCK that waits at an edge.
type mirroredRead struct {
	wait
	routed  *routed
	call    engine.Call
	asked   stream.BlockingRead
	began   time.Time
	awaited *feed.Awaited
	// forwarded is what it has become, if the mirrors could not answer after all.
	forwarded session.Pending
}

// xread serves a blocking read from the mirrors of its streams, if it can.
func (r *routed) xread(call *engine.Call, out engine.Reply) session.Pending {
	m := &mirroredRead{wait: wait{session: r.here.session}, routed: r, call: engine.Call{Spec: call.Spec, Args: engine.CloneArgs(call.Args)}}
	var blocks bool
	_ = r.client.Do(func(*engine.Plan) {}, func(tx *engine.Tx) error {
		m.asked, blocks = stream.ParseBlockingRead(tx, m.call.Args)
		return nil
	})
	if blocks {
		m.awaited = r.router.Await(call, m.asked, m.session.Wake)
	}
	if m.awaited == nil {
		return pending(r.router.Run(call, out))
	}
	call.Spec.AddFigures(engine.CommandFigures{Calls: 1})
	m.began = time.Now()
	m.Wait(0, m.asked.Timeout)
	return m
}

func (m *mirroredRead) Answer(out engine.Reply) bool {
	if m.forwarded != nil {
		return m.forwarded.Answer(out)
	}
	answered, failed := m.awaited.Answer(m.timedOut.Load(), out)
	if answered || failed {
		m.Cancel(out)
	}
	if answered {
		m.session.ReadElsewhere(&m.call)
	} else if failed {
		m.forwarded = pending(m.routed.router.Run(m.rest(), out))
		return m.forwarded == nil || m.forwarded.Answer(out)
	}
	return answered
}

// rest returns the command for what is left of the wait.
func (m *mirroredRead) rest() *engine.Call {
	millis := m.asked.Timeout.Milliseconds()
	if millis > 0 {
		millis = max(1, millis-time.Since(m.began).Milliseconds())
	}
	options := [][]byte{
		m.call.Args[0], []byte("count"), strconv.AppendInt(nil, int64(m.asked.Count), 10),
		[]byte("block"), strconv.AppendInt(nil, millis, 10), []byte("streams"),
	}
	return &engine.Call{Spec: m.call.Spec, Args: slices.Concat(options, m.asked.Keys, m.awaited.IDs())}
}

func (m *mirroredRead) Cancel(out engine.Reply) bool {
	if m.forwarded != nil {
		return m.forwarded.Cancel(out)
	}
	stop(m.deadline)
	m.awaited.Stop()
	return false
}
