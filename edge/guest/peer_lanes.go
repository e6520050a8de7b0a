package guest

import (
	"slices"
	"sync/atomic"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// An edgeLane runs, in order, what one client of an edge forwards. If it cannot
// run a command, it stops, gives back all that are unanswered, and ignores more
// until the edge has closed it. So none overtakes one that is sent again elsewhere.
type edgeLane struct {
	lane
	worker[task]
	call      engine.Call // the one on offer, which here costs no allocation
	number    int64
	unflushed []int64 // requests whose answers have yet to pass the reply gate
	redirect  error   // what the last command got in place of a reply
	stopped   bool
	// recalls counts each "unblock" and "close" that has come, and that the lane has yet to get to.
	recalls atomic.Int32
}

// A task is a command of an order or, with no args, a "close" or an "unblock".
type task struct {
	link.Order
	args    [][]byte
	unblock bool
	from    *parcel // nil unless it is the last of an order
}

// Wake implements Door.
func (l *edgeLane) Wake() {
	l.stir()
	l.Line.Wake()
}

// Gone implements Door. What another lane pushes after this one was recalled must not be taken for its client.
func (l *edgeLane) Gone() bool { return l.recalls.Load() > 0 || l.Line.Gone() }

// EndReply implements Door.
func (l *edgeLane) EndReply() {
	if l.redirect == nil {
		l.unflushed = append(l.unflushed, l.answers.Owed()[0])
		l.answers.End()
	}
}

// run queues the commands of a "run" or "multi" frame on their lane.
func (p *peer) run(f *frame.Frame, multi bool, from *parcel) error {
	commands := p.commands[:0]
	o, err := p.orders.Read(f, multi, func() { commands = append(commands, from.args.command(f)) })
	switch p.commands = commands; {
	case err != nil || o.ID <= p.voidID:
		return err
	case !p.hasSpace(o.Space):
		p.refuse(o.ID, engine.ErrBadSpace)
		return nil
	}
	l := p.lanes[o.Lane]
	if l == nil {
		l = &edgeLane{lane: lane{visit: &visit{Line: p.Line, node: p.node, box: p.box}}, number: o.Lane}
		l.peer, l.advance, l.jobs.spares, p.lanes[o.Lane] = p, l.work, &p.node.spareTasks, l
	}
	if from.holders.Add(1); !multi {
		l.give(task{Order: o, args: commands[0], from: from})
		return nil
	}
	step := link.Order{ID: frame.Unheard, Space: o.Space, Version: o.Version, Identity: o.Identity}
	for _, command := range slices.Insert(commands, 0, [][]byte{[]byte("multi")}) {
		l.give(task{Order: step, args: command})
	}
	l.give(task{Order: o, args: [][]byte{[]byte("exec")}, from: from})
	return nil
}

func (p *peer) order(number int64, t task) {
	if l := p.lanes[number]; l != nil {
		l.recalls.Add(int32(engine.OneIf(t.args == nil)))
		l.give(t)
	}
}

// closeLane lets a lane finish by itself. Its number may then be used for another.
func (p *peer) closeLane(number int64) {
	if l := p.lanes[number]; l != nil {
		p.closing.Store(l, nil)
		p.order(number, task{})
		delete(p.lanes, number)
	}
}

func (l *edgeLane) work() {
	for more := true; more; {
		if l.stopped {
			l.skipTasks()
			return
		}
		if l.jobs.len() > 0 && (l.session == nil || !l.session.Ending()) && l.cramped() { // A node that closes waits for its sessions.
			return
		}
		if more = l.runSome(); l.session == nil {
			continue
		}
		waited := !l.session.Answered()
		if err := l.flush(); err != nil {
			l.stop(err)
		} else if l.unflushed = l.unflushed[:0]; l.redirect != nil {
			l.stop(l.redirect)
		} else if l.session.Ending() && !l.session.Owes() {
			l.stop(errLaneEnded)
		}
		more = more || l.stopped || waited && l.session.Answered()
	}
	if l.heldBack && !l.cramped() {
		l.stir()
	}
	// An edge that is gone may never come back for what the command would take.
	if l.session != nil && l.Gone() && l.blocked() {
		l.session.Unblock()
	}
}

func (l *edgeLane) skipTasks() {
	for ; l.jobs.len() > 0; l.jobs.pop() {
		if t := l.jobs.head(); t.args == nil && !t.unblock {
			l.peer.closing.Delete(l)
		}
	}
}

// runSome runs tasks in order. It stops early, and says so, when there is more to do after a flush.
func (l *edgeLane) runSome() (more bool) {
	for ; l.jobs.len() > 0 && l.redirect == nil; l.jobs.pop() {
		switch t := l.jobs.head(); {
		case l.session == nil && !l.begin():
			return true
		case l.full():
			return true
		case t.unblock:
			l.session.Unblock()
			l.recalls.Add(-1)
		case t.args == nil && (l.session.Owes() || len(l.unflushed) > 0):
			return len(l.unflushed) > 0
		case t.args == nil:
			l.end()
			return true
		case !l.start(t):
			return false
		case t.from != nil:
			t.from.release()
		}
	}
	return false
}

func (l *edgeLane) begin() bool {
	err := l.open(frame.Exact.NewEncoder(), SessionOptions{Door: l, ForEdge: true, OnRedirect: func(err error) { l.redirect = err }})
	if err != nil {
		l.stop(err)
	}
	return err == nil
}

func (l *edgeLane) start(t *task) (taken bool) {
	if l.node.Clustered && !l.session.Answered() { // The last command may yet be redirected.
		return false
	}
	if t.Slots != nil && !l.node.Downlinks.ServesAll(t.Slots) {
		l.redirect = link.ErrElsewhere
		return false
	}
	// An edge changes these only when all its commands have been answered.
	l.session.Assume(t.Identity)
	l.session.Client().Select(t.Space)
	if l.session.Client().Covers = nil; t.Slots != nil {
		runs := t.Slots
		l.session.Client().Covers = func(slot engine.Slot) bool {
			return slices.ContainsFunc(runs, func(run topology.Slots) bool { return run.Has(slot) })
		}
	}
	if l.answers.Version = t.Version; t.WatchLost {
		l.session.Client().BreakWatch()
	}
	call := &l.call
	*call = l.session.Resolve(t.args)
	defer func() { *call = engine.Call{} }()
	if call.Ticket = t.Ticket; l.recalls.Load() > 0 && !l.expected && t.ID != frame.Unheard && t.Ticket == nil && call.Spec != nil && call.Spec.Flags&engine.Blocking != 0 {
		l.peer.refuse(t.ID, link.ErrUnblocked) // It could take what another lane has pushed since.
		return true
	}
	return l.offer(t.ID, call)
}

const errLaneEnded engine.Error = "ERR the upstream has ended the session"

// stop gives back the lane's commands, and names those that may have run.
func (l *edgeLane) stop(cause error) {
	started := l.answers.Owed()
	if l.expected {
		started = started[:len(started)-1]
	}
	if l.redirect != nil { // That was the last to start.
		started = nil
	}
	started = append(l.unflushed, started...)
	l.box.Write(0, func(out engine.Reply) {
		frame.Begin(out, "back", l.number, 2)
		out.BulkString(engine.Message(cause))
		out.Array(len(started))
		for _, id := range started {
			out.Int(id)
		}
	})
	l.end()
}

func (l *edgeLane) end() {
	if l.stopped = true; l.session != nil {
		l.session.Close()
		l.session = nil
	}
}
