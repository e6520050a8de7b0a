// Package router decides where an edge runs each of a client's commands: on its
// copies, or at the owner of their slot. A cluster's own nodes route by it too, with no copies. Like package link, it has no socket or goroutine,
// and the clock is passed in.
//
// A client's commands are answered in order, and at each owner take effect in order. Those
// that await an answer are some that were forwarded, then some reads that are
// deferred until the forwarded ones are answered and their keys have arrived.
// A command that must be forwarded takes the deferred reads with it, so a
// pipeline never waits for one command's round trip before it sends the next.
package router

import (
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/claim"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/quota"
	"github.com/brinkcache/brink/engine"
)

const (
	// maxArgBytes of a client's commands may be unanswered before the next must wait.
	maxArgBytes = 8 << 20
	// MaxReplyBytes of forwarded replies may wait for a client that does not read.
	// The link cannot hold them back, because other clients share it.
	MaxReplyBytes = 128 << 20
)

// A Router routes one client's commands in the shared spaces. Its methods, and
// those of its Pendings, belong to one goroutine. They keep no arguments.
type Router struct {
	// OnForwarded, if set, is shown each command whose reply has come from the upstream.
	OnForwarded func(*engine.Call)
	// OnOverflow is called, on any goroutine, when the client has let too many replies pile up. It must end the client.
	OnOverflow func(error)

	shared *Shared
	client *engine.Client
	wake   func()

	version     int // of RESP, as of the last command that had nothing before it
	deferred    []*Pending
	hits        int // since the last that was sampled
	inFlight    int
	argBytes    int          // of the unanswered commands
	replyBytes  atomic.Int64 // that have arrived and wait for Answer
	lane        *link.Lane
	barred      bool // nothing may follow the last command, which may have to start over
	spoiled     bool // the lane may have a command left in it
	pastMirrors bool // a reply may have shown more of a stream than its mirror has

	// now, unless zero, is a moment after the batch's commands had arrived. The rest is a link's lease as of then.
	now, ownerTime time.Time
	lessor         *link.Uplink
	leaseValid     bool

	watching  bool
	watchSlot engine.Slot
	watchLost bool // a WATCH has failed

	one       [1]engine.Call
	positions []int
	missed    []link.Name
	onMiss    func(*engine.Key)
	learned   atomic.Pointer[learnedScript]
}

// New returns the router of a client. wake, which any goroutine may call, says
// that a Pending may have its answer.
func New(shared *Shared, client *engine.Client, wake func()) *Router {
	r := &Router{shared: shared, client: client, wake: wake}
	r.onMiss = func(k *engine.Key) {
		if k.Holding() == engine.NotHeld {
			r.missed = append(r.missed, link.Name{Space: client.Space().Index(), Key: string(k.Name())})
		}
	}
	return r
}

// Run starts a command when all before it have been answered. It either writes
// the reply to out and returns nil, or writes nothing.
func (r *Router) Run(call *engine.Call, out engine.Reply) *Pending {
	r.one[0] = *call
	if !r.mayStay(call) {
		return r.runUpstream(r.one[:], false, out)
	}
	if call.Spec.Flags&engine.ReadOnly == 0 && call.Spec.Name == quota.Name {
		r.expectQuota(call)
	}
	return r.runOrDefer(r.one[:], false, out)
}

// RunAll is Run for the commands of a MULTI. It ends the watches.
func (r *Router) RunAll(calls []engine.Call, out engine.Reply) (p *Pending) {
	if r.watchLost {
		r.Unwatch()
		out.NullArray()
		return nil
	}
	if err := r.checkMulti(calls); err != nil {
		r.Unwatch()
		out.Error(engine.Message(err))
		return nil
	}
	if r.client.WatchBroken() { // An edge below has lost its watch. Only the owner knows whether this EXEC has already run.
		r.client.Unwatch()
		r.Unwatch()
		r.watching, r.watchSlot = true, link.Anywhere
	}
	if r.watching || !r.readCopies(calls) {
		p = r.runUpstream(calls, true, out)
	} else {
		p = r.runOrDefer(calls, true, out)
	}
	r.watching = false
	return p
}

func (r *Router) runOrDefer(calls []engine.Call, multi bool, out engine.Reply) *Pending {
	holding := r.tryCopies(calls, multi, out)
	if holding == engine.Held {
		r.countHit(&calls[0])
		return nil
	}
	r.version = out.Protocol()
	p := r.newPending(calls, multi)
	if r.deferRead(p); holding == engine.Withheld {
		r.forwardDeferred()
	}
	return p
}

func (r *Router) runUpstream(calls []engine.Call, multi bool, out engine.Reply) *Pending {
	if r.reachesLocal(calls) {
		if multi {
			r.Unwatch()
		}
		out.Error(string(ErrMixedSpaces))
		return nil
	}
	if slot, _ := r.slotOf(calls); !multi && r.watching && calls[0].Spec.Name == "watch" && slot != r.watchSlot && r.shared.upstream.Table().Cluster() {
		out.Error(string(engine.ErrCrossSlot))
		return nil
	}
	r.version = out.Protocol()
	p := r.newPending(calls, multi)
	r.forward(p)
	return p
}

// Follow starts a command behind unanswered ones, or returns nil if it must wait for them.
func (r *Router) Follow(call *engine.Call) *Pending {
	if r.one[0] = *call; waits(call) || r.watching && call.Spec.Name == "watch" {
		return nil
	}
	return r.follow(r.one[:], false, r.mayStay(call))
}

// FollowAll is Follow for the commands of a MULTI.
func (r *Router) FollowAll(calls []engine.Call) *Pending {
	if r.watching || r.watchLost || r.client.WatchBroken() || r.checkMulti(calls) != nil {
		return nil
	}
	return r.follow(calls, true, r.readCopies(calls))
}

func (r *Router) follow(calls []engine.Call, multi, stays bool) *Pending {
	if r.argBytes > maxArgBytes || r.barred || r.shared.upstream.Table().Chart == nil || !stays && r.reachesLocal(calls) {
		return nil
	}
	p := r.newPending(calls, multi)
	switch {
	case !stays:
		r.forwardDeferred()
		r.forward(p)
		return p
	case p.Calls[0].Spec.Name == quota.Name:
		r.expectQuota(&p.Calls[0])
	default:
		if _, ownerTime, valid := r.lease(p.Calls, multi); valid {
			r.client.RunHeld(p.Calls, multi, ownerTime, nil, r.onMiss)
		}
	}
	r.deferRead(p)
	return p
}

// lease reports whether copies may answer commands, and the slot whose lease says so, or Anywhere if that covers
// all. It reads the clock once for a batch. The bound runs from when a read was sent, which is earlier still.
func (r *Router) lease(calls []engine.Call, multi bool) (slot engine.Slot, ownerTime time.Time, valid bool) {
	t := r.shared.upstream.Table()
	if !t.Cluster() {
		owner := t.Owner(0)
		if ownerTime, valid = r.leaseFrom(owner); valid || owner == nil {
			return link.Anywhere, ownerTime, valid
		}
		slot, crossed := r.slotOf(calls)
		return slot, ownerTime, !crossed && owner.Covers(slot, r.now)
	}
	switch slot, crossed := r.slotOf(calls); {
	case crossed && (multi || spanOf(calls[0].Spec) != eachKey): // The owner says what becomes of it.
		return slot, ownerTime, false
	case crossed || slot == link.Anywhere:
		ownerTime, valid = t.Lease(r.shared.clock())
		return link.Anywhere, ownerTime, valid
	default:
		ownerTime, valid = r.leaseFrom(t.Owner(slot))
		return slot, ownerTime, valid
	}
}

func (r *Router) leaseFrom(owner *link.Uplink) (ownerTime time.Time, valid bool) {
	if owner != nil && owner != r.lessor {
		if r.now.IsZero() {
			r.now = r.shared.clock()
		}
		r.lessor = owner
		r.ownerTime, r.leaseValid = owner.Lease(r.now)
	}
	return r.ownerTime, r.leaseValid && owner != nil
}

// EndBatch says that later commands may have arrived later than those so far.
func (r *Router) EndBatch() { r.now, r.lessor = time.Time{}, nil }

// tryCopies answers from what the edge holds, if that is Held. Without a lease, nothing is.
func (r *Router) tryCopies(calls []engine.Call, multi bool, out engine.Reply) engine.Holding {
	slot, ownerTime, valid := r.lease(calls, multi)
	switch call := &calls[0]; {
	case !valid:
	case call.Spec.Flags&(engine.ReadOnly|engine.OwnLocks) == engine.ReadOnly:
		return r.client.RunHeld(calls, multi, ownerTime, out, r.onMiss)
	case call.Spec.Flags&engine.ReadOnly != 0:
		r.loadLearned()
		return r.tryScript(call, slot, ownerTime, out)
	case call.Spec.Name == quota.Name && r.tryQuota(call, ownerTime, out), call.Spec.Name == claim.Name && r.tryClaim(call, ownerTime, out):
		return engine.Held
	}
	return engine.Withheld
}

// deferRead queues a read, and asks for the keys that were just missed.
func (r *Router) deferRead(p *Pending) {
	r.deferred = append(r.deferred, p)
	p.fetches = len(r.missed) > 0
	p.fetching.Store(int32(len(r.missed)))
	for _, name := range r.missed {
		r.shared.upstream.Fetch(name, p.fetched)
	}
	r.missed = nil
}

func (r *Router) forwardDeferred() {
	for _, p := range r.deferred {
		r.forward(p)
	}
	r.deferred = nil
}

func (r *Router) forward(p *Pending) {
	if r.lane == nil {
		r.lane = r.shared.takeLane()
	}
	r.inFlight++
	p.forwarded, p.Watching = true, r.watching
	slot, crossed := r.slotOf(p.Calls)
	if p.Crossed = crossed; p.Watches && !r.watching {
		r.watching, r.watchSlot = true, slot
	}
	if !r.shared.upstream.Table().Standalone() && !p.Multi {
		if span := spanOf(p.Calls[0].Spec); span > eachKey || span == eachKey && crossed {
			p.gather = &gather{pending: p, span: span}
			p.gather.start()
			return
		}
	}
	if p.Multi && p.Watching && slot == link.Anywhere {
		slot = r.watchSlot
	}
	p.send(slot)
}

// landed notes that a forwarded command is over, and gives up the lane if that was its last use.
func (r *Router) landed(p *Pending, failed bool) {
	r.inFlight--
	r.pastMirrors = true
	r.argBytes -= p.argBytes
	r.barred = r.barred && r.inFlight > 0
	r.EndBatch() // A deadline may have passed at the owner, as its reply can show.
	r.spoiled = r.spoiled || failed
	r.watchLost = r.watchLost || failed && p.Watches
	r.releaseLane()
}

func (r *Router) releaseLane() {
	switch {
	case r.lane == nil || r.inFlight > 0 || r.watching && !r.spoiled:
		return
	case r.spoiled:
		r.shared.upstream.CloseLane(r.lane)
	default:
		r.shared.returnLane(r.lane)
	}
	r.lane, r.spoiled = nil, false
}

// Watching reports whether the client watches keys at the upstream.
func (r *Router) Watching() bool { return r.watching }

// Unwatch ends those watches. Call it also when the client has gone, after Cancel on all that is pending.
func (r *Router) Unwatch() {
	r.spoiled = r.spoiled || r.watching && r.lane != nil
	r.watching, r.watchLost = false, false
	r.releaseLane()
}
