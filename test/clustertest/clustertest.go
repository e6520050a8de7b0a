// Package clustertest runs clusters inside a test's process, on loopback.
package clustertest

import (
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/proxy"
)

// Token is that of every node.
const Token = "cluster-test-token"

// patience is only ever used up by a test that fails.
const patience = 60 * time.Second

// Options describe a cluster.
type Options struct {
	// Each of Groups has a primary and Replicas.
	Groups, Replicas int
	// Store gives each node a dir.
	Store    bool
	Settings host.Settings
}

// A Cluster is running nodes. Its methods end the test when they fail.
type Cluster struct {
	*operate.Operator
	// Nodes are the first primaries, and then the replicas: node i is in group i%Groups.
	Nodes []*Node

	t       testing.TB
	options Options
}

// A Node keeps its advertised URL through restarts. Its RESP port changes.
type Node struct {
	// Node is nil while it is stopped.
	*host.Node
	// Proxy carries all that other nodes, and edges, send to it.
	Proxy *proxy.Proxy
	// URL is the proxy's. Dir has the node's dir and cluster-dir, as data and cluster.
	URL, Dir string

	cluster *Cluster
}

// Start returns a cluster whose slots are all served and whose replicas are in sync.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := New(t, options)
	_, err := c.Create(c.Context(), options.Replicas)
	c.check(err)
	return c
}

// New starts the nodes of a cluster that is yet to be created.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := &Cluster{Operator: &operate.Operator{Client: mesh.NewClient("", func() string { return Token }, nil)}, t: t, options: options}
	t.Cleanup(c.Client.Close)
	for range options.Groups * (1 + options.Replicas) {
		c.URLs = append(c.URLs, c.NewNode().URL)
	}
	return c
}

// Context returns one that ends with the test, or when that has waited too long.
func (c *Cluster) Context() context.Context {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	c.t.Cleanup(cancel)
	return ctx
}

func (c *Cluster) check(err error) {
	if c.t.Helper(); err != nil {
		c.t.Fatal(err)
	}
}

// NewNode starts a node that is not in the cluster yet, and appends it to Nodes.
func (c *Cluster) NewNode() *Node {
	c.t.Helper()
	relay, err := proxy.Start("", 0)
	c.check(err)
	n := &Node{Proxy: relay, URL: "ws://" + relay.Addr(), Dir: c.t.TempDir(), cluster: c}
	c.t.Cleanup(func() {
		n.Stop()
		relay.Close()
	})
	c.Nodes = append(c.Nodes, n)
	n.Restart()
	return n
}

// Stop ends the node without a handover.
func (n *Node) Stop() {
	if n.Node != nil {
		n.Proxy.Retarget("")
		n.Close()
		n.Node = nil
	}
}

// Restart starts the node again, with what is in its Dir.
func (n *Node) Restart() {
	c := n.cluster
	c.t.Helper()
	n.Stop()
	named := host.Settings{"port": "0", "http-port": "0", "token": Token, "cluster": "yes", "cluster-dir": filepath.Join(n.Dir, "cluster"), "advertise": n.URL}
	if c.options.Store {
		named["dir"] = filepath.Join(n.Dir, "data")
	}
	maps.Copy(named, c.options.Settings)
	var err error
	n.Node, err = host.Embed(named, slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("node", slices.Index(c.Nodes, n)))
	c.check(err)
	n.Proxy.Retarget(n.HTTPAddr())
}

// Map returns the latest.
func (c *Cluster) Map() (m *topology.Map) {
	c.t.Helper()
	c.check(c.persist(c.Context(), func(ctx context.Context) (err error) { m, err = c.Propose(ctx, topology.Change{}); return err }))
	return m
}

// Settle waits until every node is in sync and has the latest map. All must be running.
func (c *Cluster) Settle() *topology.Map {
	c.t.Helper()
	m, err := c.AwaitHealth(c.Context())
	c.check(err)
	return m
}

// Primary waits until a running node serves a slot, and returns it.
func (c *Cluster) Primary(slot engine.Slot) *Node {
	c.t.Helper()
	for ctx := c.Context(); ; time.Sleep(5 * time.Millisecond) {
		c.check(ctx.Err())
		m := c.Map()
		for _, n := range c.Nodes {
			if n.Node == nil {
				continue
			}
			if status := n.Cluster().Status(); status.Member == m.Owner(slot).Primary() && status.Serving && status.Version >= m.Version {
				return n
			}
		}
	}
}
