package router

import (
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/quota"
	"github.com/brinkcache/brink/engine"
)

// Shared is what the routers of one node have in common. It is safe for concurrent use.
type Shared struct {
	engine    *engine.Engine
	upstream  *link.Upstream
	feeds     *feed.Hub
	clock     func() time.Time
	wallet    *quota.Wallet
	uses      uses
	libraries []libraries // by space
	ownLane   *link.Lane  // carries the commands that an edge runs on its own behalf

	spare sync.Pool // of Pendings

	mu        sync.Mutex
	idleLanes []*link.Lane
}

// NewShared returns the common part of a node's routers.
func NewShared(e *engine.Engine, upstream *link.Upstream, feeds *feed.Hub, clock func() time.Time) *Shared {
	s := &Shared{engine: e, upstream: upstream, feeds: feeds, clock: clock, ownLane: upstream.NewLane(false), libraries: make([]libraries, e.Spaces())}
	s.wallet = quota.NewWallet(func(space int, args [][]byte, done func([]int64)) {
		s.ask(link.Write, engine.SlotOf(args[1]), space, args, func(reply collected) { done(reply.ints) })
	}, s.watch)
	return s
}

// watch is a quota.Watch.
func (s *Shared) watch(space int, args [][]byte, hear func([]byte)) (cancel func()) {
	call := engine.Call{Spec: s.engine.Commands().Lookup(args[0]), Args: args}
	return feed.Remote{Upstream: s.upstream}.Watch(space, call, func(result *feed.Result) {
		if reply := collect(&result.Reply); len(reply.texts) == 1 {
			hear(reply.texts[0])
		} else {
			hear(nil)
		}
	})
}

// Tick should be called as often as the link's.
func (s *Shared) Tick() {
	now := s.clock()
	s.wallet.Tick(now)
	s.touchUsedKeys(now)
}

// A client has a lane only while it has commands in flight or watches keys, so the upstream needs few.
func (s *Shared) takeLane() *link.Lane {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idleLanes) - 1; last >= 0 {
		lane := s.idleLanes[last]
		s.idleLanes = s.idleLanes[:last]
		return lane
	}
	return s.upstream.NewLane(true)
}

func (s *Shared) returnLane(lane *link.Lane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idleLanes = append(s.idleLanes, lane)
}

// An errand takes the reply of a command of the edge's own.
type errand func(collected)

// ask runs a command at the upstream. If it fails, done gets nothing.
func (s *Shared) ask(kind link.Kind, slot engine.Slot, space int, args [][]byte, done errand) {
	s.upstream.Run(kind, slot, s.ownLane, &link.Command{Calls: []engine.Call{{Args: args}}, Space: space, Version: 3}, done)
}

func (done errand) Answer(f *frame.Frame) { done(collect(f)) }
func (done errand) Refuse(error)          { done(collected{}) }
func (done errand) Fail(error)            { done(collected{}) }

// collected is the integers of a reply, and its strings, with nil for a null.
type collected struct {
	engine.Reply
	ints   []int64
	texts  [][]byte
	failed bool
}

func collect(reply interface{ Play(engine.Reply) }) collected {
	c := collected{Reply: engine.Discard}
	reply.Play(&c)
	return c
}

func (c *collected) Int(value int64)   { c.ints = append(c.ints, value) }
func (c *collected) Bulk(value []byte) { c.texts = append(c.texts, append([]byte{}, value...)) }
func (c *collected) Error(string)      { c.failed = true }
func (c *collected) Null()             { c.texts = append(c.texts, nil) }
