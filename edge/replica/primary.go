package replica

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/wake"
)

const (
	// readyBytes behind, a replica is close enough to be waited for.
	readyBytes = 1 << 20
	// maxBehindBytes bounds what a primary keeps for a replica that is slower than its writes.
	maxBehindBytes = 256 << 20
	// idleLimit after its last replica has gone, a primary stops recording, which then costs nothing.
	idleLimit = 10 * time.Minute
)

// A primary is one term of a node as one.
type primary struct {
	*Node
	group   string
	fence   fence
	ctx     context.Context
	stop    context.CancelFunc
	serving sync.WaitGroup

	starting sync.Mutex // taken before mu, to start or stop recording

	mu          sync.Mutex
	recording   bool
	base, shift uint64 // as history.record has returned them
	usedAt      time.Time
	tickedAt    time.Time
	required    []topology.Member
	replicas    map[string]*replica // the latest run of each node that has linked or is required
	progress    wake.Signal         // of an acknowledgement, or a change of required
}

// A replica is what a primary knows of one. It outlives sockets.
type replica struct {
	State
	feed         *feed     // nil without a socket
	acknowledged bool      // its Offset
	diverged     bool      // it cannot resume
	lease        time.Time // when the last beat that it answered was sent
	awaySince    time.Time // what owesSince was when it lost its socket; zero once it has answered on another
	stuckAt      time.Time // since when it has acknowledged none of the batches that it lacks; zero if there are none
	// silence is how much of the time since owesSince the primary was running, and so could have heard it.
	silence time.Duration
}

// owesSince returns since when it has left a beat unanswered or had no socket, or the zero time.
func (r *replica) owesSince() time.Time {
	if r.awaySince.IsZero() && r.feed != nil {
		return r.feed.oldestBeat()
	}
	return r.awaySince
}

func (r *replica) unlink() {
	if r.awaySince = r.owesSince(); r.awaySince.IsZero() {
		r.awaySince = time.Now()
	}
	r.feed = nil
}

// A State describes a replica.
type State struct {
	topology.Member
	Address string
	// Linked says that it has a socket, and Loading that it is being sent a copy.
	Linked, Loading bool
	// Offset is that of the last batch that it has acknowledged.
	Offset  uint64
	HeardAt time.Time
	// Ready says that it can be required without a delay, and Failed that it should no longer be.
	Required, Ready, Failed bool
}

// Lead makes a node that is stopped the primary of a group, in a new term, and
// returns the fence of its replies. Its slots must not be served yet. Writes that
// it still holds back as a replica are released once those that it requires have them.
func (n *Node) Lead(group string, required []topology.Member) engine.Fence {
	p := &primary{Node: n, group: group, fence: fence{began: time.Now()}, usedAt: time.Now(), replicas: map[string]*replica{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	if term, _ := n.history.position(); term != "" || len(required) > 0 {
		p.record()
	}
	p.require(required)
	n.setWhole(true)
	n.primary.Store(p)
	return &p.fence
}

// record makes sure that the history gets the primary's batches.
func (p *primary) record() {
	p.starting.Lock()
	defer p.starting.Unlock()
	p.mu.Lock()
	recording := p.recording
	p.usedAt = time.Now()
	p.mu.Unlock()
	if recording {
		return
	}
	base, shift := p.history.record()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.recording, p.base, p.shift = true, base, shift
}

func (p *primary) close(handed bool) {
	p.mu.Lock()
	p.stop()
	p.fence.set(lease{needless: handed || len(p.required) == 0, void: true})
	p.mu.Unlock()
	p.serving.Wait()
	p.history.stopRecording()
}

// Require says which replicas a primary needs a lease from and, if it is synchronous, waits for.
// The replicas that it adds have all earlier writes once their Offset is the one that it returns.
func (n *Node) Require(members []topology.Member) (offset uint64) {
	if p := n.primary.Load(); p != nil {
		p.require(members)
	}
	_, offset = n.history.position()
	return offset
}

func (p *primary) require(members []topology.Member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.Equal(members, p.required) && p.fence.lease.Load() != nil {
		return
	}
	p.required = slices.Clone(members)
	for _, m := range members {
		if p.replicas[m.ID] == nil {
			p.replicas[m.ID] = &replica{State: State{Member: m}, awaySince: time.Now()}
		}
	}
	if len(members) > 0 && p.config.Synchronous {
		p.gate.close()
	} else {
		p.gate.open()
	}
	p.renewFence()
	p.advance()
}

func (p *primary) requires(id string) bool {
	return slices.ContainsFunc(p.required, func(m topology.Member) bool { return m.ID == id })
}

// run returns what the primary knows of a member, which is nothing if the node has started again since.
func (p *primary) run(m topology.Member) replica {
	if r := p.replicas[m.ID]; r != nil && r.Boot == m.Boot {
		return *r
	}
	return replica{}
}

func (p *primary) renewFence() {
	if p.ctx.Err() != nil {
		return
	}
	next := lease{needless: len(p.required) == 0}
	for i, m := range p.required {
		if asked := p.run(m).lease; i == 0 || asked.Before(next.asked) {
			next.asked = asked
		}
	}
	old, now := p.fence.lease.Load(), time.Now()
	if p.fence.set(next); next.valid(now) && (old == nil || !old.valid(now)) {
		p.gate.stall(false)
		p.config.OnChange()
	}
}

// advance releases what all required replicas have.
func (p *primary) advance() {
	safe, heard := uint64(math.MaxUint64), len(p.required) > 0
	for _, m := range p.required {
		r := p.run(m)
		safe, heard = min(safe, r.Offset), heard && r.acknowledged
	}
	if heard && safe >= p.base {
		p.gate.release(engine.Position(safe - p.shift))
	}
	p.progress.Fire()
}

// released returns an offset up to which replicas may show what they have.
func (p *primary) released() uint64 {
	p.mu.Lock()
	base, shift := p.base, p.shift
	p.mu.Unlock()
	point := uint64(min(p.log.ReleasePoint(), p.log.Last()))
	if point < base-shift {
		return 0
	}
	return point + shift
}

// Vouch reports whether the node is a primary that no other can have replaced by now.
func (n *Node) Vouch() bool {
	p := n.primary.Load()
	return p != nil && p.fence.lease.Load().valid(time.Now())
}

// Replicas describes a primary's replicas that are linked or required, in the order of their IDs.
func (n *Node) Replicas() (states []State) {
	p := n.primary.Load()
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	since := func(t time.Time, limit time.Duration) bool { return !t.IsZero() && now.Sub(t) > limit }
	for id, r := range p.replicas {
		state := r.State
		state.Linked, state.Required = r.feed != nil, p.requires(id)
		state.Failed = r.diverged || r.silence > silenceLimit && since(r.owesSince(), silenceLimit) || since(r.stuckAt, stallLimit)
		state.Ready = state.Linked && !state.Loading && !state.Failed && !since(r.stuckAt, silenceLimit) &&
			(&lease{asked: r.lease}).valid(now.Add(silenceLimit)) && p.history.behind(&r.feed.place) < readyBytes
		if state.Linked || state.Required {
			states = append(states, state)
		}
	}
	slices.SortFunc(states, func(a, b State) int { return cmp.Compare(a.ID, b.ID) })
	return states
}

func (p *primary) tick(now time.Time) {
	p.starting.Lock()
	defer p.starting.Unlock()
	p.mu.Lock()
	l := p.fence.lease.Load()
	p.gate.stall(!l.valid(now) && now.After(p.fence.hopelessAt(l)))
	_, end := p.history.position()
	alert := min(now.Sub(p.tickedAt), 2*BeatInterval)
	p.tickedAt = now
	for id, r := range p.replicas {
		if owes := r.owesSince(); owes.IsZero() {
			r.silence = 0
		} else {
			r.silence = min(r.silence+alert, now.Sub(owes))
		}
		switch {
		case r.feed == nil && !p.requires(id):
			delete(p.replicas, id)
		case r.feed != nil && (p.config.Fault() != nil || p.history.behind(&r.feed.place) > maxBehindBytes+int64(p.config.BacklogBytes())):
			r.feed.line.Abort()
		case r.stuckAt.IsZero() && r.Offset < end && !r.Loading && p.config.Synchronous:
			r.stuckAt = now
		}
		p.usedAt = now
	}
	idle := p.recording && now.Sub(p.usedAt) > idleLimit
	p.recording = p.recording && !idle
	p.mu.Unlock()
	if idle {
		p.history.restart("", end)
		p.history.unsubscribe()
	}
}

// Have returns the linked replicas that are known to have the batches up to an offset.
func (n *Node) Have(offset uint64) (have []topology.Member) {
	if p := n.primary.Load(); p != nil {
		have, _ = p.have(offset, false)
	}
	return have
}

// have also returns a channel that is closed at the next news. With prompt, it asks the other replicas for theirs.
func (p *primary) have(offset uint64, prompt bool) (have []topology.Member, news <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.replicas {
		if r.feed != nil && !r.Loading && r.Offset >= offset {
			have = append(have, r.Member)
		} else if r.feed != nil && prompt {
			r.feed.prompt()
		}
	}
	return have, p.progress.Next()
}

// Await returns nil once enough is true of what Have returns, or an error if ctx or the node's term as a primary ends first.
func (n *Node) Await(ctx context.Context, offset uint64, enough func(have []topology.Member) bool) error {
	p := n.primary.Load()
	if p == nil {
		return errNotPrimary
	}
	for prompt := !n.config.Synchronous; ; prompt = false {
		have, news := p.have(offset, prompt)
		if enough(have) {
			return nil
		}
		select {
		case <-news:
		case <-p.ctx.Done():
			return errNotPrimary
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Secure returns once all that a primary has written so far is on its disk and, even if it is not synchronous, on the replicas that it requires.
func (n *Node) Secure(ctx context.Context) error {
	p := n.primary.Load()
	if p == nil {
		return errNotPrimary
	}
	_, offset := n.history.position()
	err := n.Await(ctx, offset, func(have []topology.Member) bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return !slices.ContainsFunc(p.required, func(m topology.Member) bool { return !slices.Contains(have, m) })
	})
	if err == nil {
		err = n.gate.awaitDisk(ctx)
	}
	return cmp.Or(err, n.config.Fault())
}
