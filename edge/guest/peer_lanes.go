package guest

import (
	"sync"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// An edgeLane runs, in order, what one client of an edge forwards.
type edgeLane struct {
	lane
	peer      *peer
	number    int64
	tasks     queue[task]
	leaving   bool
	unflushed []int64 // requests whose answers have yet to pass the reply gate
	// watchLost says that the edge's client watches keys through a session that no longer exists.
	watchLost bool
	isStirred bool // guarded by the lock of the peer's stirred
}

// A task is a command or, with order, something to do behind the commands before it.
type task struct {
	id             int64
	space, version int
	watching       bool
	identity       engine.Identity
	call           engine.Call
	order          func(*edgeLane)
}

// stirred are the lanes that may have something to do.
type stirred struct {
	mu    sync.Mutex
	lanes []*edgeLane
}

func (s *stirred) add(l *edgeLane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !l.isStirred {
		l.isStirred, s.lanes = true, append(s.lanes, l)
	}
}

func (s *stirred) take() (lanes []*edgeLane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lanes, s.lanes = s.lanes, nil
	for _, l := range lanes {
		l.isStirred = false
	}
	return lanes
}

// Wake implements Door.
func (l *edgeLane) Wake() {
	l.peer.stirred.add(l)
	l.Line.Wake()
}

// EndReply implements Door.
func (l *edgeLane) EndReply() {
	l.unflushed = append(l.unflushed, l.answers.Owed()[0])
	l.answers.End()
}

// run queues the command of a "run" frame on its lane, which it opens if need be.
func (p *peer) run(f *frame.Frame, args *arena) {
	id, number := f.Int(), f.Int()
	t := task{id: id, space: int(f.Int()), version: int(f.Int()), watching: f.Bool()}
	command := args.command(f)
	if f.More() {
		t.identity = link.ReadIdentity(f)
	}
	if f.Err() != nil {
		return
	}
	if !p.hasSpace(t.space) {
		p.refuse(id, engine.ErrBadSpace)
		return
	}
	l := p.lanes[number]
	if l == nil {
		l = &edgeLane{lane: lane{visit: p.visit}, peer: p, number: number, watchLost: t.watching}
		if err := l.open(p.frames, SessionOptions{Door: l, ForEdge: true}); err != nil {
			p.refuse(id, engine.Errorf("TRYAGAIN the upstream did not run the command: %v", err))
			return
		}
		p.lanes[number] = l
	}
	t.call = l.session.Resolve(command)
	p.order(number, t)
}

func (p *peer) order(number int64, t task) {
	if l := p.lanes[number]; l != nil {
		l.tasks.push(t)
		p.stirred.add(l)
	}
}

func (l *edgeLane) unblock() { l.session.Unblock() }
func (l *edgeLane) leave()   { l.leaving = true }

func (p *peer) advanceLanes() {
	for _, l := range p.stirred.take() {
		if p.lanes[l.number] == l && !l.advance() {
			l.discard()
		}
	}
}

// advance runs the lane's tasks, and reports whether its session goes on.
func (l *edgeLane) advance() bool {
	for more := true; more; {
		if l.tasks.len() > 0 && !l.session.Ending() && l.crowded() {
			l.peer.stirred.add(l) // The guest is woken when there is room.
			return true
		}
		more = l.runSome()
		if l.flush() != nil {
			return false
		}
		l.unflushed = l.unflushed[:0]
	}
	if l.heldBack {
		l.peer.stirred.add(l)
	}
	// An edge that is gone may never come back for what the command would take.
	if l.Gone() && l.blocked() {
		l.unblock()
	}
	return !l.leaving && !l.session.Ending() || l.session.Owes()
}

func (l *edgeLane) runSome() (more bool) {
	for ; l.tasks.len() > 0; l.tasks.pop() {
		switch t := l.tasks.head(); {
		case l.full():
			return true
		case t.order != nil:
			t.order(l)
		case !l.start(t):
			return false
		}
	}
	return false
}

func (l *edgeLane) start(t *task) (taken bool) {
	// An edge changes these only when all its commands have been answered.
	l.session.Assume(t.identity)
	l.session.Client().Select(t.space)
	l.answers.Version = t.version
	l.watchLost = l.watchLost && t.watching
	if !l.watchLost || t.call.Spec == nil || t.call.Spec.Name != "exec" {
		return l.offer(t.id, &t.call)
	}
	discard := l.session.Resolve([][]byte{[]byte("discard")})
	if taken = l.offer(frame.Unheard, &discard); taken {
		frame.Begin(l.answers.Frames, "ok", t.id, 1)
		l.answers.Frames.NullArray()
		l.unflushed = append(l.unflushed, t.id)
	}
	return taken
}

const (
	errLaneKilled  engine.Error = "UNKNOWN the command may or may not have been applied: the upstream ended its session before the reply"
	errLaneStopped engine.Error = "TRYAGAIN the command was not run, because the upstream ended its session"
)

// discard closes the lane's session, and answers what it has left unanswered.
func (l *edgeLane) discard() {
	started := l.answers.Owed()
	if l.expected {
		started = started[:len(started)-1]
	}
	for _, id := range append(l.unflushed, started...) {
		l.peer.refuse(id, errLaneKilled)
	}
	for _, t := range l.tasks.all() {
		if t.order == nil {
			l.peer.refuse(t.id, errLaneStopped)
		}
	}
	l.session.Close()
	delete(l.peer.lanes, l.number)
}
