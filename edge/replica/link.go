package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

const (
	// A replica that is in sync must be back within silenceLimit, so the pauses between its attempts start short.
	firstPause = 10 * time.Millisecond
	maxPause   = Lease / 4
	// queuedMessages wait to be applied while beats are still answered.
	queuedMessages = 256
	// readerMemory after a read, a replica still asks to hear of each release at once, which costs its primary a timer.
	readerMemory = time.Minute
)

// A Source is the primary that a replica follows.
type Source struct {
	// Group is empty outside a cluster.
	Group string
	// Locate returns where the primary is now, and a client that it admits.
	Locate func(context.Context) (mesh.Peer, *mesh.Client, error)
	// Accept may refuse the run of the primary that has answered, before anything of the replica's is changed.
	Accept func(primary topology.Member, reloads bool) error
}

// A LinkState describes a replica's link.
type LinkState struct {
	Up, Loading bool
	// HeardAt is when the primary last sent a beat, or else when the node began to follow it.
	HeardAt time.Time
	// Failure says why it is not up, once it has been tried.
	Failure error
	// Loads and Resumes count the times that it has come up.
	Loads, Resumes int
}

// A link is a replica's end of its sockets to one primary.
type link struct {
	*Node
	source  Source
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	current LinkState
}

// Follow makes a node that is stopped a replica. It must serve no slot.
func (n *Node) Follow(source Source) {
	ctx, stop := context.WithCancel(context.Background())
	l := &link{Node: n, source: source, stop: stop, current: LinkState{HeardAt: time.Now()}}
	n.link.Store(l)
	l.running.Go(func() { l.run(ctx) })
}

// Link describes a replica's link, and reports whether the node is one.
func (n *Node) Link() (state LinkState, follows bool) {
	if l := n.link.Load(); l != nil {
		return l.state(), true
	}
	return state, false
}

func (l *link) state() LinkState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current
}

func (l *link) update(change func(*LinkState)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.current)
}

// close returns once all that has arrived is applied, and no more leases are granted.
func (l *link) close() {
	l.stop()
	l.running.Wait()
}

func (l *link) run(ctx context.Context) {
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, maxPause) {
		err := l.converse(ctx)
		l.update(func(s *LinkState) {
			if s.Up {
				pause = firstPause
			}
			if ctx.Err() == nil && (s.Failure == nil || s.Failure.Error() != err.Error()) {
				l.config.Log.Warn("no link to the primary", "cause", err)
			}
			s.Up, s.Loading, s.Failure = false, false, err
		})
		l.config.OnChange()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// A sink applies what one socket brings.
type sink struct {
	*link
	line    *mesh.Line
	intake  *Intake
	primary topology.Member
	term    string
	queue   chan func(context.Context) error
	parts   [][]byte // of the frame that is arriving

	reads  int64 // of the engine, as of readAt
	readAt time.Time

	loading          bool
	offset, released uint64
	owesAck          bool
	acked            int64 // -1 before the first
}

func (l *link) converse(ctx context.Context) error {
	if err := l.config.Fault(); err != nil {
		return err
	}
	peer, client, err := l.source.Locate(ctx)
	if err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	sock, err := client.Dial(ctx, peer, service)
	if err != nil {
		return errors.Join(err, tasks.Wait())
	}
	line := mesh.NewLine(sock)
	defer line.Close()
	line.SilenceLimit = deadLimit
	s := &sink{link: l, line: line, intake: l.NewIntake(l.client), queue: make(chan func(context.Context) error, queuedMessages), acked: -1}
	s.primary.ID = peer.ID
	if err := s.greet(); err != nil {
		return errors.Join(err, tasks.Wait())
	}
	tasks.Go(func() error { return s.listen(ctx) })
	tasks.Go(func() error { return s.apply(ctx) })
	return tasks.Wait()
}

func (s *sink) greet() (err error) {
	hello := greeting{group: s.source.Group}
	if hello.Member, hello.address, err = s.config.Self(); err != nil {
		return err
	}
	hello.term, hello.offset = s.history.position()
	if err := s.line.Write(hello.write); err != nil {
		return err
	}
	var (
		gated  bool
		spaces int64
	)
	answer := func(loads bool) func(int64, *frame.Frame) error {
		return func(_ int64, f *frame.Frame) error {
			s.loading, s.term, gated, s.primary.Origin, s.primary.Boot = loads, string(f.Text()), f.Bool(), string(f.Text()), string(f.Text())
			spaces = f.Int()
			return nil
		}
	}
	if err := s.line.Receive(mesh.Handlers{"resume": answer(false), "load": answer(true)}); err != nil {
		return err
	}
	if own := s.config.Engine.Spaces(); int64(own) < spaces {
		err = fmt.Errorf("the primary has databases %d, and the replica only %d: restart the replica with as many", spaces, own)
	} else {
		err = s.source.Accept(s.primary, s.loading)
	}
	if err != nil {
		s.line.Refuse(err)
		return err
	}
	if s.loading {
		s.forget()
	} else {
		s.history.enter(s.term)
		s.offset, s.owesAck = hello.offset, true
	}
	if gated {
		s.history.subscribe()
		s.gate.close()
	} else {
		s.gate.open()
		s.history.unsubscribe()
	}
	s.config.Log.Info("linked to the primary", "resumed", !s.loading)
	s.update(func(state *LinkState) {
		state.Up, state.Loading, state.Failure = true, s.loading, nil
		state.Loads, state.Resumes = state.Loads+int(engine.OneIf(s.loading)), state.Resumes+int(engine.OneIf(!s.loading))
	})
	return s.line.Say("ready", 0)
}

// listen answers beats at once, and queues the rest, so that a replica that is only busy keeps its place.
func (s *sink) listen(ctx context.Context) error {
	defer close(s.queue)
	later := func(task func(context.Context) error) error {
		select {
		case s.queue <- task:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	handlers := mesh.Handlers{
		"part": func(_ int64, f *frame.Frame) error {
			s.parts = append(s.parts, f.Text())
			return nil
		},
		"piece": func(_ int64, f *frame.Frame) error {
			piece := s.join(f.Text())
			return later(func(ctx context.Context) error { return s.intake.Piece(ctx, piece(), nil) })
		},
		"loaded": func(offset int64, _ *frame.Frame) error {
			return later(func(ctx context.Context) error { return s.finishLoad(ctx, uint64(offset)) })
		},
		"log": func(released int64, f *frame.Frame) error {
			prompt, batches := f.Bool(), s.join(f.Text())
			return later(func(ctx context.Context) error { return s.replay(ctx, batches(), uint64(released), prompt) })
		},
		"beat": func(number int64, _ *frame.Frame) error {
			if err := s.grant(number); err != nil {
				return err
			}
			return later(func(ctx context.Context) error { return s.replay(ctx, nil, 0, true) })
		},
	}
	for {
		if err := s.line.Receive(handlers); err != nil {
			return err
		}
	}
}

// join ends the parts that have arrived. It leaves the copying to the caller, who has no beats to answer.
func (s *sink) join(last []byte) func() []byte {
	parts := s.parts
	if s.parts = nil; parts == nil {
		return func() []byte { return last }
	}
	return func() []byte { return slices.Concat(append(parts, last)...) }
}

func (s *sink) grant(number int64) error {
	now := time.Now()
	s.Node.mu.Lock()
	s.grantedAt = now
	s.Node.mu.Unlock()
	s.update(func(state *LinkState) { state.HeardAt = now })
	e := s.config.Engine
	if reads := e.Counter(engine.Hits) + e.Counter(engine.Misses); reads != s.reads {
		s.reads, s.readAt = reads, now
	}
	return s.line.Write(func(out engine.Reply) {
		frame.Begin(out, "grant", number, 1)
		out.Bool(now.Sub(s.readAt) < readerMemory)
	})
}

// apply goes through all that has arrived, even once ctx is done: a replica that is being promoted should lack as little as it can.
func (s *sink) apply(ctx context.Context) error {
	work := context.WithoutCancel(ctx)
	if s.loading {
		if err := s.clear(); err != nil {
			return err
		}
	}
	for task := range s.queue {
		// What has arrived meanwhile shares one wait for the disk.
		for waiting := len(s.queue); ; waiting-- {
			if err := task(work); err != nil {
				s.forget()
				return err
			}
			if waiting == 0 {
				break
			}
			task = <-s.queue
		}
		if s.owesAck && !s.loading && int64(s.offset) > s.acked {
			if err := s.intake.Sync(work); err != nil {
				return err
			}
			s.acked = int64(s.offset)
			_ = s.line.Say("ack", s.acked) // listen notices a broken socket.
		}
		s.owesAck = false
	}
	return nil
}

// clear empties the node for a new copy.
func (s *sink) clear() error {
	s.client.ForgetReceipts(0, engine.Slots)
	var annex engine.Effects
	_ = s.client.Do((*engine.Plan).AllSpaces, func(tx *engine.Tx) error {
		for _, space := range s.config.Engine.AllSpaces() {
			if tx.Flush(space); s.config.Annex != nil {
				annex = s.config.Annex.Clear(annex, space)
			}
		}
		return nil
	})
	return s.client.Replay(annex)
}

func (s *sink) finishLoad(ctx context.Context, offset uint64) error {
	if err := s.intake.Sync(ctx); err != nil {
		return err
	}
	s.history.restart(s.term, offset)
	s.loading, s.offset, s.owesAck = false, offset, true
	s.gate.note(offset, s.released)
	s.update(func(state *LinkState) { state.Loading = false })
	s.setWhole(true)
	s.config.Log.Info("loaded a copy of the primary's data")
	return nil
}

func (s *sink) replay(ctx context.Context, batches []byte, released uint64, prompt bool) (err error) {
	if s.loading {
		return nil
	}
	var count uint64
	for rest := batches; len(rest) > 0; {
		var window [engine.PrefetchWindow]engine.Effects
		size := 0
		for ; size < len(window) && len(rest) > 0; size++ {
			if window[size], rest, err = cutBatch(rest); err != nil {
				return err
			}
		}
		if err := s.intake.Batch(ctx, window[:size]...); err != nil {
			return err
		}
		count += uint64(size)
	}
	s.offset, s.released, s.owesAck = s.history.add(batches, count), max(s.released, released), s.owesAck || prompt
	s.gate.note(s.offset, s.released)
	return nil
}
