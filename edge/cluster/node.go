// Package cluster makes a node play the part that its cluster's map gives it.
// docs/cluster.md has the promises.
//
// Raft (package consensus) orders the changes of the map (package topology), and
// nothing else: no command waits for it. Each node then follows the map by itself.
//
//   - A primary serves its slots while it holds a lease from every in-sync replica.
//     It proposes who joins and leaves that set, and moves slots when the map says so.
//   - A replica proposes itself once its last lease to the primary is over.
//   - Raft's leader revives a group whose members have all restarted, or have failed disks.
//
// Every proposal about a group names the epoch that it was made for, so of two that conflict, one is refused.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/cluster/consensus"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/replica"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/wake"
)

// stepInterval is how often a node looks at what time alone changes.
const stepInterval = replica.BeatInterval / 2

// Config says how to build a Node.
type Config struct {
	Engine   *engine.Engine
	Replicas *replica.Node
	Client   *mesh.Client
	Server   *mesh.Server
	Log      *slog.Logger

	// Self has the node's Member, Cluster, addresses and Store.
	Self topology.Status
	// Dir keeps Raft's state.
	Dir string
	// OnEnlist must make the cluster's ID durable, for Self at the next start.
	OnEnlist func(cluster string) error
	// Synchronous says that a primary's replies wait for its in-sync replicas.
	Synchronous bool
	// Refusal returns why a primary with so many in-sync replicas refuses writes, if it does.
	Refusal func(inSync int) engine.Error
	// Fault returns why the node's disk cannot be trusted now, if so.
	Fault func() error
	// OnTakeOver is called before a new primary serves, while its slots are Paused.
	// With lossy, clients may have seen writes to any space that it lacks.
	OnTakeOver func(slots []topology.Slots, lossy bool)
	// Reroute is called when commands that wait for a slot should ask Direct again.
	Reroute func()
}

// A Listener hears what a node's links to edges must know. Its methods are called one at a time, and may call Map and Vouch.
type Listener interface {
	// Mapped follows each new map, once the node acts on it.
	Mapped(*topology.Map)
	// Leaving says that the node has stopped serving some slots, and that no command is running on them.
	// For a move or a handover, it comes before the change is proposed.
	Leaving(topology.Slots)
	// Arriving says that the node is about to serve some slots.
	Arriving(topology.Slots)
}

// A Node is one owner of a cluster. Its methods are safe for concurrent use.
type Node struct {
	config    Config
	listeners []Listener
	raft      atomic.Pointer[consensus.Node] // nil until it is enlisted
	cluster   atomic.Pointer[string]
	view      atomic.Pointer[view]
	failure   atomic.Pointer[string] // of the latest move

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	bell    wake.Bell
	changed wake.Signal // of Raft's state

	enlisting sync.Mutex
	handing   sync.Mutex // held for each handover; taken before mu
	writing   sync.Mutex // see write; taken after mu

	placing  sync.Mutex // taken after mu
	unplaced bool       // Unmirror has gone past placed

	mu sync.Mutex // held for each step
	// current says that the node has seen the map as of some moment since it started. An older one could have it give up its data.
	current bool
	term    *term    // while it is a primary
	standby *standby // while it is a replica
	placed  placement
	// briefing says that a handover has begun, whose heir may not know of it. That would send clients back here.
	briefing bool
}

// New returns a node that serves no slot. Add its listeners, and Start it.
func New(config Config) *Node {
	n := &Node{config: config, bell: wake.NewBell()}
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.cluster.Store(new(string))
	n.failure.Store(new(string))
	n.view.Store(new(view))
	n.config.Engine.Place(n.placed.build())
	return n
}

// Listen adds a listener. It must precede Start.
func (n *Node) Listen(l Listener) { n.listeners = append(n.listeners, l) }

// Start makes the node play its part, or wait to be enlisted.
func (n *Node) Start() error {
	if cluster := n.config.Self.Cluster; cluster != "" {
		if err := n.join(cluster); err != nil {
			return err
		}
	}
	n.serveCalls()
	n.config.Server.Accept(moveService, n.receiveMove)
	n.running.Go(n.run)
	return nil
}

func (n *Node) join(cluster string) error {
	raft, err := consensus.Open(consensus.Config{
		Self: mesh.Peer{ID: n.ID(), URL: n.config.Self.URL}, Dir: n.config.Dir, Client: n.config.Client, Server: n.config.Server, Log: n.config.Log,
		OnChange: func() {
			n.Wake()
			n.changed.Fire()
		},
	})
	if err != nil {
		return err
	}
	n.cluster.Store(&cluster)
	n.raft.Store(raft)
	n.running.Go(n.announce)
	return nil
}

// announce learns the present map, and puts the node's addresses in it.
func (n *Node) announce() {
	self := n.config.Self
	if _, err := n.Propose(n.ctx, topology.Change{}); n.ctx.Err() != nil {
		return
	} else if err != nil { // The cluster is being founded.
		n.await(n.ctx, func(m *topology.Map) bool { return m != nil })
	}
	n.mu.Lock()
	n.current = true
	n.mu.Unlock()
	n.Wake()
	n.running.Go(n.supervise) // With an older map, it would take newer nodes out of Raft.
	if known := n.raft.Load().Map().Node(self.ID); known != nil && (known.URL != self.URL || known.Addr != self.Addr) {
		_, _ = n.Propose(n.ctx, topology.Change{Describe: &topology.Node{ID: self.ID, URL: self.URL, Addr: self.Addr}})
	}
}

// Close stops the node as a crash would, without a handover. Close the mesh's server first.
func (n *Node) Close() {
	n.stop()
	if raft := n.raft.Load(); raft != nil {
		raft.Close()
	}
	n.running.Wait()
}

// ID returns the node's own.
func (n *Node) ID() string { return n.config.Self.ID }

// Map returns the map that the node acts on, or nil.
func (n *Node) Map() *topology.Map { return n.view.Load().m }

// Vouch reports whether the node is a primary that no other can have replaced by now.
func (n *Node) Vouch() bool { return n.config.Replicas.Vouch() }

var errNoCluster = errors.New("this node is not in a cluster yet: run `brink cluster create` or `brink cluster add`")

// Propose is that of consensus.Node.
func (n *Node) Propose(ctx context.Context, change topology.Change) (consensus.Outcome, error) {
	raft := n.raft.Load()
	if raft == nil {
		return consensus.Outcome{}, errNoCluster
	}
	return raft.Propose(ctx, change)
}

// Shared returns topology.State.Shared as of an index of Raft's log, and a channel that is closed once there may be a later one.
func (n *Node) Shared() (shared map[string][]byte, index uint64, changed <-chan struct{}) {
	changed = n.changed.Next()
	if raft := n.raft.Load(); raft != nil {
		shared, index = raft.Shared()
	}
	return shared, index, changed
}

// Status describes the node.
func (n *Node) Status() topology.Status {
	status, v, e := n.config.Self, n.view.Load(), n.config.Engine
	status.Cluster, status.MoveFailure, status.Spaces = *n.cluster.Load(), *n.failure.Load(), e.Spaces()
	status.Whole, status.Serving = n.config.Replicas.Whole(), v.serving && n.Vouch()
	_, status.Offset = n.config.Replicas.Position()
	status.Faulty, status.Asynchronous = n.config.Fault() != nil, !n.config.Synchronous
	for _, space := range e.AllSpaces() {
		status.Keys += e.Space(space).Usage().Keys
	}
	if v.m != nil {
		status.Version = v.m.Version
	}
	if raft := n.raft.Load(); raft != nil {
		status.Leader, status.Voters = raft.Leader(), raft.Voters()
	}
	return status
}

// Wake makes the node look again at its map, replicas and settings. It does not wait.
func (n *Node) Wake() { n.bell.Ring() }

func (n *Node) run() {
	ticker := time.NewTicker(stepInterval)
	defer ticker.Stop()
	for n.ctx.Err() == nil {
		n.step()
		select {
		case <-ticker.C:
		case <-n.bell:
		case <-n.ctx.Done():
		}
	}
}

// step makes the node's role and slots fit its map.
func (n *Node) step() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.stepLocked()
}

// change does something to the node's state, and takes a step before anyone sees that.
func (n *Node) change(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
	n.stepLocked()
}

func (n *Node) stepLocked() {
	raft := n.raft.Load()
	if raft == nil || n.ctx.Err() != nil {
		return
	}
	m, now := raft.Map(), time.Now()
	g := m.GroupOf(n.ID())
	n.config.Replicas.Tick(now)
	leads := n.current && g != nil && g.Primary() == n.config.Self.Member
	follows := n.current && g != nil && g.Primary().ID != n.ID()
	if n.term != nil && (!leads || g.Term != n.term.number) {
		n.standDown(m, now)
	}
	if n.standby != nil && (!follows || g.Term != n.standby.term) {
		n.stopFollowing()
	}
	switch {
	case n.term != nil:
		n.tendTerm(m, g)
	case leads && (g.Succession == topology.Handed || now.After(n.config.Replicas.GrantsEnd())):
		n.takeOver(m, g, now)
		n.tendTerm(m, g)
	case n.standby != nil:
		n.suspect(m, g, now)
	case follows:
		n.follow(g, now)
	}
	n.place(m, now)
	n.tendPurge()
}

// await returns the first map of Raft's that fits, or nil once ctx is done.
func (n *Node) await(ctx context.Context, fits func(*topology.Map) bool) *topology.Map {
	for {
		changed := n.changed.Next()
		if raft := n.raft.Load(); raft != nil {
			if m := raft.Map(); fits(m) {
				return m
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func peerOf(node *topology.Node) mesh.Peer { return mesh.Peer{ID: node.ID, URL: node.URL} }
