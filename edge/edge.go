// Package edge is all that crosses a WebSocket. A [Node] drives the packages
// below it, which keep nodes in sync, with sockets, goroutines and the clock.
package edge

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/router"
	"github.com/brinkcache/brink/edge/wsdoor"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/pubsub"
)

// Config says how to build a Node.
type Config struct {
	// Engine has, at an edge, a partial space for each that is shared with the upstream.
	Engine  *engine.Engine
	Broker  *pubsub.Broker
	Host    wsdoor.Host
	Version string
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
	door      *wsdoor.Server

	stop       context.CancelFunc
	goroutines sync.WaitGroup
}

// Start returns a running node. An edge links to its upstream in the
// background. All commands must have been registered with the engine.
func Start(config Config) *Node {
	n := &Node{config: config}
	now, work := time.Now(), make(chan struct{}, 1)
	local := feed.NewLocal(config.Engine, func() {
		select {
		case work <- struct{}{}:
		default:
		}
	})
	n.feeds = feed.NewHub(func(space int) feed.Source {
		if n.shared(space) {
			return feed.Remote{Uplink: n.uplink}
		}
		return local
	})
	n.downlinks = link.NewDownlinks(link.DownlinksConfig{
		Engine: config.Engine, MaxStaleness: config.MaxStaleness, MaxRecordBytes: config.MaxRecordBytes,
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
		n.routers = router.NewShared(config.Engine, n.uplink, time.Now)
	}
	n.door = wsdoor.NewServer(wsdoor.Config{
		Host: config.Host, Engine: config.Engine, Broker: config.Broker, Feeds: n.feeds, Downlinks: n.downlinks, Uplink: n.uplink,
		Version: config.Version, Log: config.Log,
	})

	var ctx context.Context
	ctx, n.stop = context.WithCancel(context.Background())
	n.goroutines.Go(func() { n.tick(ctx) })
	n.goroutines.Go(func() {
		for {
			select {
			case <-work:
				local.Step()
			case <-ctx.Done():
				return
			}
		}
	})
	if n.uplink != nil {
		n.goroutines.Go(func() { n.keepLinked(ctx) })
	}
	return n
}

func (n *Node) shared(space int) bool { return n.config.Engine.Space(space).Partial() }

func (n *Node) tick(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		n.downlinks.Tick(time.Now())
		interval := link.TickInterval
		if n.uplink != nil {
			n.uplink.Tick(time.Now())
			n.routers.Tick()
			interval = n.uplink.TickInterval(time.Now())
		}
		timer.Reset(interval)
	}
}

// Handler returns the handler of /ws.
func (n *Node) Handler() http.Handler { return n.door }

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

// AwaitEdges calls done, on any goroutine, once no edge below this node can
// serve a value that has been replaced by now.
func (n *Node) AwaitEdges(done func()) { n.downlinks.Sync(time.Now(), done) }

// Figures describe a node's links and feeds.
type Figures struct {
	// Uplink is zero at an owner.
	Uplink           link.UplinkFigures
	Edges            int
	RecordBytes      int64
	Streams, Queries int
}

// Figures returns the present figures.
func (n *Node) Figures() (f Figures) {
	if n.uplink != nil {
		f.Uplink = n.uplink.Figures()
	}
	f.Edges, f.RecordBytes = n.downlinks.Figures(time.Now())
	f.Streams, f.Queries = n.feeds.Figures()
	return f
}

// Close ends all sockets and waits for the node's goroutines. End the host's sessions first.
func (n *Node) Close() {
	n.door.Close()
	n.stop()
	n.goroutines.Wait()
}
