// Package replica copies a primary's data to its replicas, and says how far each has got.
//
// A replica dials its primary. Unless it can resume from its position, it is
// sent a copy, slot by slot, and from then on the primary's batches in order:
//
//	replica: ["follow", offset, term, group, id, boot, origin, address]
//	primary: ["resume", offset, term, gated, origin, boot, spaces]
//	                                                          or ["load", ...] with the same, or ["err", 0, reason]
//	replica: ["ready", 0]                                     it accepts the primary
//	primary: ["piece", 0, effects] ... ["loaded", offset]     after "load"
//	primary: ["log", released, prompt, batches]               with prompt, it waits for an "ack"
//	primary: ["part", 0, bytes] ...                           the start of the next "piece" or "log", if that is large
//	replica: ["ack", offset]                                  it has these batches, on its disk if it has one
//	primary: ["beat", number]
//	replica: ["grant", number, read]                          a lease, from when that beat was sent
//
// Who is in sync is not decided here: the caller tells a primary whom to Require.
package replica

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

const (
	service = "replicate"

	// Lease is how long a primary may serve after a beat that a replica has answered.
	Lease = time.Second
	// BeatInterval is the time between beats, and how often Tick wants to be called.
	BeatInterval = Lease / 10
	// silenceLimit without an answer, a replica is given up: soon enough to drop it before its lease ends.
	silenceLimit = Lease / 2
	// stallLimit is how long replies wait for a replica's disk, a lease or a primary.
	stallLimit = 2 * Lease
)

// Config says how to build a Node.
type Config struct {
	Engine *engine.Engine
	// Annex, unless nil, is copied with the keys.
	Annex engine.Annex
	// Self returns who the node is, and the address at which Redis clients reach it.
	Self   func() (self topology.Member, address string, err error)
	Server *mesh.Server
	// Synchronous makes a primary's replies wait for the replicas that it requires.
	Synchronous bool
	// Stores says that they wait for its disk.
	Stores bool
	// BacklogBytes returns how much to keep for replicas that resume.
	BacklogBytes func() int
	// Fault returns why the node's disk can no longer be trusted, if so.
	Fault func() error
	Log   *slog.Logger
	// OnChange is called when Replicas, Vouch or Link have changed in more than their figures. It must not wait.
	OnChange func()
	// OnClear is called once the node is no longer Whole, before it is emptied for a new copy. It must stop showing its slots.
	OnClear func()
}

// A Node is a primary after Lead, a replica after Follow, and neither at first
// and after Stop. One goroutine at a time may call those three, outside any
// transaction. The other methods are safe for concurrent use.
type Node struct {
	config  Config
	log     *engine.Log
	client  *engine.Client // for Lead, Follow and Stop, and then for the goroutine that applies
	history *history
	gate    gate

	primary atomic.Pointer[primary]
	link    atomic.Pointer[link]

	mu        sync.Mutex
	whole     bool      // it holds all that its group had at some position
	grantedAt time.Time // of its last lease
}

// New returns a node that serves the service of replication, and refuses it until Lead.
func New(config Config) *Node {
	log := config.Engine.Log()
	// An earlier run may have granted a lease just now.
	n := &Node{config: config, log: log, client: config.Engine.NewClient(nil), history: newHistory(log), gate: gate{log: log}, grantedAt: time.Now()}
	config.Server.Accept(service, n.serve)
	return n
}

// Private returns a client whose writes replicas do not get, because each makes the same itself. Close it when done.
func (n *Node) Private() *engine.Client { return n.config.Engine.NewClient(private{}) }

type private struct{}

// Stop ends the node's role. A primary must have stopped serving its slots.
// handed says that it has made way for a successor, so that no other has served meanwhile.
func (n *Node) Stop(handed bool) {
	if l := n.link.Swap(nil); l != nil {
		l.close()
	}
	if p := n.primary.Swap(nil); p != nil {
		p.close(handed)
		if n.gate.holdsAny() {
			n.forget()
		}
		n.gate.open()
	}
}

// forget gives up the node's data as a copy of anything. Replies that wait for its last writes fail.
func (n *Node) forget() {
	n.setWhole(false)
	n.config.OnClear() // First, or readers would see the writes that are abandoned.
	n.gate.abandon(n.client)
	n.history.restart("", 0)
}

func (n *Node) setWhole(whole bool) {
	n.mu.Lock()
	n.whole = whole
	n.mu.Unlock()
	n.config.OnChange()
}

// Close stops the node. Replies that still wait for replicas fail.
func (n *Node) Close() {
	n.Stop(false)
	n.gate.stall(true)
	n.history.unsubscribe()
	n.client.Close()
}

// Position returns the ID of the node's term, and how many batches its history has.
func (n *Node) Position() (term string, offset uint64) { return n.history.position() }

// Whole reports whether the node holds all that its group had at some position.
func (n *Node) Whole() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.whole
}

// Tick notices what has been silent for too long.
func (n *Node) Tick(now time.Time) {
	n.history.trim(n.config.BacklogBytes())
	if p := n.primary.Load(); p != nil {
		p.tick(now)
	} else if l := n.link.Load(); l != nil {
		n.gate.stall(now.Sub(l.state().HeardAt) > stallLimit)
	}
}
