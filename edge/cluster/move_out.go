package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/replica"
	"github.com/brinkcache/brink/engine"
)

// The source's primary sends a move to the target's:
//
//	source: ["move", id]
//	source: ["piece", 0, effects] ...     the slots' keys, and the writes to them meanwhile
//	source: ["sync", last]                with last 1, the source has paused the slots
//	target: ["synced", 0]                 it has all so far, on its disk and its in-sync replicas
//
// Only Raft ends a move, by a flip or a cancel, and a new primary on either side cancels it. So
// whoever crashes, the slots have one owner, and the other side deletes what it has of them.
const moveService = "move"

const (
	// The slots are paused once a round of catching up is as short as quickRound, or after maxRounds.
	quickRound = 5 * time.Millisecond
	maxRounds  = 16
	// moveSilence is how long either side waits for the other.
	moveSilence = 30 * time.Second
)

// tendMove starts to send the group's move, and ends the pauses of one that is over.
func (n *Node) tendMove(m *topology.Map, g *topology.Group) {
	t, move := n.term, m.MoveOf(g.ID)
	for _, paused := range []*topology.Move{&t.leaving, &t.landing} {
		if move == nil || move.ID != paused.ID {
			*paused = topology.Move{}
		}
	}
	if move != nil && move.From == g.ID && move.ID != t.sending {
		t.sending = move.ID
		n.running.Go(func() { n.sendMove(t, m, *move) })
	}
}

// during returns a context that is done once a move or the term has ended.
func (n *Node) during(t *term, move topology.Move) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(t.ctx)
	n.running.Go(func() {
		n.await(ctx, func(m *topology.Map) bool { now := m.MoveOf(move.From); return now == nil || now.ID != move.ID })
		cancel()
	})
	return ctx, cancel
}

func (n *Node) sendMove(t *term, m *topology.Map, move topology.Move) {
	ctx, cancel := n.during(t, move)
	defer cancel()
	target := m.Group(move.To).Primary().ID
	sock, err := n.config.Client.Dial(ctx, peerOf(m.Node(target)), moveService)
	if err == nil {
		defer sock.Close()
		err = n.copyOut(ctx, t, mesh.NewLine(sock), move)
	}
	if err != nil {
		n.change(func() { t.leaving = topology.Move{} })
		n.cancelMove(ctx, move, err)
		return
	}
	// The pause lasts until the map shows how the move has ended.
	_, _ = n.Propose(ctx, topology.Change{Flip: move.ID})
	n.tell(n.raft.Load().Map(), target)
}

func (n *Node) cancelMove(ctx context.Context, move topology.Move, cause error) {
	if ctx.Err() != nil {
		return
	}
	reason := cause.Error()
	n.failure.Store(&reason)
	if _, err := n.Propose(ctx, topology.Change{Cancel: move.ID}); err == nil {
		n.config.Log.Warn("cancelled a move of slots", "first", move.First, "last", move.End-1, "cause", cause)
	}
}

// copyOut returns nil with the slots paused, once the target has all of them.
func (n *Node) copyOut(ctx context.Context, t *term, line *mesh.Line, move topology.Move) error {
	n.failure.Store(new(string))
	line.SilenceLimit = moveSilence
	e := n.config.Engine
	copying := e.NewCopy(engine.Selection{Spaces: e.AllSpaces(), First: move.First, End: move.End})
	defer copying.Close()
	err := line.Say("move", int64(move.ID))
	if err == nil {
		_, err = copying.Drain(ctx, true, func(piece engine.Effects) (more bool, err error) {
			if len(piece) > 0 {
				err = line.Write(func(out engine.Reply) { replica.WritePiece(out, piece) })
			}
			return true, err
		})
	}
	if err != nil {
		return err
	}
	for range maxRounds {
		began := time.Now()
		if err := catchUp(line, copying, false); err != nil {
			return err
		} else if time.Since(began) <= quickRound {
			break
		}
	}
	e.Settle(move.First, move.End) // A long script is waited for while the other slots are still served.
	n.change(func() { t.leaving = move })
	e.Settle(move.First, move.End) // The slots may have been paused already, for want of a lease.
	line.SilenceLimit = catchUpLimit
	return errors.Join(context.Cause(ctx), catchUp(line, copying, true))
}

// catchUp sends the writes since the last piece, and waits until the target has them.
func catchUp(line *mesh.Line, copying *engine.Copy, last bool) error {
	piece, err := copying.Cut(func(engine.Position) {})
	if err != nil {
		return err
	}
	// If the socket is broken, reading says so too, or says why.
	_ = line.Write(func(out engine.Reply) {
		replica.WritePiece(out, piece)
		frame.Begin(out, "sync", engine.OneIf(last), 0)
	})
	return line.Expect("synced")
}
