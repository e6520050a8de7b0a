// Package host assembles a Brink node and runs it inside a Go program. [Embed]
// starts one for the program's own use, and [Start] one that serves others.
package host

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/runtime/admin"
	"github.com/brinkcache/brink/runtime/clusterhost"
	"github.com/brinkcache/brink/runtime/edgehost"
	"github.com/brinkcache/brink/runtime/respdoor"
	"github.com/brinkcache/brink/runtime/session"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/runtime/store"
	"github.com/brinkcache/brink/scripts"
	"github.com/brinkcache/brink/wasm"
)

// A Node is a running Brink. Its methods are safe for concurrent use.
type Node struct {
	// Commands gives the node Do, Pipeline and Multi, in space 0.
	*Commands

	settings *settings.Live
	log      *slog.Logger
	engine   *engine.Engine
	scripts  *scripts.Service
	store    *store.Store
	hub      *session.Hub
	admin    *admin.Admin
	links    *edgehost.Host
	owners   *clusterhost.Host

	closeOwners func()

	serverTLS, upstreamTLS *tls.Config // nil without their settings

	resp       *respdoor.Server
	respPorts  listeners
	webSockets http.Handler
	httpPorts  listeners
	shut       map[string]bool // the settings whose ports stay closed

	stopping context.Context
	stop     context.CancelFunc
	cleanups []func() // run last to first
	closing  sync.Once
	err      error
}

// Start returns a node that is serving. Begin its settings with
// settings.Default, and Close it when done. A nil log discards.
func Start(s settings.Settings, log *slog.Logger) (*Node, error) { return StartWith(s, log, func() {}) }

// StartWith is Start with a call of assembled once the node is complete, before it answers anyone.
func StartWith(s settings.Settings, log *slog.Logger, assembled func()) (*Node, error) {
	return start(s, log, nil, assembled)
}

func start(s settings.Settings, log *slog.Logger, shut map[string]bool, assembled func()) (*Node, error) {
	live, err := settings.NewLive(&s)
	if err != nil {
		return nil, err
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	if len(s.Ignored) > 0 {
		log.Info("these directives of the config file do not apply to Brink", "directives", strings.Join(s.Ignored, " "))
	}
	n := &Node{settings: live, log: log, shut: shut}
	n.stopping, n.stop = context.WithCancel(context.Background())
	// Commands are registered by the steps before openStore, which makes the
	// engine's first client. The doors open last.
	for _, step := range []func() error{
		n.loadTLS,
		n.buildEngine,
		n.buildScripts,
		n.buildHub,
		n.buildStore,
		n.buildSessions,
		n.buildCluster,
		n.openStore,
		n.openPorts,
		n.openCluster,
		n.startJanitor,
		n.startLinks,
		n.startCluster,
		n.openCommands,
		func() error { assembled(); return nil },
		n.serveRESP,
		n.serveHTTP,
	} {
		if err := step(); err != nil {
			n.Close()
			return nil, err
		}
	}
	return n, nil
}

// onClose adds to what Close does, ahead of all that was added before.
func (n *Node) onClose(cleanup func()) { n.cleanups = append(n.cleanups, cleanup) }

func (n *Node) buildEngine() error {
	courtesy, err := wasm.NewCourtesy()
	if err != nil {
		return err
	}
	n.onClose(func() { _ = courtesy.Close() })
	n.engine = engine.New(engine.Config{
		Clock: timeOfDay, StepAside: courtesy.StepAside,
		Spaces: n.settings.Get().Databases, Apart: n.settings.Get().SpacesApart(), Families: family.All(),
	})
	n.onClose(n.engine.Close)
	n.settings.Follow(func(s *settings.Settings) { n.engine.SetLimits(s.Limits()) })
	n.settings.Follow(func(s *settings.Settings) { n.engine.SetStreamBlockEntries(s.StreamBlockEntries) })
	return nil
}

func (n *Node) buildScripts() (err error) {
	s := n.settings.Get()
	limits := scripts.Limits{Timeout: s.ScriptTimeout, Memory: s.ScriptMemory, WholeNode: s.ScriptScope == engine.ScopeNode}
	if n.scripts, err = scripts.New(n.engine, limits, n.log); err != nil {
		return err
	}
	n.onClose(func() { _ = n.scripts.Close() })
	return nil
}

func (n *Node) buildHub() error {
	n.hub = session.NewHub(n.engine, n.settings, n.log)
	return nil
}

func (n *Node) buildSessions() error {
	n.resp = respdoor.NewServer(n.hub, n.log, n.engine.StepAside)
	n.resp.TLS = n.serverTLS
	n.admin = admin.Register(admin.Node{
		Engine: n.engine, Hub: n.hub, Version: Version(), Traffic: n.resp.Traffic,
		Persistence: n.store.Report, PrepareStop: n.store.PrepareStop, Stop: n.stop,
	})
	n.links = edgehost.Register(n.engine, n.hub, n.admin)
	n.reportScripts()
	return nil
}

func (n *Node) serveRESP() error {
	n.onClose(func() {
		n.respPorts.close()
		n.hub.Close()
		n.resp.Wait()
	})
	return n.resp.Serve(n.respPorts)
}

// Addr returns the host:port at which Redis clients reach the node, or "" if that port is closed.
func (n *Node) Addr() string { return n.respPorts.address() }

// Stopping is closed when a client has sent SHUTDOWN, or Close has been called.
// The node serves on until Close.
func (n *Node) Stopping() <-chan struct{} { return n.stopping.Done() }

// Close stops accepting clients, lets running commands finish and their replies
// go out, and frees the node. No goroutine of the node outlives it.
func (n *Node) Close() {
	n.closing.Do(func() {
		n.stop()
		for _, cleanup := range slices.Backward(n.cleanups) {
			cleanup()
		}
	})
}
