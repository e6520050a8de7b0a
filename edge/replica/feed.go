package replica

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/wake"
)

const (
	// gatherTime is the least between two small messages for which no one waits. A write to a socket costs as much as thirty commands.
	gatherTime = time.Millisecond
	// deadLimit is the silence after which either end gives a socket up.
	deadLimit = 5 * Lease
	// partBytes take a fifth of silenceLimit at 20 Mbit/s. In one message, a large value would hold up the beats until the link counts as dead.
	partBytes = 256 << 10
)

var errNotPrimary = errors.New("this node is not a primary")

// A feed is a primary's end of one socket to a replica.
type feed struct {
	*primary
	replica *replica
	line    *mesh.Line
	place   cursor

	bell     wake.Bell
	prompted atomic.Bool
	flight   atomic.Pointer[flight]
	near     atomic.Bool
	read     atomic.Bool // the replica has readers, who may wait for a release
	answered int64

	// Beats do without the primary's lock, whose holder may wait for the log's while a large write is recorded.
	beating sync.Mutex
	beats   []time.Time // when each unanswered one was sent
}

// A greeting is a replica's first frame.
type greeting struct {
	topology.Member
	offset               uint64
	term, group, address string
}

func (g *greeting) write(out engine.Reply) {
	frame.Begin(out, "follow", int64(g.offset), 6)
	for _, text := range []string{g.term, g.group, g.ID, g.Boot, g.Origin, g.address} {
		out.BulkString(text)
	}
}

func (g *greeting) read(offset int64, f *frame.Frame) error {
	g.offset = uint64(offset)
	for _, text := range []*string{&g.term, &g.group, &g.ID, &g.Boot, &g.Origin, &g.address} {
		*text = string(f.Text())
	}
	return nil
}

func (n *Node) serve(ctx context.Context, sock *socket.Socket) {
	line := mesh.NewLine(sock)
	line.SilenceLimit = deadLimit
	var hello greeting
	if line.Receive(mesh.Handlers{"follow": hello.read}) != nil {
		return
	}
	p := n.primary.Load()
	f, err := p.admit(&hello, line)
	if err != nil {
		line.Refuse(err)
		return
	}
	defer p.serving.Done()
	defer f.leave()
	err = f.run(&hello)
	if ctx.Err() == nil && p.ctx.Err() == nil {
		n.config.Log.Warn("lost a replica", "replica", hello.address, "cause", err)
	}
}

func (p *primary) admit(hello *greeting, line *mesh.Line) (*feed, error) {
	switch {
	case p == nil:
		return nil, errNotPrimary
	case hello.group != p.group:
		return nil, errors.New("a replica must be in the primary's cluster and group, or both in none")
	case p.config.Fault() != nil:
		return nil, fmt.Errorf("the primary's disk has failed: %w", p.config.Fault())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, errNotPrimary
	}
	r := p.replicas[hello.ID]
	if r != nil && r.feed != nil {
		r.feed.line.Abort()
		r.unlink()
	}
	if r == nil || r.Boot != hello.Boot {
		r = &replica{awaySince: time.Now()}
		p.replicas[hello.ID] = r
	}
	r.feed = &feed{primary: p, replica: r, line: line, bell: wake.NewBell()}
	r.Member, r.Address, r.Loading = hello.Member, hello.address, true
	p.serving.Add(1)
	return r.feed, nil
}

// update changes what is known of the replica, unless it has a newer socket.
func (f *feed) update(change func(*replica)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.replica.feed == f {
		change(f.replica)
	}
}

func (f *feed) leave() {
	f.update((*replica).unlink)
	f.config.OnChange()
}

func (f *feed) run(hello *greeting) error {
	f.record()
	tasks, ctx := errgroup.WithContext(f.ctx)
	f.line.AbortWith(ctx)
	place, resumes := f.history.find(hello.term, hello.offset)
	if !resumes {
		if err := f.awaitExclusion(); err != nil {
			return err
		}
	}
	self, _, err := f.config.Self()
	if err != nil {
		return err
	}
	term, _ := f.history.position()
	err = f.line.Write(func(out engine.Reply) {
		frame.Begin(out, map[bool]string{true: "resume", false: "load"}[resumes], int64(hello.offset), 5)
		out.BulkString(term)
		out.Bool(f.gated())
		out.BulkString(self.Origin)
		out.BulkString(self.Boot)
		out.Int(int64(f.config.Engine.Spaces()))
	})
	if err == nil {
		err = f.line.Expect("ready")
	}
	if err != nil {
		return err
	}
	f.config.Log.Info("a replica has linked", "replica", hello.address, "resumed", resumes)
	if resumes {
		f.history.locked(func() { f.place = place })
	}
	tasks.Go(f.listen)
	tasks.Go(func() error { return f.beat(ctx) })
	tasks.Go(func() error {
		if !resumes {
			if err := f.load(ctx); err != nil {
				return err
			}
		}
		return f.stream(ctx)
	})
	return tasks.Wait()
}

func (f *feed) gated() bool { return f.config.Synchronous || f.config.Stores }

// awaitExclusion keeps a replica's data as it is for as long as it counts as in sync.
func (f *feed) awaitExclusion() error {
	f.update(func(r *replica) { r.diverged = true })
	f.config.OnChange()
	for patience := time.After(stallLimit); ; {
		f.mu.Lock()
		required, progress := f.requires(f.replica.ID), f.progress.Next()
		f.mu.Unlock()
		if !required {
			f.update(func(r *replica) { r.diverged, r.acknowledged, r.Offset, r.stuckAt = false, false, 0, time.Time{} })
			return nil
		}
		select {
		case <-progress:
		case <-f.line.Done():
			return errNotPrimary
		case <-patience:
			err := errors.New("the replica needs a new copy, but has yet to be taken out of the in-sync set")
			f.line.Refuse(err)
			return err
		}
	}
}

func (f *feed) load(ctx context.Context) error {
	e := f.config.Engine
	copying := e.NewCopy(engine.Selection{Spaces: e.AllSpaces(), End: engine.Slots, Annex: f.config.Annex})
	defer copying.Close()
	if _, err := copying.Drain(ctx, true, f.sendPiece); err != nil {
		return err
	}
	var offset uint64
	piece, err := copying.Cut(func(engine.Position) { f.place, offset = f.history.end(), f.history.last.end })
	if err == nil {
		_, err = f.sendPiece(piece)
	}
	if err != nil {
		return err
	}
	return f.line.Say("loaded", int64(offset))
}

func (f *feed) sendPiece(piece engine.Effects) (more bool, err error) {
	if len(piece) > 0 {
		err = f.send(piece, func(out engine.Reply, rest []byte) { WritePiece(out, rest) })
	}
	return true, err
}

// send sends data in parts, between which beats get their turn, and has last write the frame that ends it.
func (f *feed) send(data []byte, last func(out engine.Reply, rest []byte)) error {
	for ; len(data) > partBytes; data = data[partBytes:] {
		err := f.line.Write(func(out engine.Reply) {
			frame.Begin(out, "part", 0, 1)
			out.Bulk(data[:partBytes])
		})
		if err != nil {
			return err
		}
	}
	return f.line.Write(func(out engine.Reply) { last(out, data) })
}

// prompt asks for an acknowledgement of all batches so far.
func (f *feed) prompt() {
	f.prompted.Store(true)
	f.bell.Ring()
}

func (f *feed) stream(ctx context.Context) error {
	var announced uint64 // as released
	timer := time.NewTimer(0)
	defer timer.Stop()
	for pause := gatherTime; ctx.Err() == nil; {
		prompted := f.prompted.Swap(false)
		batches, offset, more := f.history.take(&f.place, f.bell)
		released := announced
		if f.gated() {
			released = f.released()
		}
		if len(batches) > 0 && f.config.Synchronous && f.flight.Load() == nil {
			f.flight.Store(&flight{offset, time.Now()})
		}
		if len(batches) > 0 || prompted || released > announced {
			err := f.send(batches, func(out engine.Reply, rest []byte) {
				frame.Begin(out, "log", int64(released), 2)
				out.Bool(prompted || f.config.Synchronous)
				out.Bulk(rest)
			})
			if err != nil {
				return err
			}
			announced, pause = released, gatherTime
		}
		var due <-chan time.Time
		switch {
		case more:
			f.prompted.CompareAndSwap(false, prompted)
			continue
		case len(batches) > 0 && f.config.Synchronous:
			f.awaitQuickAck(ctx)
			continue
		case len(batches) > 0, f.gated() && announced < offset && f.read.Load(): // Else the next batch or beat announces the release.
			timer.Reset(pause)
			due, pause = timer.C, min(2*pause, BeatInterval)
		}
		select {
		case <-f.bell:
			runtime.Gosched() // Clients that are ready to run join the message.
		case <-due:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// awaitQuickAck keeps one message in flight to a replica that is near, so that the writes of a round
// trip share the next. To one that is far, or whose disk is slow, that would add a round trip to each write.
func (f *feed) awaitQuickAck(ctx context.Context) {
	for f.near.Load() && f.flight.Load() != nil && ctx.Err() == nil {
		select {
		case <-f.bell:
		case <-ctx.Done():
		}
	}
}

// A flight is a message whose round trip is being timed.
type flight struct {
	offset uint64
	sent   time.Time
}

func (f *feed) beat(ctx context.Context) error {
	ticker := time.NewTicker(BeatInterval)
	defer ticker.Stop()
	for number := int64(1); ; number++ {
		f.beating.Lock()
		f.beats = append(f.beats, time.Now())
		f.beating.Unlock()
		if err := f.line.Say("beat", number); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (f *feed) listen() error {
	handlers := mesh.Handlers{"grant": f.granted, "ack": f.acknowledged}
	for {
		if err := f.line.Receive(handlers); err != nil {
			return err
		}
	}
}

func (f *feed) granted(number int64, rest *frame.Frame) error {
	f.read.Store(rest.Bool())
	f.bell.Ring()
	asked := f.oldestBeat()
	if f.answered++; number != f.answered || asked.IsZero() {
		return errors.New("a lease that was not asked for")
	}
	f.beating.Lock()
	f.beats = f.beats[1:]
	f.beating.Unlock()
	f.update(func(r *replica) {
		r.lease, r.awaySince, r.HeardAt = asked, time.Time{}, time.Now()
		f.renewFence()
	})
	return nil
}

// oldestBeat returns when the first unanswered beat was sent, or the zero time.
func (f *feed) oldestBeat() (sent time.Time) {
	f.beating.Lock()
	defer f.beating.Unlock()
	if len(f.beats) > 0 {
		sent = f.beats[0]
	}
	return sent
}

func (f *feed) acknowledged(offset int64, _ *frame.Frame) error {
	f.update(func(r *replica) {
		if r.Loading || !f.requires(r.ID) {
			f.config.OnChange()
		}
		r.Offset, r.acknowledged, r.Loading, r.stuckAt = uint64(offset), true, false, time.Time{}
		f.advance()
	})
	if timed := f.flight.Load(); timed != nil && uint64(offset) >= timed.offset {
		f.near.Store(time.Since(timed.sent) < gatherTime)
		f.flight.Store(nil)
		f.bell.Ring()
	}
	return nil
}
