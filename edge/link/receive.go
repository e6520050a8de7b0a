package link

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// Receive applies a message from the upstream. After an error the socket must
// be closed, and the link will not resume.
func (l *Uplink) Receive(message []byte, now time.Time) error {
	u := l.up
	err := l.decoder.Each(message, func(f *frame.Frame) error { return errors.Join(l.apply(f, now), f.Err()) })
	if l.client != nil {
		l.client.PublishFigures()
	}

	u.mu.Lock()
	defer u.unlock()
	if l.received++; err != nil {
		err = fmt.Errorf("bad frame from the upstream: %w", err)
		l.down, l.downAt = err, now
		l.abandon()
	}
	if u.stirred {
		u.dispatch(now, false)
	}
	return err
}

func (l *Uplink) apply(f *frame.Frame, now time.Time) error {
	switch name := f.Text(); string(name) {
	case "ok", "err", "more":
		l.answer(string(name), f)
	case "fill", "withheld", "elsewhere", "drop":
		return l.changeCopy(string(name), f, now)
	case "lease":
		return l.takeLease(f, now)
	case "back":
		l.takeBack(f)
	case "left":
		return l.takeLeft(f)
	case "map":
		return l.takeChart(f, now)
	case "sync":
		l.takeSync(f.Int(), now)
	case "users":
		return l.takeUsers(f)
	case "alive":
	default:
		return fmt.Errorf("unknown frame %s", engine.Quote(name))
	}
	return nil
}

func (l *Uplink) takeChart(f *frame.Frame, now time.Time) error {
	chart, err := readChart(f)
	if err != nil {
		return err
	}
	u, boot := l.up, string(f.Text())
	u.mu.Lock()
	if l.afresh && l.boot == boot && l != u.seed { // The node has lived on, and published to no one.
		u.due = append(u.due, u.config.OnReset)
	}
	l.afresh, l.boot = false, boot
	u.unlock()
	return u.hearChart(l, chart, now)
}

func (l *Uplink) takeLease(f *frame.Frame, now time.Time) error {
	u, received := l.up, f.Int()
	granted := view{bound: min(time.Duration(f.Int()), u.config.MaxStaleness), age: time.Duration(f.Int()), time: time.Unix(0, f.Int())}
	mark := engine.Mark{Term: uint64(f.Int()), Time: f.Int()}
	if f.More() {
		granted.lead, granted.lagging = time.Duration(f.Int()), new(slotSet)
		if copy(granted.lagging[:], f.Text()) != len(granted.lagging) {
			return errBadSlots
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case l.box == nil: // It has just been shut.
		return nil
	case len(l.renewals) == 0 || f.Err() != nil:
		return errors.New("a lease that was not asked for")
	}
	l.vouches = granted.partlyFresh()
	switch last, asked := l.lease.Load(), l.renewals[0]; {
	case !l.ready || !last.at(now).partlyFresh():
		l.lease.Store(&lease{view: granted, asked: asked})
	case l.vouches: // A refusal does not end the last lease.
		l.lease.Store(&lease{view: granted.or(last.at(asked)), asked: asked})
	}
	l.roundTrip, l.renewals = now.Sub(l.renewals[0]), l.renewals[1:]
	if v := l.lease.Load().at(now); l.leased.loses(v) { // The new lease covers more.
		if v.loses(l.leased) {
			v.age = 0
		}
		l.leased = v
	}
	if l.vouches || mark.Term != 0 { // A refusal has none, and the last still lets a write be sent again.
		l.mark = mark
	}
	l.box.Acknowledge(received)
	if !l.vouches && l != u.seed && slices.Contains(u.Table().owners, l) { // A new primary is about to have its own leases.
		l.renewAt = now
	}
	u.stirred = u.stirred || len(u.orphans) > 0
	if !l.ready {
		l.ready, u.stirred = true, true
		l.sendFetches()
	}
	return nil
}

func (l *Uplink) takeSync(number int64, now time.Time) {
	u := l.up
	u.mu.Lock()
	box := l.box
	u.mu.Unlock()
	if box == nil {
		return
	}
	u.config.Downlinks.Sync(now, func() { box.Write(0, func(out engine.Reply) { frame.Begin(out, "synced", number, 0) }) })
}

// answer delivers a frame: "ok" and "err" end their request, and "more" does not.
func (l *Uplink) answer(name string, f *frame.Frame) {
	u, id := l.up, f.Int()
	var refusal error
	if name == "err" {
		refusal = engine.Error(f.Text())
	}
	u.mu.Lock()
	a := l.sent[id]
	switch {
	case a == nil:
		u.mu.Unlock()
		return
	case a.command == nil && errors.Is(refusal, ErrElsewhere):
		u.turnBack(a, false, refusal)
		u.unlock()
		return
	case name == "more":
		a.turns, a.answered = nil, true
		delete(u.orphans, a)
	default:
		u.finish(a)
	}
	answerer, doubtful := a.answerer, a.doubtful
	u.mu.Unlock()
	switch {
	case answerer == nil:
	case refusal == nil:
		answerer.Answer(f)
	case doubtful && inconclusive(refusal):
		answerer.Refuse(engine.Errorf("UNKNOWN the command may or may not have been applied: it was sent again, and got %v", refusal))
	default:
		answerer.Refuse(refusal)
	}
}

// takeBack hears that a lane has stopped, with all its unanswered commands, and which of them may have run.
func (l *Uplink) takeBack(f *frame.Frame) {
	u, number, cause := l.up, f.Int(), engine.Error(f.Text())
	started := map[int64]bool{}
	for range f.Array() {
		started[f.Int()] = true
	}
	u.mu.Lock()
	defer u.unlock()
	l.tell("close", number)
	lane := u.lanes[number]
	if lane == nil {
		return
	}
	if lane.watchedIn == l.box {
		lane.watchedIn = nil
	}
	for a := range lane.all {
		if a.link == l {
			u.turnBack(a, started[a.id], cause)
		}
	}
}

// takeLeft hears that the upstream has stopped serving some slots, so that its leases no longer cover them.
func (l *Uplink) takeLeft(f *frame.Frame) error {
	u := l.up
	left, err := readSlots(f)
	if err != nil {
		return err
	}
	u.generation.Add(1)
	u.dropCopies(left)
	u.mu.Lock()
	defer u.unlock()
	for a := range u.loose.all {
		for _, slots := range left {
			if a.link == l && a.pinned == nil && slots.Has(a.slot) {
				u.turnBack(a, false, ErrElsewhere)
			}
		}
	}
	return nil
}
