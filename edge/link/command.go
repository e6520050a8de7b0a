package link

import (
	"crypto/rand"
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// A Command is one to run at an upstream, or a MULTI. It must not change once it is given to Run.
type Command struct {
	Calls          []engine.Call
	Multi          bool
	Space, Version int
	Identity       engine.Identity
	// Ticket, unless nil, is the one that it came with.
	Ticket *engine.Ticket
	// Watching says that its client has watched keys on the lane, and Watches that it is a WATCH.
	Watching, Watches bool
	// Crossed says that it has keys outside the slot that it is sent to.
	Crossed bool
	// Surveys says that it is for all slots of the owner that it goes to.
	Surveys bool
	// Only, unless nil, are those slots. It is refused with ErrRegrouped once they are no longer all that one owner has.
	Only []topology.Slots

	asked Asked
}

// ErrRegrouped refuses a command that has not run.
const ErrRegrouped engine.Error = "TRYAGAIN slots have moved"

// Run is Ask for a command.
func (u *Upstream) Run(kind Kind, slot engine.Slot, lane *Lane, c *Command, answerer Answerer) *Asked {
	a := &c.asked
	a.answerer, a.command, a.kind, a.slot = answerer, c, kind, slot
	a.doubtful = c.Ticket != nil && c.Ticket.Resend
	u.mu.Lock()
	defer u.unlock()
	u.start(a, lane)
	return a
}

// A book numbers the writes that are first sent on one link, so that a lost owner holds down no other's floor.
type book struct {
	session string
	floor   uint64
	open    []bool // from the floor on
}

func newBook() *book {
	const sessionLength = 16 // 80 random bits
	return &book{session: rand.Text()[:sessionLength], floor: 1}
}

// stamp gives a write the ticket for its next send.
func (a *Asked) stamp(l *Uplink) {
	switch given := a.command.Ticket; {
	case a.ticket.Session != "":
		a.ticket.Resend = true
	case given != nil:
		if a.ticket = *given; given.Mark.Term == 0 && !given.Resend {
			a.ticket.Mark = l.mark
		}
	case (a.slot == Anywhere || a.command.Surveys) && l != l.up.seed: // A receipt needs a slot.
		a.kind = Once
	default:
		a.book = l.book
		a.ticket = engine.Ticket{Session: a.book.session, Sequence: a.book.floor + uint64(len(a.book.open)), Mark: l.mark}
		a.book.open = append(a.book.open, true)
	}
	if a.book != nil {
		a.ticket.Floor = a.book.floor
	}
}

// returnTicket says that no write will be sent with the ticket again.
func (a *Asked) returnTicket() {
	if b := a.book; b != nil {
		for b.open[a.ticket.Sequence-b.floor] = false; len(b.open) > 0 && !b.open[0]; b.floor++ {
			b.open = b.open[1:]
		}
	}
	a.ticket.Session, a.book = "", nil
}

func (l *Uplink) sendCommand(a *Asked) {
	c, lane := a.command, a.lane
	if !slices.Contains(lane.links, l) {
		lane.links = append(lane.links, l)
	}
	if a.kind == Write {
		a.stamp(l)
	}
	watchLost := c.Watching && lane.watchedIn != l.box
	if watchLost && (c.Multi || c.Watches) && lane.watchedIn != nil {
		lane.watchedIn.Write(0, func(out engine.Reply) { frame.Begin(out, "unwatch", lane.number, 0) })
		lane.watchedIn = nil
	}
	switch {
	case c.Multi:
		lane.watchedIn = nil
	case c.Watches && !c.Watching:
		lane.watchedIn = l.box
	}
	slots := c.Only
	if c.Surveys && slots == nil {
		slots = l.up.Table().slotsOf(l)
	}
	l.box.Write(0, func(out engine.Reply) { a.writeCommand(out, watchLost, slots) })
}

func (a *Asked) writeCommand(out engine.Reply, watchLost bool, slots []topology.Slots) {
	c := a.command
	name, limited := "run", c.Identity != engine.Identity{}
	if c.Multi {
		name = "multi"
	}
	frame.Begin(out, name, a.id, 6+3*int(engine.OneIf(limited)))
	out.Int(a.lane.number)
	out.Int(int64(c.Space))
	out.Int(int64(c.Version))
	if writeTicket(out, &a.ticket); c.Multi {
		out.Bool(watchLost)
		out.Array(len(c.Calls))
	} else {
		writeSlots(out, slots)
	}
	for i := range c.Calls {
		frame.Texts(out, c.Calls[i].Args)
	}
	if limited {
		out.BulkString(c.Identity.User)
		out.BulkString(c.Identity.Rules)
		out.Int(c.Identity.Expires)
	}
}

func writeTicket(out engine.Reply, t *engine.Ticket) {
	if t.Session == "" {
		out.Array(0)
		return
	}
	out.Array(7)
	out.BulkString(t.Session)
	for _, number := range [...]uint64{t.Sequence, t.Floor, t.Mark.Term, uint64(t.Mark.Time), t.Digest} {
		out.Int(int64(number))
	}
	out.Bool(t.Resend)
}

// An Order is a Command as its upstream reads it.
type Order struct {
	ID, Lane       int64
	Space, Version int
	Ticket         *engine.Ticket
	// Slots must all be served, or it must not run.
	Slots []topology.Slots
	// WatchLost says that a MULTI's client has watched keys in a session that no longer exists.
	WatchLost bool
	Identity  engine.Identity
}

// An OrderReader reads the frames of commands.
type OrderReader struct{ session string }

// Read reads what follows the name of a "run" or a "multi". It has command read each of the commands.
func (r *OrderReader) Read(f *frame.Frame, multi bool, command func()) (o Order, err error) {
	o = Order{ID: f.Int(), Lane: f.Int(), Space: int(f.Int()), Version: int(f.Int())}
	if f.Array() > 0 {
		if session := f.Text(); string(session) != r.session {
			r.session = string(session)
		}
		o.Ticket = &engine.Ticket{
			Session: r.session, Sequence: uint64(f.Int()), Floor: uint64(f.Int()),
			Mark: engine.Mark{Term: uint64(f.Int()), Time: f.Int()}, Digest: uint64(f.Int()), Resend: f.Bool(),
		}
	}
	count := 1
	if multi {
		o.WatchLost, count = f.Bool(), f.Array()
	} else if o.Slots, err = readSlots(f); err != nil {
		return o, err
	}
	for range count {
		command()
	}
	if f.More() {
		o.Identity = engine.Identity{User: string(f.Text()), Rules: string(f.Text()), Expires: f.Int()}
	}
	return o, f.Err()
}
