package link

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
)

const (
	// renewalsPerLease leaves most of a lease for the round trip and for edges further down.
	renewalsPerLease = 8
	// readPatience is how long a read without a lease waits on a silent upstream.
	readPatience = 2 * heartbeat
	// resumePatience is how long requests wait for a lost link to come back.
	resumePatience = 2 * time.Second
)

// UplinkConfig says how to build an Uplink.
type UplinkConfig struct {
	Engine *engine.Engine
	// MaxStaleness is the edge's own bound. A smaller one upstream applies instead.
	MaxStaleness time.Duration
	// ServeStale lets reads outlive the lease while the upstream is silent.
	ServeStale bool
	// Downlinks are this edge's own edges.
	Downlinks *Downlinks
	// OnLapse, if set, is called when the lease runs out, and again when reads begin to fail.
	OnLapse func(err error)
	// OnReset, if set, is called when a link could not resume, so that pushes may have been lost.
	OnReset func()
}

// An Uplink is an edge's end of its link. It is down until Welcome, and again after Lost.
//
// Welcome and Receive must be called by one goroutine at a time. The other
// methods are safe for concurrent use. Callbacks run under none of its locks.
type Uplink struct {
	config UplinkConfig
	lease  atomic.Pointer[lease]

	// These belong to the goroutine that receives.
	decoder frame.Decoder
	client  *engine.Client

	mu       sync.Mutex
	box      *outbox.Outbox // nil if there is no link to resume
	name     string         // the upstream's for the link, even once it is abandoned
	received int64          // messages
	down     error          // why there is no socket, or nil
	downAt   time.Time
	tickedAt time.Time
	heardAt  time.Time
	leased   bool        // as of the last Tick, or the last lease since
	lapsed   bool        // reads fail: the lease is over and the upstream is silent
	expired  bool        // requests fail: the link has been down too long
	renewals []time.Time // when each unanswered one was sent
	renewAt  time.Time
	lastID   int64
	requests map[int64]*request
	fetches  map[Name]*fetch
	figures  UplinkFigures
}

// UplinkFigures describe an edge's link.
type UplinkFigures struct {
	Up                         bool
	Requests, Fills, Drops     int64
	Evictions, Resumes, Resets int64
	// RoundTrip is that of the latest renewal.
	RoundTrip time.Duration
}

// NewUplink returns a link that is down, and whose partial spaces are empty.
func NewUplink(config UplinkConfig, now time.Time) *Uplink {
	u := &Uplink{
		config: config, decoder: frame.Decoder{Format: frame.Exact}, client: config.Engine.NewClient(nil),
		down: errors.New("not connected yet"), downAt: now, heardAt: now, tickedAt: now,
		requests: map[int64]*request{}, fetches: map[Name]*fetch{},
	}
	u.lease.Store(&lease{asked: now, view: view{bound: config.MaxStaleness, age: config.MaxStaleness, time: now}})
	config.Downlinks.upstream = u
	for i := range config.Engine.Spaces() {
		config.Engine.Space(i).OnEvict(func(key []byte) { u.forget(Name{i, string(key)}) })
	}
	return u
}

// Figures returns the link's state and totals.
func (u *Uplink) Figures() UplinkFigures {
	u.mu.Lock()
	defer u.mu.Unlock()
	figures := u.figures
	figures.Up = u.down == nil
	return figures
}

// Lease reports whether the copies may answer a read that arrived before now,
// and returns the owner's time, or a little later. Call it before reading them.
func (u *Uplink) Lease(now time.Time) (ownerTime time.Time, valid bool) {
	v := u.lease.Load().at(now)
	return v.time, v.fresh() || u.config.ServeStale && u.Lapsed() != nil
}

// Bound returns the smallest max-staleness on the path to the owner.
func (u *Uplink) Bound() time.Duration { return u.lease.Load().bound }

// Lapsed returns the STALE error while the lease is over and the upstream is silent.
func (u *Uplink) Lapsed() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.lapsed {
		return u.refusal(Read)
	}
	return nil
}

// Hello returns what to tell the upstream on a new socket.
func (u *Uplink) Hello() frame.Hello {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.box == nil {
		return frame.Hello{Session: u.name, Received: -1}
	}
	return frame.Hello{Session: u.name, Received: u.received}
}

// Welcome takes the upstream's answer to Hello, and returns the outbox to send from.
func (u *Uplink) Welcome(answer frame.Hello, now time.Time) (*outbox.Outbox, error) {
	u.mu.Lock()
	resumes := answer.Session == u.name
	if resumes && u.box != nil && u.box.Rewind(answer.Received) {
		defer u.mu.Unlock()
		u.figures.Resumes++
		return u.comeUp(now), nil
	}
	first, failed := u.name == "", u.abandon()
	u.mu.Unlock()
	runAll(failed)
	if resumes {
		return nil, errors.New("the link cannot resume from where the upstream stopped")
	}

	u.dropCopies()
	if !first && u.config.OnReset != nil {
		u.config.OnReset()
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.figures.Resets += engine.OneIf(!first)
	u.box, u.name, u.received = outbox.New(frame.Exact, keepBytes), answer.Session, 0
	return u.comeUp(now), nil
}

func (u *Uplink) comeUp(now time.Time) *outbox.Outbox {
	u.down, u.heardAt, u.lapsed, u.expired = nil, now, false, false
	u.renew(now)
	u.sendWaiting()
	return u.box
}

// Lost says that the socket has broken, or that a new one could not be opened.
func (u *Uplink) Lost(cause error, now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.down == nil {
		u.downAt = now
	}
	u.down = cause
}

// Heard says that bytes have arrived, even if they are not yet a whole message.
func (u *Uplink) Heard(now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.heardAt, u.lapsed = now, false
}

// Tick renews the lease, and fails the requests that have waited long enough.
func (u *Uplink) Tick(now time.Time) {
	var actions []func()
	u.mu.Lock()
	// While the edge itself stood still it could not hear, so that is no silence of the upstream's.
	if stall := now.Sub(u.tickedAt) - TickInterval; stall > TickInterval {
		u.heardAt, u.downAt = earlier(u.heardAt.Add(stall), now), earlier(u.downAt.Add(stall), now)
	}
	if u.tickedAt = now; u.down == nil && !now.Before(u.renewAt) {
		u.renew(now)
	}
	fresh := u.lease.Load().at(now).fresh()
	lapses := !fresh && !u.lapsed && now.Sub(u.heardAt) > readPatience
	if lapses {
		u.lapsed = true
		actions = u.failReads()
	}
	if (lapses || u.leased && !fresh) && u.config.OnLapse != nil && !u.config.ServeStale {
		err := u.refusal(Read)
		actions = append(actions, func() { u.config.OnLapse(err) })
	}
	u.leased = fresh
	if !u.expired && u.down != nil && now.Sub(u.downAt) > resumePatience {
		actions = append(actions, u.expire()...)
	}
	u.mu.Unlock()
	runAll(actions)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// TickInterval returns how soon Tick should be called again.
func (u *Uplink) TickInterval(now time.Time) time.Duration {
	v := u.lease.Load().at(now)
	if v.fresh() {
		return min(TickInterval, v.bound/renewalsPerLease, v.bound-v.age)
	}
	return min(TickInterval, v.bound/renewalsPerLease)
}

func (u *Uplink) renew(now time.Time) {
	u.renewals = append(u.renewals, now)
	u.renewAt = now.Add(min(u.lease.Load().bound/renewalsPerLease, heartbeat/2))
	u.box.WriteAlone(func(out engine.Reply) { frame.Begin(out, "renew", u.received, 0) })
}

// Receive applies a message from the upstream. After an error the socket must
// be closed, and the link will not resume.
func (u *Uplink) Receive(message []byte, now time.Time) error {
	err := u.decoder.Each(message, func(f *frame.Frame) error { return errors.Join(u.apply(f, now), f.Err()) })
	u.client.PublishFigures()

	var failed []func()
	u.mu.Lock()
	if u.received++; err != nil {
		err = fmt.Errorf("bad frame from the upstream: %w", err)
		u.down, u.downAt = err, now
		failed = u.abandon()
	}
	u.mu.Unlock()
	runAll(failed)
	return err
}

func (u *Uplink) apply(f *frame.Frame, now time.Time) error {
	switch name := f.Text(); string(name) {
	case "ok", "err", "more":
		u.answer(string(name), f)
	case "fill", "withheld", "drop":
		return u.changeCopy(string(name), f, now)
	case "lease":
		return u.takeLease(f, now)
	case "sync":
		number, box := f.Int(), u.box
		u.config.Downlinks.Sync(now, func() {
			box.Write(0, func(out engine.Reply) { frame.Begin(out, "synced", number, 0) })
		})
	case "users":
		return u.takeUsers(f)
	case "alive":
	default:
		return fmt.Errorf("unknown frame %s", engine.Quote(name))
	}
	return nil
}

func (u *Uplink) takeLease(f *frame.Frame, now time.Time) error {
	received := f.Int()
	granted := view{bound: min(time.Duration(f.Int()), u.config.MaxStaleness), age: time.Duration(f.Int()), time: time.Unix(0, f.Int())}
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.renewals) == 0 || f.Err() != nil {
		return errors.New("a lease that was not asked for")
	}
	u.lease.Store(&lease{view: granted, asked: u.renewals[0]})
	u.figures.RoundTrip = now.Sub(u.renewals[0])
	u.renewals, u.leased = u.renewals[1:], u.leased || u.lease.Load().at(now).fresh()
	u.box.Acknowledge(received)
	return nil
}
