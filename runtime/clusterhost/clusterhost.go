// Package clusterhost joins a node to others that own data: as one of a cluster,
// or as a primary or replica without one. It has the commands about both.
package clusterhost

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"time"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/replica"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
	"github.com/brinkcache/brink/runtime/admin"
	"github.com/brinkcache/brink/runtime/session"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/runtime/store"
)

// farewellLimit is how long a primary that is stopping waits for its replicas.
const farewellLimit = 2 * time.Second

// Config says what a Host acts on.
type Config struct {
	Engine *engine.Engine
	Hub    *session.Hub
	Admin  *admin.Admin
	Store  *store.Store
	// Annex is what the spaces hold besides keys: functions and users.
	Annex engine.Annex
	// Shelves have the same, one by one.
	Shelves []engine.Shelf
	// TLS is for reaching other nodes. With nil, the system's authorities are trusted.
	TLS *tls.Config
	Log *slog.Logger
}

// A Host is safe for concurrent use, once it has started.
type Host struct {
	Config
	settings *settings.Live

	url, addr string
	client    *mesh.Client
	server    *mesh.Server
	replicas  *replica.Node
	// One of these two is set, from Open on.
	cluster *cluster.Node
	pair    *pair
	// sharer is set with cluster.
	sharer *sharer

	unlock func()
}

// Register adds the commands and figures of replicas and clusters to a node whose engine has no client yet.
func Register(config Config) *Host {
	h := &Host{Config: config, settings: config.Hub.Settings(), unlock: func() {}}
	h.Engine.Register(h.replicationCommands())
	if h.Engine.Register(h.clusterCommands()); h.settings.Get().Cluster {
		h.shareCommands()
	}
	h.Admin.AddInfo("Replication", h.reportReplication)
	h.Admin.AddInfo("Cluster", h.reportCluster)
	h.Hub.IsReplica = func() bool { _, follows := h.replicas.Link(); return follows }
	return h
}

// Open takes the addresses at which others reach the node. It must follow the
// loading of the store, and precede all that runs commands or expires keys. Close must follow, even if it fails.
func (h *Host) Open(url, addr string) error {
	h.url, h.addr = url, addr
	if h.settings.Get().Cluster {
		return h.openCluster()
	}
	h.pair = newPair(h)
	return nil
}

func (h *Host) openMesh(id string, config replica.Config) {
	h.client = mesh.NewClient(id, h.Hub.Access.Token, h.TLS)
	h.server = mesh.NewServer(id, h.Hub.Access.IsToken)
	s := h.settings.Get()
	config.Engine, config.Server, config.Fault, config.Log = h.Engine, h.server, h.Store.Fault, h.Log
	config.Synchronous, config.Stores = s.Synchronous(), s.Dir != ""
	config.BacklogBytes = func() int { return h.settings.Get().BacklogBytes }
	h.replicas = replica.New(config)
}

func (h *Host) openCluster() error {
	dir, self, err := h.loadIdentity()
	if err != nil {
		return err
	}
	h.openMesh(self.ID, replica.Config{
		Self:     func() (topology.Member, string, error) { return self.Member, h.addr, nil },
		OnChange: func() { h.cluster.Wake() },
		OnClear:  func() { h.cluster.Unmirror() },
	})
	h.cluster = cluster.New(cluster.Config{
		Engine: h.Engine, Replicas: h.replicas, Client: h.client, Server: h.server, Log: h.Log,
		Self: self, Dir: string(dir), OnEnlist: func(cluster string) error { return saveIdentity(dir, identity{self.ID, cluster, self.Store}) },
		Synchronous: h.settings.Get().Synchronous(), Refusal: h.refusal, Fault: h.Store.Fault,
		OnTakeOver: h.takeOver, Reroute: h.Hub.Reroute,
	})
	h.Hub.Signpost = h.cluster.Direct
	h.sharer = newSharer(h)
	operate.Serve(h.server, h.client, h.weigh)
	h.settings.Follow(func(*settings.Settings) { h.cluster.Wake() })
	return nil
}

// Cluster returns the node's part in its cluster, or nil if it was not started for one.
func (h *Host) Cluster() *cluster.Node { return h.cluster }

// Listen adds a listener, before Start. Without a cluster, it hears of all slots at once when REPLICAOF changes the node's role.
func (h *Host) Listen(l cluster.Listener) {
	if h.cluster != nil {
		h.cluster.Listen(l)
	} else {
		h.pair.listeners = append(h.pair.listeners, l)
	}
}

// Vouch reports whether the node is a primary that no other can have replaced by now.
func (h *Host) Vouch() bool {
	if h.cluster != nil {
		return h.cluster.Vouch()
	}
	return h.Engine.Mode(0) == engine.Served
}

// Start makes the node play its part.
func (h *Host) Start() error {
	h.Listen(trackers{h.Hub})
	if h.cluster != nil {
		h.Listen(h.sharer)
		h.sharer.start()
		return h.cluster.Start()
	}
	h.pair.start()
	return nil
}

// trackers tell the clients that cache keys when the node can no longer say that one has changed.
type trackers struct{ hub *session.Hub }

func (trackers) Mapped(*topology.Map)     {}
func (trackers) Arriving(topology.Slots)  {}
func (t trackers) Leaving(topology.Slots) { t.hub.InvalidateAll() }

// Handler returns the handler of the paths under mesh.Prefix.
func (h *Host) Handler() http.Handler { return h.server }

// Ready returns why the node has no data to answer from now, if so.
func (h *Host) Ready() error {
	switch link, follows := h.replicas.Link(); {
	case follows && link.Up && !link.Loading, h.Vouch():
		return nil
	case follows:
		return engine.Error("this replica has no link to its primary, or is loading its data")
	}
	return engine.Error("this node is not in a cluster yet, or cannot reach enough of it")
}

// Retire has a cluster's primary make way for an in-sync replica, if it has one, so that stopping it fails no command.
func (h *Host) Retire() {
	if h.cluster != nil {
		ctx, cancel := context.WithTimeout(context.Background(), farewellLimit)
		defer cancel()
		_, _ = h.cluster.HandOver(ctx, "")
	}
}

// Close ends the node's links with other owners. Its sessions must have ended.
func (h *Host) Close() {
	defer h.unlock()
	if h.server == nil {
		return
	}
	if h.pair != nil {
		h.pair.close()
	}
	h.server.Close()
	if h.cluster != nil {
		h.sharer.close()
		h.cluster.Close()
	}
	h.replicas.Close()
	h.client.Close()
}

func (h *Host) refusal(inSync int) engine.Error {
	if inSync < h.settings.Get().MinReplicas {
		return "NOREPLICAS Not enough good replicas to write."
	}
	return ""
}

// takeOver lets those who have seen writes that a new primary lacks find out: a
// stream's followers get a reset, and a resend that finds no receipt gets UNKNOWN.
func (h *Host) takeOver(owned []topology.Slots, lossy bool) {
	client, s := h.Engine.NewClient(nil), h.settings.Get()
	defer client.Close()
	for _, space := range h.Engine.AllSpaces() {
		if !lossy && (s.Dir == "" || s.Keeps(space)) { // Replies from a store's cache space wait for nothing.
			continue
		}
		client.MayHaveLostWritesIn(space)
		for _, slots := range owned {
			walk := &engine.SlotWalk{Spaces: []int{space}, First: slots.First, End: slots.End, Mode: engine.Paused, Only: engine.TypeStream, Visit: stream.Renew}
			for client.Walk(walk) {
			}
		}
	}
}
