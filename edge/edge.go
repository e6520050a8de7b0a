// Package edge is all that crosses a WebSocket. A [Node] assembles the packages
// below it that keep nodes in sync, and has no socket, goroutine or clock of
// its own. A [Driver] adds them.
package edge

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/router"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/pubsub"
	"github.com/brinkcache/brink/engine/wake"
)

// Config says how to build a Node.
type Config struct {
	// Engine has, at an edge, a partial space for each that is shared with the upstream.
	Engine  *engine.Engine
	Broker  *pubsub.Broker
	Users   *acl.Users
	Host    guest.Host
	Changes feed.Changes
	Clock   func() time.Time
	Log     *slog.Logger

	// Upstream, unless empty, makes the node an edge of whichever of these URLs answers.
	Upstream      []string
	UpstreamToken func() string
	// Cluster is nil unless the node was started for one. The Node must then be given to its Listen.
	Cluster Cluster
	// OwnURL is where such a node listens. Behind NAT it may not reach the URL that it advertises.
	OwnURL       string
	MaxStaleness time.Duration
	ServeStale   bool
	// MaxRecordBytes bounds the record of which edge holds which key.
	MaxRecordBytes int64
	// OnLapse is called when an edge's lease runs out, and OnReset when pushes may have been lost with a link.
	OnLapse, OnReset func()
}

// A Cluster is a node's part in one. cluster.Node describes its methods.
type Cluster interface {
	ID() string
	Vouch() bool
}

// A Node is one node's side of all its WebSockets.
type Node struct {
	config    Config
	downlinks *link.Downlinks
	upstream  *link.Upstream // nil at an owner that is in no cluster
	routers   *router.Shared
	channels  *feed.Channels
	local     *feed.Local
	guests    *guest.Node
	// work rings when Step has something to do.
	work wake.Bell
}

// New returns a node for an engine whose commands have all been registered.
func New(config Config) *Node {
	n := &Node{config: config, work: wake.NewBell()}
	downlinks := link.DownlinksConfig{Engine: config.Engine, Users: config.Users, MaxStaleness: config.MaxStaleness, MaxRecordBytes: config.MaxRecordBytes}
	clustered := config.Cluster != nil
	if clustered {
		downlinks.Vouch = config.Cluster.Vouch
	}
	n.downlinks = link.NewDownlinks(downlinks, config.Clock())
	if clustered || len(config.Upstream) > 0 {
		n.linkUp()
	}
	n.local = feed.NewLocal(config.Engine, func(slot engine.Slot) bool { return !clustered || n.downlinks.Serves(slot) }, n.work.Ring)
	n.guests = &guest.Node{
		Host: config.Host, Engine: config.Engine, Broker: config.Broker, Changes: config.Changes,
		Downlinks: n.downlinks, Upstream: n.upstream, Clustered: clustered,
		Go: func(run func()) { run() }, Clock: config.Clock, Log: config.Log,
	}
	n.guests.Served = feed.NewHub(func(space int) feed.Source {
		if n.shared(space) {
			return feed.Remote{Upstream: n.upstream}
		}
		return n.local
	})
	if n.guests.Feeds = n.guests.Served; clustered { // Even its own slots, which may leave.
		n.guests.Feeds = feed.NewHub(func(int) feed.Source { return feed.Remote{Upstream: n.upstream} })
	}
	if n.upstream != nil {
		n.routers = router.NewShared(config.Engine, n.upstream, n.guests.Feeds, config.Clock)
	}
	return n
}

func (n *Node) linkUp() {
	c := &n.config
	n.upstream = link.NewUpstream(link.UpstreamConfig{
		Engine: c.Engine, Seeds: c.Upstream, OwnURL: c.OwnURL, MaxStaleness: c.MaxStaleness, ServeStale: c.ServeStale,
		Downlinks: n.downlinks, Clock: c.Clock,
		OnReset: func() {
			if c.Cluster == nil { // A node of a cluster passes no other's messages on.
				n.guests.Served.DropSubscribers()
			}
			c.OnReset()
		},
		OnLapse: func(covers func(engine.Slot) bool, err error) {
			n.guests.Feeds.EndWatches(func(space int, slot engine.Slot) bool { return (c.Cluster != nil || n.shared(space)) && covers(slot) }, err)
			if c.Cluster == nil {
				c.OnLapse()
			}
		},
	})
	n.channels = feed.NewChannels(n.upstream, c.Broker)
}

// Mapped implements cluster.Listener.
func (n *Node) Mapped(m *topology.Map) {
	chart, self := link.ChartOf(m), cmp.Or(m.Node(n.config.Cluster.ID()), &topology.Node{})
	n.downlinks.Mapped(chart)
	n.upstream.Follow(chart, self.URL, n.config.Clock())
}

// Leaving implements cluster.Listener.
func (n *Node) Leaving(slots topology.Slots) { n.downlinks.Leaving(slots) }

// Arriving implements cluster.Listener.
func (n *Node) Arriving(topology.Slots) { n.downlinks.Arriving(n.config.Clock()) }

func (n *Node) shared(space int) bool { return n.config.Engine.Space(space).Partial() }

// Guests returns what those who connect to the node act on.
func (n *Node) Guests() *guest.Node { return n.guests }

// Step brings followers and watchers up to date with the spaces that the node owns.
func (n *Node) Step() { n.local.Step() }

// Tick does what is due, and returns how soon to call it again.
func (n *Node) Tick() time.Duration {
	now := n.config.Clock()
	if n.downlinks.Tick(now); n.upstream == nil {
		return link.TickInterval
	}
	defer n.routers.Tick()
	n.guests.Feeds.Tick(now)
	return n.upstream.Tick(now)
}

// OwnerTime returns the time at the owner of the node's data, as far as it knows.
func (n *Node) OwnerTime() time.Time {
	now := n.config.Clock()
	if len(n.config.Upstream) > 0 {
		now, _ = n.upstream.Home().Lease(now)
	}
	return now
}

// NewRouter returns the router for one client of an edge, or of a cluster's node. See router.New.
func (n *Node) NewRouter(client *engine.Client, wake func()) *router.Router {
	return router.New(n.routers, client, wake)
}

// Subscribe has the other nodes send this one the messages of some channels or
// patterns, until release is called and its broker has no subscriber for them.
// It calls ready, on any goroutine, once those that it can reach do so.
func (n *Node) Subscribe(kind pubsub.Kind, names [][]byte, ready func(error)) (release func()) {
	hold := func(held bool) {
		for _, name := range names {
			n.channels.Hold(kind, string(name), held)
		}
	}
	hold(true)
	n.upstream.Confirm(ready)
	return func() { hold(false) }
}

// UpstreamChanges is the feed.Changes of an edge's upstream.
func (n *Node) UpstreamChanges(prefix string, hear engine.Follower) (stop func()) {
	return feed.Remote{Upstream: n.upstream}.Changes(prefix, hear)
}

// AwaitEdges calls done, on any goroutine, once no edge below this node can
// serve a value that has been replaced by now.
func (n *Node) AwaitEdges(done func()) {
	n.local.After(func() { n.downlinks.Sync(n.config.Clock(), done) }) // Edges learn by a watch that their tokens are void.
}

// AssumeLeases makes AwaitEdges wait out leases of this length that were granted before the node started.
func (n *Node) AssumeLeases(length time.Duration) { n.downlinks.AssumeLeases(length, n.config.Clock()) }

// Figures describe a node's links and feeds.
type Figures struct {
	// Upstream is zero at an owner that is in no cluster.
	Upstream         link.Figures
	Roster           []link.EdgeState
	Edges            int
	RecordBytes      int64
	Streams, Queries int
}

// Figures returns the present figures.
func (n *Node) Figures() (f Figures) {
	if n.upstream != nil {
		f.Upstream = n.upstream.Figures(n.config.Clock())
	}
	f.Roster = n.downlinks.Roster(n.config.Clock())
	f.Edges, f.RecordBytes = n.downlinks.Figures(n.config.Clock())
	f.Streams, f.Queries = n.guests.Served.Figures()
	return f
}
