// Package edge is all that crosses a WebSocket. A [Node] assembles the packages
// below it that keep nodes in sync, and has no socket, goroutine or clock of
// its own. A [Driver] adds them.
package edge

import (
	"log/slog"
	"time"

	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/router"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/pubsub"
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
	MaxStaleness  time.Duration
	ServeStale    bool
	// MaxRecordBytes bounds the record of which edge holds which key.
	MaxRecordBytes int64
	// OnLapse is called when an edge's lease runs out, and OnReset when its link could not resume.
	OnLapse, OnReset func()
}

// A Node is one node's side of all its WebSockets.
type Node struct {
	config    Config
	downlinks *link.Downlinks
	uplink    *link.Uplink // nil at an owner
	routers   *router.Shared
	channels  *feed.Channels
	feeds     *feed.Hub
	local     *feed.Local
	guests    *guest.Node
	// work has a value when Step has something to do.
	work chan struct{}
}

// New returns a node for an engine whose commands have all been registered.
func New(config Config) *Node {
	n := &Node{config: config, work: make(chan struct{}, 1)}
	now := config.Clock()
	n.local = feed.NewLocal(config.Engine, func() {
		select {
		case n.work <- struct{}{}:
		default:
		}
	})
	n.feeds = feed.NewHub(func(space int) feed.Source {
		if n.shared(space) {
			return feed.Remote{Uplink: n.uplink}
		}
		return n.local
	})
	n.downlinks = link.NewDownlinks(link.DownlinksConfig{
		Engine: config.Engine, Users: config.Users, MaxStaleness: config.MaxStaleness, MaxRecordBytes: config.MaxRecordBytes,
	}, now)
	if len(config.Upstream) > 0 {
		n.uplink = link.NewUplink(link.UplinkConfig{
			Engine: config.Engine, MaxStaleness: config.MaxStaleness, ServeStale: config.ServeStale,
			Downlinks: n.downlinks, OnReset: config.OnReset,
			OnLapse: func(err error) {
				n.feeds.EndWatches(n.shared, err)
				config.OnLapse()
			},
		}, now)
		n.channels = feed.NewChannels(n.uplink, config.Broker)
		n.routers = router.NewShared(config.Engine, n.uplink, config.Clock)
	}
	n.guests = &guest.Node{
		Host: config.Host, Engine: config.Engine, Broker: config.Broker, Feeds: n.feeds, Downlinks: n.downlinks, Uplink: n.uplink,
		Changes: config.Changes, Clock: config.Clock, Log: config.Log,
	}
	return n
}

func (n *Node) shared(space int) bool { return n.config.Engine.Space(space).Partial() }

// Guests returns what those who connect to the node act on.
func (n *Node) Guests() *guest.Node { return n.guests }

// Step brings followers and watchers up to date with the spaces that the node owns.
func (n *Node) Step() { n.local.Step() }

// Tick does what is due, and returns how soon to call it again.
func (n *Node) Tick() time.Duration {
	now := n.config.Clock()
	if n.downlinks.Tick(now); n.uplink == nil {
		return link.TickInterval
	}
	n.uplink.Tick(now)
	n.routers.Tick()
	return n.uplink.TickInterval(now)
}

// OwnerTime returns the time at the owner of the node's data, as far as it knows.
func (n *Node) OwnerTime() time.Time {
	now := n.config.Clock()
	if n.uplink != nil {
		now, _ = n.uplink.Lease(now)
	}
	return now
}

// NewRouter returns the router for one client of an edge. See router.New.
func (n *Node) NewRouter(client *engine.Client, wake func()) *router.Router {
	return router.New(n.routers, client, wake)
}

// Subscribe has an edge's upstream send it the messages of some channels or
// patterns, until release is called and its broker has no subscriber for them.
// It calls ready, on any goroutine, once the owner does so.
func (n *Node) Subscribe(kind pubsub.Kind, names [][]byte, ready func(error)) (release func()) {
	hold := func(held bool) {
		for _, name := range names {
			n.channels.Hold(kind, string(name), held)
		}
	}
	hold(true)
	n.uplink.RoundTrip(ready)
	return func() { hold(false) }
}

// UpstreamChanges is the feed.Changes of an edge's upstream.
func (n *Node) UpstreamChanges(prefix string, hear engine.Follower) (stop func()) {
	return feed.Remote{Uplink: n.uplink}.Changes(prefix, hear)
}

// AwaitEdges calls done, on any goroutine, once no edge below this node can
// serve a value that has been replaced by now.
func (n *Node) AwaitEdges(done func()) { n.downlinks.Sync(n.config.Clock(), done) }

// Figures describe a node's links and feeds.
type Figures struct {
	// Uplink is zero at an owner.
	Uplink link.UplinkFigures
	// Age is how far an edge's copies can be behind the owner. At Bound it stops serving them.
	Age, Bound       time.Duration
	Roster           []link.EdgeState
	Edges            int
	RecordBytes      int64
	Streams, Queries int
}

// Figures returns the present figures.
func (n *Node) Figures() (f Figures) {
	if n.uplink != nil {
		f.Uplink = n.uplink.Figures()
		f.Age, f.Bound = n.uplink.Staleness(n.config.Clock())
	}
	f.Roster = n.downlinks.Roster(n.config.Clock())
	f.Edges, f.RecordBytes = n.downlinks.Figures(n.config.Clock())
	f.Streams, f.Queries = n.feeds.Figures()
	return f
}
