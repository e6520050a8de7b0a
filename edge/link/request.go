package link

import (
	"errors"
	"maps"
	"slices"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// A Kind says what becomes of a request when the link fails.
type Kind uint8

// The kinds of requests.
const (
	// Read changes nothing. It fails with STALE.
	Read Kind = iota
	// Write fails with UNKNOWN if it was sent, and else with TRYAGAIN.
	Write
	// Standing never fails: it is made again on each new link.
	Standing
)

// A Request is something to ask of the upstream.
type Request interface {
	// Ask writes the request's frame. It runs under the link's lock, so it must
	// not use the link. What it refers to must last until the request ends.
	Ask(out engine.Reply, id int64)
	// Answer gets what follows the ID in each frame that answers the request.
	Answer(f *frame.Frame)
	// Refuse ends the request with the upstream's error, and Fail with the link's.
	Refuse(err error)
	Fail(err error)
}

type request struct {
	Request
	kind Kind
	sent bool
}

// Ask sends a request, as soon as the link is up, and returns its ID. Requests
// reach the upstream in the order in which they were asked. If one is refused
// at once, Fail is called before Ask returns.
func (u *Uplink) Ask(kind Kind, r Request) (id int64) {
	u.mu.Lock()
	if kind != Standing && (u.lapsed || u.expired) {
		err := u.refusal(kind)
		u.mu.Unlock()
		r.Fail(err)
		return 0
	}
	defer u.mu.Unlock()
	u.lastID++
	u.figures.Requests++
	asked := &request{Request: r, kind: kind}
	if u.requests[u.lastID] = asked; u.down == nil {
		u.send(u.lastID, asked)
	}
	return u.lastID
}

func (u *Uplink) send(id int64, r *request) {
	r.sent = true
	u.box.Write(0, func(out engine.Reply) { r.Ask(out, id) })
}

func (u *Uplink) sendWaiting() {
	for _, id := range slices.Sorted(maps.Keys(u.requests)) {
		if r := u.requests[id]; !r.sent {
			u.send(id, r)
		}
	}
	for name, f := range u.fetches {
		if !f.sent {
			u.sendFetch(name, f)
		}
	}
}

// Cancel ends a request. An answer that is being delivered may still arrive.
func (u *Uplink) Cancel(id int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch r := u.requests[id]; {
	case r == nil || !r.sent:
	case r.kind == Write: // Until it is answered, it still keeps the link from resuming late.
		u.requests[id] = &request{Request: roundTrip(func(error) {}), kind: Write, sent: true}
		return
	default:
		u.box.Write(0, func(out engine.Reply) { frame.Begin(out, "cancel", id, 0) })
	}
	delete(u.requests, id)
}

// Withdraw ends a request if it has not been sent, and reports whether it did.
func (u *Uplink) Withdraw(id int64) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	r := u.requests[id]
	if r == nil || r.sent {
		return false
	}
	delete(u.requests, id)
	return true
}

// Tell sends a frame that has no answer, and that means nothing to a new link.
func (u *Uplink) Tell(name string, id int64) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.box != nil {
		u.box.Write(0, func(out engine.Reply) { frame.Begin(out, name, id, 0) })
	}
}

// answer delivers a frame: "ok" and "err" end their request, and "more" does not.
func (u *Uplink) answer(name string, f *frame.Frame) {
	id := f.Int()
	u.mu.Lock()
	r := u.requests[id]
	if name != "more" {
		delete(u.requests, id)
	}
	u.mu.Unlock()
	switch {
	case r == nil:
	case name == "err":
		r.Refuse(engine.Error(f.Text()))
	default:
		r.Answer(f)
	}
}

func (u *Uplink) cause() error {
	if u.down != nil {
		return u.down
	}
	return errors.New("it has stopped answering")
}

// refusal returns the error of a request that is known to have changed nothing.
func (u *Uplink) refusal(kind Kind) error {
	if kind == Read {
		return engine.Errorf("STALE this edge cannot answer within max-staleness (%v), having lost touch with its upstream: %v",
			u.lease.Load().bound, u.cause())
	}
	return engine.Errorf("TRYAGAIN the command was not run, because this edge has lost touch with its upstream: %v", u.cause())
}

// fail removes the requests that match, and returns the calls that tell of it.
func (u *Uplink) fail(match func(*request) bool) (failed []func()) {
	for _, id := range slices.Sorted(maps.Keys(u.requests)) {
		r := u.requests[id]
		if r.kind == Standing || !match(r) {
			continue
		}
		err := u.refusal(r.kind)
		if r.kind == Write && r.sent {
			err = engine.Errorf("UNKNOWN the command may or may not have been applied: this edge lost its upstream before the reply: %v", u.cause())
		}
		delete(u.requests, id)
		failed = append(failed, func() { r.Fail(err) })
	}
	return failed
}

// failReads fails the reads, and wakes those who wait for a fetch.
func (u *Uplink) failReads() []func() {
	failed := u.fail(func(r *request) bool { return r.kind == Read })
	for name, f := range u.fetches {
		if failed, f.waiting = append(failed, f.waiting...), nil; !f.sent {
			delete(u.fetches, name)
		}
	}
	return failed
}

// expire gives up waiting for the link. If that leaves a write's outcome
// unknown, the link must not resume: it would apply the write long after.
func (u *Uplink) expire() (failed []func()) {
	u.expired = true
	for _, r := range u.requests {
		if r.kind == Write && r.sent {
			failed = u.abandon()
			break
		}
	}
	return slices.Concat(failed, u.failReads(), u.fail(func(*request) bool { return true }))
}

// abandon makes sure that the link will not resume, and fails what was sent on it.
func (u *Uplink) abandon() (failed []func()) {
	if u.box == nil {
		return nil
	}
	u.box.Close()
	u.box, u.renewals = nil, nil
	failed = u.fail(func(r *request) bool { return r.sent })
	for _, r := range u.requests {
		r.sent = false
	}
	for _, f := range u.fetches {
		f.sent = false
	}
	return failed
}

// RoundTrip calls done once the owner has dealt with all that was asked before, or with the link's error.
func (u *Uplink) RoundTrip(done func(error)) { u.Ask(Read, roundTrip(done)) }

type roundTrip func(error)

func (done roundTrip) Ask(out engine.Reply, id int64) { frame.Begin(out, "ping", id, 0) }
func (done roundTrip) Answer(*frame.Frame)            { done(nil) }
func (done roundTrip) Refuse(err error)               { done(err) }
func (done roundTrip) Fail(err error)                 { done(err) }
