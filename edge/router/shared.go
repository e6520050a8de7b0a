package router

import (
	"bytes"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/quota"
	"github.com/brinkcache/brink/engine"
)

// ownLane carries the commands that the edge runs on its own behalf.
const ownLane = 1

// Shared is what the routers of one edge have in common. It is safe for concurrent use.
type Shared struct {
	engine *engine.Engine
	uplink *link.Uplink
	clock  func() time.Time
	wallet *quota.Wallet
	uses   uses

	mu        sync.Mutex
	idleLanes []int64
	lastLane  int64
}

// NewShared returns the common part of an edge's routers.
func NewShared(e *engine.Engine, uplink *link.Uplink, clock func() time.Time) *Shared {
	s := &Shared{engine: e, uplink: uplink, clock: clock, lastLane: ownLane}
	s.wallet = quota.NewWallet(func(space int, args [][]byte, done func([]int64)) {
		s.ask(link.Write, space, args, func(reply collected) { done(reply.ints) })
	})
	return s
}

// Tick should be called as often as the link's.
func (s *Shared) Tick() {
	now := s.clock()
	s.wallet.Tick(now)
	s.touchUsedKeys(now)
}

// A lane is a session at the upstream. A client has one only while it has
// commands in flight or watches keys, so the upstream needs few.
func (s *Shared) takeLane() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idleLanes) - 1; last >= 0 {
		lane := s.idleLanes[last]
		s.idleLanes = s.idleLanes[:last]
		return lane
	}
	s.lastLane++
	return s.lastLane
}

func (s *Shared) returnLane(lane int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idleLanes = append(s.idleLanes, lane)
}

// A placement says in which session, and in what state, the upstream runs a command.
type placement struct {
	lane           int64
	space, version int
	watching       bool
	identity       engine.Identity
}

func (p placement) write(out engine.Reply, id int64, args [][]byte) {
	limited := p.identity != engine.Identity{}
	frame.Begin(out, "run", id, 5+3*int(engine.OneIf(limited)))
	out.Int(p.lane)
	out.Int(int64(p.space))
	out.Int(int64(p.version))
	out.Bool(p.watching)
	if frame.Texts(out, args); limited {
		link.WriteIdentity(out, p.identity)
	}
}

// An errand is a command of the edge's own.
type errand struct {
	space int
	args  [][]byte
	done  func(collected)
}

// ask runs a command at the upstream. If it fails, done gets nothing.
func (s *Shared) ask(kind link.Kind, space int, args [][]byte, done func(collected)) {
	s.uplink.Ask(kind, &errand{space, args, done})
}

func (e *errand) Ask(out engine.Reply, id int64) {
	placement{lane: ownLane, space: e.space, version: 3}.write(out, id, e.args)
}

func (e *errand) Answer(f *frame.Frame) { e.done(collect(f)) }
func (e *errand) Refuse(error)          { e.done(collected{}) }
func (e *errand) Fail(error)            { e.done(collected{}) }

// collected is the integers of a reply, and its last string.
type collected struct {
	engine.Reply
	ints []int64
	text []byte
}

func collect(reply interface{ Play(engine.Reply) }) collected {
	c := collected{Reply: engine.Discard}
	reply.Play(&c)
	return c
}

func (c *collected) Int(value int64)   { c.ints = append(c.ints, value) }
func (c *collected) Bulk(value []byte) { c.text = bytes.Clone(value) }
