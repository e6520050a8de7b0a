// Package consensus keeps a cluster's topology.State with hashicorp/raft.
package consensus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
)

const (
	// electionTimeout elects a leader within the second for which a replica waits out its lease anyway.
	electionTimeout = 300 * time.Millisecond
	// maxVoters survive three failures. More would only slow each change.
	maxVoters = 7
	// attemptLimit bounds one try at a change, and retryPause follows one that reached no leader.
	attemptLimit = time.Second
	retryPause   = 20 * time.Millisecond

	keptSnapshots = 2
	// snapshotAfter changes, which are small, the log is cut.
	snapshotAfter = 256
)

// Config says how to run a node's part of Raft.
type Config struct {
	Self   mesh.Peer
	Dir    string
	Client *mesh.Client
	Server *mesh.Server
	Log    *slog.Logger
	// OnChange is called when Map or Shared may have changed. It must not wait.
	OnChange func()
}

// A Node is one member of Raft. Its methods are safe for concurrent use.
type Node struct {
	config    Config
	machine   *machine
	store     *raftboltdb.BoltStore
	transport *raft.NetworkTransport
	raft      *raft.Raft
	closed    chan struct{}
}

// Open starts Raft. A new node then waits to be added by a leader, or for Bootstrap.
func Open(config Config) (*Node, error) {
	return open(config, func(store raft.LogStore) raft.LogStore { return store })
}

// open lets a test come between Raft and the store of its log.
func open(config Config, through func(raft.LogStore) raft.LogStore) (_ *Node, err error) {
	n := &Node{config: config, machine: &machine{onChange: config.OnChange}, closed: make(chan struct{})}
	logger := newLogger(config.Log)
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(config.Dir, keptSnapshots, logger)
	if err != nil {
		return nil, err
	}
	if n.store, err = raftboltdb.NewBoltStore(filepath.Join(config.Dir, "raft.db")); err != nil {
		return nil, fmt.Errorf("%s: %w", config.Dir, err)
	}
	n.transport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: newStreams(config), Logger: logger, MaxPool: 2, Timeout: 2 * attemptLimit, MsgpackUseNewTimeFormat: true,
		MaxRPCsInFlight: 1, // A pipeline would get past mutedTransport.
	})
	c := raft.DefaultConfig()
	c.LocalID, c.Logger = raft.ServerID(config.Self.ID), logger
	c.HeartbeatTimeout, c.ElectionTimeout, c.LeaderLeaseTimeout = electionTimeout, electionTimeout, electionTimeout
	c.SnapshotThreshold, c.TrailingLogs, c.ShutdownOnRemove = snapshotAfter, snapshotAfter, false
	log := &watchedLog{LogStore: through(n.store)}
	if n.raft, err = raft.NewRaft(c, n.machine, log, n.store, snapshots, mutedTransport{n.transport, log}); err != nil {
		return nil, errors.Join(err, n.transport.Close(), n.store.Close())
	}
	commit.Serve(config.Server, n.serveCommit)
	return n, nil
}

// Close stops the node.
func (n *Node) Close() {
	_ = n.transport.Close() // Or Shutdown would wait for calls to nodes that are gone.
	_ = n.raft.Shutdown().Error()
	_ = n.store.Close()
	close(n.closed)
}

// await returns a future's error. Raft never answers one that its shutdown finds on the way to the state machine.
func (n *Node) await(ctx context.Context, future raft.Future) error {
	answer := make(chan error, 1)
	go func() { answer <- future.Error() }()
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-n.closed:
		return raft.ErrRaftShutdown
	}
}

// Bootstrap makes the node a Raft of its own, to which it then adds the others.
func (n *Node) Bootstrap() error {
	err := n.raft.BootstrapCluster(raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(n.config.Self.ID), Address: addressOf(n.config.Self)}}}).Error()
	if errors.Is(err, raft.ErrCantBootstrap) { // An earlier try has got this far.
		return nil
	}
	return err
}

// Map returns the latest map that the node knows to be committed, or nil.
func (n *Node) Map() *topology.Map { return n.machine.latest.Load() }

// Adopt makes a committed map the node's, if it is newer. Raft would bring it too, but some tens of milliseconds later.
func (n *Node) Adopt(m *topology.Map) { n.machine.adopt(m) }

// Shared returns topology.State.Shared, as of an index of the log. The caller must not change it.
func (n *Node) Shared() (shared map[string][]byte, index uint64) { return n.machine.shared() }

// Leader returns the ID of the leader, if the node knows one.
func (n *Node) Leader() string {
	_, id := n.raft.LeaderWithID()
	return string(id)
}

// Voters returns the IDs of those who vote, as far as the node knows. There are none until it is part of a Raft.
func (n *Node) Voters() (ids []string) {
	for _, server := range n.servers() {
		if server.Suffrage == raft.Voter {
			ids = append(ids, string(server.ID))
		}
	}
	return ids
}

func (n *Node) servers() []raft.Server { return n.raft.GetConfiguration().Configuration().Servers }

// A proposal is passed on if it reaches a node that is not the leader.
type proposal struct {
	ID     string
	Change topology.Change
	Hops   int
}

// maxHops keeps two nodes that take each other for the leader from passing a proposal to and fro.
const maxHops = 2

// An Outcome is what became of a change.
type Outcome struct {
	// Index is the change's place in the log, and Map at least as of then.
	Index   uint64
	Map     *topology.Map
	Refusal string `json:",omitzero"`
}

const commit mesh.Method[proposal, Outcome] = "commit"

var errNoLeader = errors.New("no node leads Raft: a majority of them must be up, and reach each other")

// Propose tries until a change is committed or refused, and the node's map is at least as of then. A refusal is
// a mesh.Refusal. However many tries that takes, the change is made once. If ctx ends first, it may still be made later.
func (n *Node) Propose(ctx context.Context, change topology.Change) (Outcome, error) {
	for p := (proposal{ID: topology.NewID(), Change: change}); ; {
		attempt, cancel := context.WithTimeout(ctx, attemptLimit)
		outcome, err := n.serveCommit(attempt, p)
		cancel()
		if n.Adopt(outcome.Map); err == nil && outcome.Refusal != "" {
			return outcome, mesh.Refusal(outcome.Refusal)
		} else if err == nil {
			return outcome, nil
		}
		select {
		case <-ctx.Done():
			return outcome, fmt.Errorf("the cluster could not be changed: %s", err.Error()) // It is no refusal of the change.
		case <-time.After(retryPause):
		}
	}
}

func (n *Node) serveCommit(ctx context.Context, p proposal) (Outcome, error) {
	if outcome, known := n.machine.current().outcomeOf(p.ID); known {
		return outcome, nil
	}
	leader, id := n.raft.LeaderWithID()
	servers := n.servers()
	switch {
	case string(id) == n.config.Self.ID:
		return n.apply(ctx, entry{p.Change, p.ID})
	case id != "" && p.Hops < maxHops:
		return commit.Call(ctx, n.config.Client, peerAt(leader), proposal{p.ID, p.Change, p.Hops + 1})
	case p.Hops > 0 || len(servers) == 0:
		return Outcome{}, errNoLeader
	}
	// A leader that cannot reach this node, as after a change of its address, may still be reached from it.
	ctx, cancel := context.WithTimeout(ctx, electionTimeout/2)
	defer cancel()
	outcome, err := commit.Call(ctx, n.config.Client, peerAt(servers[rand.N(len(servers))].Address), proposal{p.ID, p.Change, 1})
	if err != nil {
		err = errNoLeader
	}
	return outcome, err
}

func (n *Node) apply(ctx context.Context, e entry) (Outcome, error) {
	data, err := json.Marshal(e)
	if err != nil {
		return Outcome{}, err
	}
	applied := n.raft.Apply(data, attemptLimit)
	if err := n.await(ctx, applied); err != nil {
		return Outcome{}, err
	}
	return applied.Response().(Outcome), nil
}

// Reconcile has the leader take one step to make Raft's servers the nodes of
// the map, and reports whether more are needed. A node that is down gets no vote that it lacks.
func (n *Node) Reconcile(ctx context.Context, m *topology.Map, up func(id string) bool) (more bool, err error) {
	servers, voters := n.servers(), n.Voters()
	for _, server := range servers {
		if id := string(server.ID); m.Node(id) == nil && !slices.Equal(voters, []string{id}) { // The last voter stays until there is another.
			return true, n.await(ctx, n.raft.RemoveServer(server.ID, 0, attemptLimit))
		}
	}
	for _, node := range m.Nodes {
		id, address := raft.ServerID(node.ID), addressOf(mesh.Peer{ID: node.ID, URL: node.URL})
		switch i := slices.IndexFunc(servers, func(s raft.Server) bool { return s.ID == id }); {
		case i < 0 || servers[i].Address != address: // A voter stays one.
			return true, n.await(ctx, n.raft.AddNonvoter(id, address, 0, attemptLimit))
		case servers[i].Suffrage != raft.Voter && len(voters) < maxVoters && up(node.ID):
			return true, n.await(ctx, n.raft.AddVoter(id, address, 0, attemptLimit))
		}
	}
	return false, nil
}

// An address names the node too, so that one that has lost its state cannot vote as the one before it.
func addressOf(p mesh.Peer) raft.ServerAddress { return raft.ServerAddress(p.ID + "@" + p.URL) }

func peerAt(address raft.ServerAddress) mesh.Peer {
	id, url, _ := strings.Cut(string(address), "@")
	return mesh.Peer{ID: id, URL: url}
}
