package link

import (
	"errors"
	"fmt"
	"maps"
	"slices"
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
	// failoverPatience replaces both in a cluster, where a successor serves within 3 s.
	failoverPatience = 4 * time.Second
)

// An Uplink is a node's end of its link to one other. It is down until Welcome, and again after Lost.
//
// Welcome and Receive must be called by one goroutine at a time. The other methods are safe for concurrent use.
type Uplink struct {
	// Turn is for whoever connects the link to hold, so that a new one waits for the last to be done.
	Turn sync.Mutex

	up       *Upstream
	urls     []string
	lease    atomic.Pointer[lease]
	dropping sync.Mutex
	holds    atomic.Bool         // the edge may have copies from it
	users    map[string][]string // guarded by the upstream's userSource
	decoder  frame.Decoder       // this and client belong to the goroutine that receives
	client   *engine.Client

	// The upstream's lock guards the rest.
	primary           *Uplink // of its group
	open              bool    // it is of use, so it is kept connected
	stop              func()
	own               bool // it leads to this node itself
	usedAt, retriedAt time.Time
	hopeEnd           time.Time // until then, or until it fails, probes wait for a retry
	boot              string    // of the upstream, unless the link has been shut since
	afresh            bool      // the session is new, and has yet to bring a chart

	box      *outbox.Outbox // nil if there is no link to resume
	name     string         // the upstream's for the link, even once it is abandoned
	received int64          // messages
	down     error          // why there is no socket, or nil
	downAt   time.Time
	heardAt  time.Time
	ready    bool // a renewal has been answered, so the chart and a mark have come
	vouches  bool // the last answer gave a lease
	leased   view // covers all that was covered at the last tick, or has been since
	silent   bool // for readPatience
	lapsed   bool // reads fail: the lease is over and the upstream is silent
	expired  bool // requests fail: the link has been down too long

	renewals  []time.Time // when each unanswered one was sent
	renewAt   time.Time
	roundTrip time.Duration
	mark      engine.Mark

	lastID  int64
	voidID  int64 // commands up to this one must not run if they have yet to arrive
	sent    map[int64]*Asked
	fetches map[Name]*fetch
	book    *book
}

var errNotConnected = errors.New("not connected yet")

func (u *Upstream) newLink(urls []string) *Uplink {
	l := &Uplink{
		up: u, urls: urls, decoder: frame.Decoder{Format: frame.Exact}, down: errNotConnected,
		sent: map[int64]*Asked{}, fetches: map[Name]*fetch{}, book: newBook(),
	}
	bound := u.config.MaxStaleness
	l.lease.Store(&lease{asked: u.tickedAt, view: view{bound: bound, age: bound, time: u.tickedAt}})
	u.links = append(u.links, l)
	return l
}

// use opens the link, or keeps it open.
func (l *Uplink) use(now time.Time) {
	if l.usedAt = now; !l.open {
		l.open, l.downAt, l.heardAt = true, now, now
		l.connect()
	}
}

func (l *Uplink) connect() {
	if l.open && l.stop == nil && l.up.dial != nil && len(l.urls) > 0 {
		urls := l.urls
		if l.own {
			urls = []string{l.up.config.OwnURL, urls[0]}
		}
		l.stop = l.up.dial(l, urls)
	}
}

// retry has a link that has been down for a while try at once, and reports whether it does.
func (l *Uplink) retry(now time.Time) bool {
	if l.stop == nil || l.down == nil || !l.silent || now.Sub(l.retriedAt) < TickInterval {
		return false
	}
	l.stop()
	l.stop, l.retriedAt = nil, now
	l.connect()
	return true
}

// shut closes a link that has no requests.
func (l *Uplink) shut() {
	if l.stop != nil {
		l.stop()
	}
	l.abandon()
	l.open, l.stop, l.down, l.boot = false, nil, errNotConnected, ""
	l.leased, l.silent, l.lapsed, l.expired = view{}, false, false, false
}

func (l *Uplink) fresh(now time.Time) bool { return l.lease.Load().at(now).fresh() }

// Lease reports whether the copies of all the link's slots may answer a read that arrived
// before now, and returns the owner's time, or a little later. Call it before reading them.
func (l *Uplink) Lease(now time.Time) (ownerTime time.Time, valid bool) {
	v := l.lease.Load().at(now)
	return v.time, v.fresh() || l.up.config.ServeStale && l.Lapsed() != nil
}

// Covers is Lease for one slot. It can differ below another edge, whose lease may leave some slots out.
func (l *Uplink) Covers(slot engine.Slot, now time.Time) bool {
	return l.lease.Load().at(now).covers(slot)
}

// Leased reports whether it covers any.
func (l *Uplink) Leased(now time.Time) bool {
	_, valid := l.Lease(now)
	return valid || l.lease.Load().at(now).partlyFresh()
}

// Bound returns the smallest max-staleness on the path to the owner.
func (l *Uplink) Bound() time.Duration { return l.lease.Load().bound }

// Lapsed returns the STALE error while the lease is over and the upstream is silent.
func (l *Uplink) Lapsed() error {
	l.up.mu.Lock()
	defer l.up.mu.Unlock()
	if l.lapsed {
		return l.up.refusal(Read, l.trouble())
	}
	return nil
}

// Stale returns the STALE error if what an edge now hears of a slot may be older than max-staleness.
func (u *Upstream) Stale(slot engine.Slot) error {
	if l := u.Table().Owner(slot); l == nil || u.member() || u.config.ServeStale || l.Covers(slot, u.config.Clock()) {
		return nil
	}
	return u.refusal(Read, errors.New("its lease is not being renewed in time"))
}

// Hello returns what to tell the upstream on a new socket.
func (l *Uplink) Hello() frame.Hello {
	l.up.mu.Lock()
	defer l.up.mu.Unlock()
	if l.box == nil {
		return frame.Hello{Session: l.name, Received: -1}
	}
	return frame.Hello{Session: l.name, Received: l.received}
}

var errShut = errors.New("the link is no longer needed")

// Welcome takes the upstream's answer to Hello, and returns the outbox to send from.
func (l *Uplink) Welcome(answer frame.Hello, now time.Time) (*outbox.Outbox, error) {
	u := l.up
	u.mu.Lock()
	resumes, resets := answer.Session == l.name, l.name != "" && (l != u.seed || !u.Table().Cluster())
	if resumes && l.box != nil && l.box.Rewind(answer.Received) {
		defer u.unlock()
		if u.figures.Resumes++; l.voidID > 0 {
			l.box.Interject(func(out engine.Reply) { frame.Begin(out, "void", l.voidID, 0) })
		}
		return l.comeUp(now), nil
	}
	l.abandon()
	u.unlock()
	if resumes {
		return nil, errors.New("the link cannot resume from where the upstream stopped")
	}

	if l.dropCopies(); resets && l == u.seed {
		u.config.OnReset()
	}
	u.mu.Lock()
	defer u.unlock()
	if !l.open {
		return nil, errShut
	}
	u.figures.Resets += engine.OneIf(resets)
	l.box, l.name, l.received, l.afresh = outbox.New(frame.Exact, keepBytes), answer.Session, 0, true
	if u.member() {
		l.tell("member", 0)
	}
	return l.comeUp(now), nil
}

func (l *Uplink) comeUp(now time.Time) *outbox.Outbox {
	l.down, l.heardAt, l.silent, l.lapsed, l.expired = nil, now, false, false, false
	l.renew(now)
	l.sendFetches()
	l.up.dispatch(now, false)
	return l.box
}

// abandon makes sure that the link will not resume, and takes back what was sent on it.
func (l *Uplink) abandon() {
	if l.box == nil {
		return
	}
	l.box.Close()
	l.box, l.renewals, l.ready, l.voidID = nil, nil, false, 0
	for _, id := range slices.Sorted(maps.Keys(l.sent)) {
		l.up.recall(l.sent[id], true, l.trouble())
	}
	for _, f := range l.fetches {
		f.sent = false
	}
}

// Lost says that the socket has broken, or that a new one could not be opened.
func (l *Uplink) Lost(cause error, now time.Time) {
	l.up.mu.Lock()
	defer l.up.mu.Unlock()
	if l.down == nil {
		l.downAt = now
	}
	l.down, l.hopeEnd = cause, time.Time{}
}

// Heard says that bytes have arrived, even if they are not yet a whole message.
func (l *Uplink) Heard(now time.Time) {
	l.up.mu.Lock()
	defer l.up.mu.Unlock()
	l.heardAt, l.silent, l.lapsed = now, false, false
}

// trouble says why the link gives no answers.
func (l *Uplink) trouble() error {
	whom, cause := "its upstream", l.down
	if l != l.up.seed {
		whom = "the slot's owner, " + l.urls[0]
	}
	if cause == nil {
		cause = errors.New("it has stopped answering")
	}
	return fmt.Errorf("it has lost touch with %s: %w", whom, cause)
}

// tick returns how soon it should be called again.
func (l *Uplink) tick(now time.Time) time.Duration {
	u, v := l.up, l.lease.Load().at(now)
	if l.down == nil && !now.Before(l.renewAt) {
		l.renew(now)
	}
	silence, wasLapsed := now.Sub(l.heardAt), l.lapsed
	l.silent = silence > readPatience
	if l == u.seed {
		l.lapsed = l.lapsed || !v.partlyFresh() && l.silent
		l.expired = l.down != nil && now.Sub(l.downAt) > resumePatience
	} else {
		l.lapsed = l.lapsed || !v.fresh() && silence > failoverPatience
		l.expired = l.down != nil && silence > failoverPatience
	}
	if l.expired {
		l.voidID = l.lastID
	}
	if l.lapsed || l.expired {
		l.endFetches(func(Name) bool { return true })
	}
	if t := u.Table(); (l.lapsed && !wasLapsed || v.loses(l.leased)) && !u.config.ServeStale && slices.Contains(t.owners, l) {
		err := u.refusal(Read, l.trouble())
		lost := func(slot engine.Slot) bool { return t.Owner(slot) == l && !v.covers(slot) }
		u.due = append(u.due, func() { u.config.OnLapse(lost, err) })
	}
	switch l.leased = v; {
	case v.fresh():
		return min(v.bound/renewalsPerLease, v.bound-v.age)
	case v.partlyFresh():
		return min(v.bound/renewalsPerLease, v.bound-v.age+v.lead)
	}
	return v.bound / renewalsPerLease
}

func (l *Uplink) renew(now time.Time) {
	l.renewals = append(l.renewals, now)
	l.renewAt = now.Add(min(l.Bound()/renewalsPerLease, heartbeat/2))
	l.box.WriteAlone(func(out engine.Reply) { frame.Begin(out, "renew", l.received, 0) })
}

// tell sends a frame that has no answer, and that means nothing to a new link.
func (l *Uplink) tell(name string, id int64) {
	if l.box != nil {
		l.box.Write(0, func(out engine.Reply) { frame.Begin(out, name, id, 0) })
	}
}
