package cluster

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/replica"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
)

const (
	// evictedShare of its limit is the most that a space evicts for one move, so that one which cannot fit does not empty it.
	evictedShare = 2
	// overshoot is the share of its limit by which arriving keys may overfill a space that evicts.
	overshoot = 8
)

// refuseFlush ends a move during which either side has emptied a whole space: the other has keys that must stay.
func refuseFlush(effect *engine.Effect) error {
	if effect.Keyed || effect.OnReceipts() {
		return nil
	}
	return errors.New("a space was flushed during the move")
}

// An arrival is the target's end of a move.
type arrival struct {
	*Node
	term    *term
	move    topology.Move
	ctx     context.Context
	line    *mesh.Line
	intake  *replica.Intake
	room    []int        // the bytes that may still arrive, by space
	landed  bool         // the source has paused, and may have proposed the flip
	flushes *engine.Copy // of no slots, so all that it hears of is a whole space being emptied
}

func (n *Node) receiveMove(ctx context.Context, sock *socket.Socket) {
	line := mesh.NewLine(sock)
	line.SilenceLimit = moveSilence
	a := &arrival{Node: n, line: line}
	if err := line.Receive(mesh.Handlers{"move": func(id int64, _ *frame.Frame) error { return a.expect(ctx, uint64(id)) }}); err != nil {
		line.Refuse(err)
		return
	}
	var cancel context.CancelFunc
	a.ctx, cancel = n.during(a.term, a.move)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	line.AbortWith(a.ctx)
	err := a.receive()
	line.Refuse(err)
	if a.landed { // The socket also ends after a flip that this node has yet to hear of.
		select {
		case <-a.ctx.Done():
		case <-time.After(catchUpLimit):
		}
	}
	n.cancelMove(a.ctx, a.move, err)
}

// expect waits until the node knows of a move to it.
func (a *arrival) expect(ctx context.Context, id uint64) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	a.await(ctx, func(m *topology.Map) bool { return m != nil && m.Version >= id })
	a.step()
	a.mu.Lock()
	defer a.mu.Unlock()
	move := a.placed.m.MoveOf(a.placed.group)
	if a.term = a.Node.term; a.term == nil || move == nil || move.ID != id || move.To != a.placed.group {
		return errors.New("the target is not a primary that expects these slots")
	}
	a.move = *move
	return nil
}

// receive returns why the socket has ended.
func (a *arrival) receive() error {
	e := a.config.Engine
	client := e.NewClient(nil)
	defer client.Close()
	a.failure.Store(new(string))
	a.clear(a.ctx, client, a.move.Slots, engine.Arriving) // An earlier move may have left keys.
	a.intake, a.flushes = a.config.Replicas.NewIntake(client), e.NewCopy(engine.Selection{Spaces: e.AllSpaces()})
	defer a.flushes.Close()
	for index := range e.Spaces() {
		fill := e.Space(index).Fill()
		a.room = append(a.room, min(max(fill.Limit-fill.Used, 0), math.MaxInt/4)+fill.Limit/evictedShare) // With no limit, it must not overflow.
	}
	handlers := mesh.Handlers{"piece": a.piece, "sync": a.sync}
	for {
		if err := a.line.Receive(handlers); err != nil {
			return err
		}
	}
}

func (a *arrival) piece(_ int64, f *frame.Frame) (err error) {
	a.addUsage(+1)
	if !a.write(a.ctx, func() bool {
		err = a.intake.Piece(a.ctx, f.Text(), refuseFlush)
		return true
	}) {
		return context.Cause(a.ctx)
	} else if err != nil {
		return err
	}
	a.addUsage(-1) // Before any space evicts, which may take keys from another.
	return a.makeRoom()
}

// addUsage, before and after a piece, takes what that adds off the room.
func (a *arrival) addUsage(sign int) {
	for index := range a.room {
		a.room[index] += sign * a.config.Engine.Space(index).Usage().Bytes
	}
}

func (a *arrival) makeRoom() error {
	for index, room := range a.room {
		space := a.config.Engine.Space(index)
		space.MakeRoom(0) // A cache is usually full, and its janitor too slow.
		if fill := space.Fill(); room < 0 || space.Refusal() != nil || fill.Used-fill.Limit > fill.Limit/overshoot {
			return fmt.Errorf("the target has no room for the slots in space %d: raise its maxmemory, or move fewer", index)
		}
	}
	return nil
}

func (a *arrival) sync(last int64, _ *frame.Frame) error {
	if a.landed = last != 0; a.landed {
		a.change(func() { a.term.landing = a.move })
		a.config.Engine.Settle(a.move.First, a.move.End)
	}
	flushes, err := a.flushes.Cut(func(engine.Position) {})
	if err == nil {
		err = flushes.Each(refuseFlush)
	}
	if err == nil {
		err = a.config.Replicas.Secure(a.ctx)
	}
	if err != nil {
		return err
	}
	return a.line.Say("synced", 0)
}
