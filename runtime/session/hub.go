package session

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/pubsub"
	"github.com/brinkcache/brink/runtime/access"
	"github.com/brinkcache/brink/runtime/hotkeys"
	"github.com/brinkcache/brink/runtime/settings"
	"github.com/brinkcache/brink/runtime/tracking"
)

// A Hub is all of a node's sessions, and what they share. It is safe for concurrent use.
type Hub struct {
	// NewExecutor gives each session its executor. It is Owner unless it is
	// replaced before the first Open.
	NewExecutor func(*Session) Executor
	// Edge, if set before the first Open, says that the node has an upstream.
	// Otherwise a command that cannot wait may go straight to the engine, past the executor.
	Edge bool
	// Member, if set before the first Open, says that the node is one of a cluster.
	Member bool
	// CatchUp, at an edge, calls done once the owner has all that the edge has asked so far.
	CatchUp func(done func(error))
	// Signpost must be set, before the first Open, if the engine is ever given a Placement.
	Signpost Signpost
	// IsReplica, if set before the first Open, reports whether the node follows a primary.
	IsReplica func() bool
	// Access says who clients are.
	Access *access.Authority

	engine   *engine.Engine
	settings *settings.Live
	log      *slog.Logger
	started  time.Time
	broker   *pubsub.Broker
	tracking *tracking.Table
	open     sync.WaitGroup
	totals   totals
	holders  holders
	slow     SlowLog
	hotKeys  *hotkeys.Tracker

	// These are replaced under mu, and read without it.
	pause    atomic.Pointer[pause]
	monitors atomic.Pointer[[]*Session]

	mu       sync.Mutex
	sessions map[int64]*Session
	forEdges int // of the sessions
	lastID   int64
	closed   bool
}

// NewHub registers the sessions' commands with an engine that has no client yet.
func NewHub(e *engine.Engine, live *settings.Live, log *slog.Logger) *Hub {
	h := &Hub{NewExecutor: Owner, engine: e, settings: live, log: log, started: time.Now(), sessions: map[int64]*Session{}}
	h.broker, h.tracking = pubsub.NewBroker(), tracking.NewTable(e)
	h.hotKeys = hotkeys.New()
	h.monitors.Store(new([]*Session))
	for _, family := range []engine.Family{
		loginCommands(), clientCommands(), trackingCommands(), transactionCommands(), subscriptionCommands(), replicaCommands(), h.broker.Family(),
	} {
		e.Register(family)
	}
	live.Follow(h.apply)
	h.Access = access.New(e, live)
	h.Access.Users.Follow(func(acl.Change) {
		for _, s := range h.all() {
			s.review()
		}
	})
	return h
}

func (h *Hub) apply(s *settings.Settings) {
	h.slow.apply(s)
	h.tracking.Limit(s.MaxTrackedKeys)
	notify := s.Notify
	if !notify.Keyspace && !notify.Keyevent {
		notify.Classes = 0
	}
	h.engine.Listen(notify.Classes, h.broker.Notifier(notify.Keyspace, notify.Keyevent))
}

// Broker returns the node's pub/sub broker.
func (h *Hub) Broker() *pubsub.Broker { return h.broker }

// Tracking returns the table of what clients and edges track.
func (h *Hub) Tracking() *tracking.Table { return h.tracking }

// SlowLog returns the log of slow commands.
func (h *Hub) SlowLog() *SlowLog { return &h.slow }

// HotKeys returns the tracker of the sessions' load.
func (h *Hub) HotKeys() *hotkeys.Tracker { return h.hotKeys }

// Settings returns the node's settings.
func (h *Hub) Settings() *settings.Live { return h.settings }

// Uptime returns how long ago the hub was made.
func (h *Hub) Uptime() time.Duration { return time.Since(h.started) }

// The reasons for which Open refuses.
const (
	ErrTooManyClients engine.Error = "ERR max number of clients reached"
	ErrShuttingDown   engine.Error = "ERR the node is shutting down"
)

// Open starts a session in space 0. The door must Close it.
func (h *Hub) Open(options Options) (*Session, error) {
	options.Routed = h.Edge || h.Member && options.Routed
	s := &Session{hub: h, options: options, opened: h.Uptime()}
	s.out = output{Reply: options.Out, session: s}
	s.modes = s.initialModes()
	s.client = h.engine.NewClient(s)
	s.client.OnCaught = h.totals.addError
	s.stopwatch.countdown, s.stopwatch.weight = h.hotKeys.Draw()
	s.client.OnDenied = func(denial *engine.Denial) { s.logDenial(denial, "lua") }
	s.client.Sleeper, s.client.Detours = sleeper{s}, true
	s.publish()
	if err := h.add(s); err != nil {
		h.totals.update(func(t *Totals) { t.Rejected++ })
		return nil, err
	}
	h.totals.update(func(t *Totals) { t.Opened++ })
	s.executor = h.NewExecutor(s)
	s.become(options.Identity)
	return s, nil
}

func (h *Hub) add(s *Session) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
		return ErrShuttingDown
	case !s.options.ForEdge && len(h.sessions)-h.forEdges >= h.settings.Get().MaxClients:
		return ErrTooManyClients
	}
	h.lastID++
	h.forEdges += int(engine.OneIf(s.options.ForEdge))
	s.id = h.lastID
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	h.sessions[s.id] = s
	h.open.Add(1)
	return nil
}

func (h *Hub) remove(s *Session) {
	if cause := context.Cause(s.ctx); !errors.Is(cause, context.Canceled) {
		h.log.Warn("disconnected a client", "id", s.id, "address", s.options.Remote, "cause", cause)
		h.totals.update(func(t *Totals) { t.countClosed(cause) })
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.sessions, s.id)
	h.forEdges -= int(engine.OneIf(s.options.ForEdge))
	h.open.Done()
}

func (h *Hub) all() []*Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.AppendSeq(make([]*Session, 0, len(h.sessions)), maps.Values(h.sessions))
}

// find returns the session with an ID, or nil.
func (h *Hub) find(id int64) *Session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.sessions[id]
}

// loginTimeout keeps strangers from holding on to the places that maxclients allows.
const loginTimeout = 30 * time.Second

// DropIdle disconnects the clients that have been idle, or have not logged in,
// for too long. Call it about once a second.
func (h *Hub) DropIdle() {
	timeout := h.settings.Get().IdleTimeout
	for _, s := range h.all() {
		if s.client.Rights().Who().Expires != 0 { // The clock that its timer was set by may have been corrected.
			s.review()
		}
		if s.options.Expires && s.observe().overdue(timeout) {
			s.Kill(context.Canceled)
		}
	}
}

// shutdownGrace is how long clients get to read the replies that they are owed.
// It is within the 10 s that container runtimes allow by default.
const shutdownGrace = 5 * time.Second

// Close lets each session finish its running command and send what it owes,
// and returns once the doors have closed them all.
func (h *Hub) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	sessions := h.all()
	for _, s := range sessions {
		s.End()
	}
	h.endPause(h.pause.Load())
	impatience := time.AfterFunc(shutdownGrace, func() {
		for _, s := range sessions {
			s.Kill(ErrShuttingDown)
		}
	})
	defer impatience.Stop()
	h.open.Wait()
}
