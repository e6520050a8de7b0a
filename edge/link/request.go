package link

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// A Kind says what becomes of a request when it gets no answer.
type Kind uint8

// The kinds of requests. All but Once are sent again, for a while, to whichever node then has their slot.
const (
	// Read changes nothing. It fails with STALE.
	Read Kind = iota
	// Write has a ticket. It fails with UNKNOWN if it may have run, and else with TRYAGAIN.
	Write
	// Once fails as Write does. It has no ticket, so it is sent again only if it did not run.
	Once
	// Standing never fails.
	Standing
	// Live is Standing, but fails with STALE once no node has taken it for max-staleness.
	Live
	// probe fails as soon as its link is silent.
	probe
)

// ErrElsewhere is how an upstream refuses a page, a tail or a watch whose slot it does not serve.
const ErrElsewhere engine.Error = "TRYAGAIN this node does not serve the slot now"

// ErrUnblocked answers a command that was told to stop waiting before it began to.
const ErrUnblocked engine.Error = "UNBLOCKED its wait was given up"

// An Answerer gets what becomes of a request.
type Answerer interface {
	// Answer gets what follows the ID in each frame that answers the request.
	Answer(f *frame.Frame)
	// Refuse ends the request with the upstream's error, and Fail with the link's.
	Refuse(err error)
	Fail(err error)
}

// A Request is something to ask of the upstream that is no Command.
type Request interface {
	// Ask writes the request's frame. It runs under the link's lock, so it must
	// not use the link. What it refers to must last until the request ends.
	Ask(out engine.Reply, id int64)
	Answerer
}

// Asked is a request that has been made. The upstream's lock guards it.
type Asked struct {
	answerer Answerer // nil once it is cancelled
	request  Request
	command  *Command
	kind     Kind
	slot     engine.Slot
	pinned   *Uplink // if it is for one node, whatever its slots

	lane       *Lane // nil once it has ended
	prev, next *Asked
	link       *Uplink // nil while it waits to be sent
	order      int64   // among all requests
	id         int64   // on that link

	turns     *turns // nil unless an upstream has given it back
	doubtful  bool   // an earlier send may have run
	unblocked bool
	answered  bool // since it was last sent

	ticket engine.Ticket
	book   *book // if the ticket is this node's own
}

// turns are a run of times that a request was given back.
type turns struct {
	first, last time.Time
	cause       error
	by          *Uplink // which is not asked again before the next tick
}

// turnInterval is longer than an owner lets a command wait for its slot. Turns that are further apart are unrelated.
const turnInterval = 2 * time.Second

// Ask sends a request to the owner of a slot, as soon as that can be reached. If it
// is refused at once, Fail is called before Ask returns.
func (u *Upstream) Ask(kind Kind, slot engine.Slot, r Request) *Asked {
	a := &Asked{answerer: r, request: r, kind: kind, slot: slot}
	u.mu.Lock()
	defer u.unlock()
	u.start(a, u.loose)
	return a
}

func (u *Upstream) start(a *Asked, lane *Lane) {
	target := u.target(a)
	if target != nil && (target.refuses(a.kind) || a.writes() && target.lapsed) {
		u.fail(a, target.trouble())
		return
	}
	u.figures.Requests++
	a.order = u.figures.Requests
	lane.add(a)
	if target != nil && target.takes() && !lane.held {
		u.send(a, target)
		return
	}
	u.trouble(lane)
	if target != nil {
		target.use(u.config.Clock())
	}
}

func (u *Upstream) target(a *Asked) *Uplink {
	switch t := u.Table(); {
	case a.pinned != nil:
		return a.pinned
	case a.slot != Anywhere:
		return t.Owner(a.slot)
	}
	return u.Home()
}

// takes reports whether requests can be sent on the link.
func (l *Uplink) takes() bool { return l.down == nil && l.ready }

func (u *Upstream) send(a *Asked, l *Uplink) {
	l.lastID++
	a.link, a.id, l.sent[l.lastID] = l, l.lastID, a
	if a.command != nil {
		l.sendCommand(a)
	} else {
		l.box.Write(0, func(out engine.Reply) { a.request.Ask(out, a.id) })
	}
}

// detach takes a request off its link, where an answer to it is then ignored.
func (a *Asked) detach() {
	if a.link != nil {
		delete(a.link.sent, a.id)
		a.link = nil
	}
}

// retract is detach for a request that the upstream may still be working on.
func (a *Asked) retract() {
	if a.link != nil && a.command == nil {
		a.link.tell("cancel", a.id)
	}
	a.detach()
}

// finish forgets a request.
func (u *Upstream) finish(a *Asked) {
	if a.kind == Live {
		delete(u.orphans, a)
	}
	a.detach()
	a.returnTicket()
	if lane := a.lane; lane != nil {
		u.stirred = u.stirred || lane.held && a.next != nil && a.next.link == nil // That may have waited for this answer.
		if lane.remove(a); lane.closed && lane.first == nil {
			delete(u.lanes, lane.number)
		}
	}
}

// recall takes back a request that was sent, to send it again if that is safe.
func (u *Upstream) recall(a *Asked, mayHaveRun bool, cause error) {
	if a.kind == Live && a.answered && a.link != nil && !u.config.ServeStale {
		u.orphans[a], a.answered = a.link.lease.Load(), false
	}
	a.retract()
	if mayHaveRun && a.writes() {
		a.doubtful = true
		a.lane.doubt(a)
	}
	switch {
	case a.answerer == nil || a.doubtful && (a.kind == Once || a.unblocked):
		u.fail(a, cause)
		return
	case a.unblocked:
		u.refuse(a, ErrUnblocked)
		return
	case !a.doubtful:
		a.returnTicket()
	}
	u.figures.Repeats++
	u.trouble(a.lane)
	u.stirred = true
}

// failOrphans ends the Live requests whose last answer has outlived the lease that it came under.
func (u *Upstream) failOrphans(now time.Time) {
	for a, last := range u.orphans {
		if !last.at(now).covers(a.slot) {
			u.fail(a, errors.New("its new link has not answered in time"))
		}
	}
}

// view is what a middle edge passes on. It is no fresher than the results of its orphans, which edges below may show.
func (u *Upstream) view(now time.Time) view {
	u.mu.Lock()
	defer u.mu.Unlock()
	t := u.Table()
	v := t.view(now)
	for a, last := range u.orphans {
		v.age = max(v.age, last.at(now).ageOf(a.slot))
	}
	if !v.lags() || t.unsettled {
		return v
	}
	home := u.Home().lease.Load().at(now)
	s := &sorter{bound: v.bound, oldest: min(v.age, home.age-home.lead)} // Every slot is read with the users from home.
	for _, l := range t.owners {
		s.noteAll(t.slotsOf(l), l.lease.Load().at(now))
	}
	if !s.others {
		return v
	}
	for a, last := range u.orphans {
		s.note(a.slot, last.at(now).ageOf(a.slot))
	}
	v.lagging, v.lead = &s.lagging, v.age-s.oldest
	return v
}

// turnBack is recall at the upstream's own word.
func (u *Upstream) turnBack(a *Asked, mayHaveRun bool, cause error) {
	now := u.config.Clock()
	if a.turns == nil || now.Sub(a.turns.last) > turnInterval {
		a.turns = &turns{first: now}
	}
	a.turns.last, a.turns.by, a.turns.cause = now, a.link, fmt.Errorf("its owner gave it back with: %w", cause)
	u.recall(a, mayHaveRun, a.turns.cause)
}

func (a *Asked) writes() bool { return a.kind == Write || a.kind == Once }

// fail ends a request with the error that says what is known of it.
func (u *Upstream) fail(a *Asked, cause error) {
	err := u.refusal(a.kind, cause)
	if a.doubtful || a.writes() && a.link != nil {
		err = engine.Errorf("UNKNOWN the command may or may not have been applied: %s got no reply, because %v", u.who(), cause)
	}
	a.retract()
	u.finish(a)
	if answerer := a.answerer; answerer != nil {
		u.due = append(u.due, func() { answerer.Fail(err) })
	}
}

// refuse ends a request that is on no link, as its upstream would have.
func (u *Upstream) refuse(a *Asked, err error) {
	answerer := a.answerer
	u.finish(a)
	u.due = append(u.due, func() { answerer.Refuse(err) })
}

// refusal returns the error of a request that is known to have changed nothing.
func (u *Upstream) refusal(kind Kind, cause error) error {
	if kind == Write || kind == Once {
		return engine.Errorf("TRYAGAIN the command was not run: %s could not pass it on, because %v", u.who(), cause)
	}
	return engine.Errorf("STALE %s cannot answer within max-staleness (%v), because %v", u.who(), u.Home().Bound(), cause)
}

func (u *Upstream) who() string {
	if u.member() {
		return "this node"
	}
	return "this edge"
}

// inconclusive reports whether an error says nothing about an earlier send of the command.
func inconclusive(err error) bool {
	code, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "EXECABORT Transaction discarded because of: "), " ")
	return slices.Contains([]string{"NOPERM", "NOAUTH", "BUSY", "EXECABORT", "MISCONF"}, code)
}

// Cancel ends a request. An answer that is being delivered may still arrive.
func (u *Upstream) Cancel(a *Asked) {
	u.mu.Lock()
	defer u.unlock()
	u.cancel(a)
}

func (u *Upstream) cancel(a *Asked) {
	a.answerer = nil
	if a.link == nil || !a.writes() { // A write's ticket stays open for as long as it may still run.
		a.retract()
		u.finish(a)
	}
}

// Unblock ends a command's wait for a key. If it has yet to be sent, it is withdrawn, and gets no answer.
func (u *Upstream) Unblock(a *Asked) (withdrawn bool) {
	u.mu.Lock()
	defer u.unlock()
	switch {
	case a.lane == nil:
	case a.link == nil && a.doubtful:
		u.fail(a, errors.New("its client has stopped waiting"))
	case a.link == nil:
		u.finish(a)
		return true
	default:
		a.unblocked = true
		a.link.tell("unblock", a.lane.number)
	}
	return false
}
