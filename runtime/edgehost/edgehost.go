// Package edgehost joins a node's sessions to package edge: it opens sessions
// for the WebSocket door, and gives them the executor that the node's role needs.
package edgehost

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/brinkcache/brink/edge"
	"github.com/brinkcache/brink/edge/claim"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/edge/quota"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/admin"
	"github.com/brinkcache/brink/runtime/session"
)

// A Host is safe for concurrent use, once it has started.
type Host struct {
	engine  *engine.Engine
	hub     *session.Hub
	node    *edge.Node
	claims  *claim.Table
	elapsed func() time.Duration // by the clock of Build, and zero before
	member  edge.Cluster         // nil outside a cluster
	ownURL  string
	layout  atomic.Pointer[topology.Map]
}

// Register adds the commands and figures of links to a node whose engine has no
// client yet. At an edge, it makes all spaces partial that are not declared local.
func Register(e *engine.Engine, hub *session.Hub, info *admin.Admin) *Host {
	h := &Host{engine: e, hub: hub, elapsed: func() time.Duration { return 0 }}
	s := hub.Settings().Get()
	hub.Edge = len(s.Upstream) > 0
	for i := range e.Spaces() {
		if hub.Edge && !s.Space(i).Local {
			e.Space(i).MakePartial()
		}
	}
	h.claims = claim.NewTable(e, func() int { return hub.Settings().Get().MaxClaims })
	grants := quota.NewGrants(s.MaxStaleness, func() time.Duration { return h.elapsed() })
	for _, family := range []engine.Family{waitEdgesCommand(), grants.Family(), h.claims.Family()} {
		e.Register(family)
	}
	hub.NewExecutor = h.newExecutor
	info.AddInfo("Edge", h.report)
	return h
}

// Build returns the node's links, for the caller to start and to close after
// the hub. It must follow all registering of commands, and precede the first session.
func (h *Host) Build(clock func() time.Time, log *slog.Logger) (*edge.Node, error) {
	machine, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		return nil, err
	}
	built := clock()
	h.elapsed = func() time.Duration { return clock().Sub(built) }
	live := h.hub.Settings()
	s := live.Get()
	h.node = edge.New(edge.Config{
		Engine: h.engine, Broker: h.hub.Broker(), Users: h.hub.Access.Users, Host: h, Clock: clock, Log: log,
		Upstream: s.Upstream, Cluster: h.member, OwnURL: h.ownURL, MaxStaleness: s.MaxStaleness, ServeStale: s.ServeStale,
		UpstreamToken:  func() string { return cmp.Or(live.Get().UpstreamToken, live.Get().Token) },
		MaxRecordBytes: int64(machine / recordShare),
		OnLapse:        h.hub.InvalidateAll,
		Changes:        h.hub.Tracking().Listen,
		OnReset: func() {
			h.hub.DropSubscribers(func(space int) bool { return h.hub.Member || h.engine.Space(space).Partial() })
		},
	})
	if h.hub.Edge {
		h.hub.CatchUp, h.hub.Tracking().Upstream = h.node.CatchUp, h.node.UpstreamChanges
	}
	h.hub.Access.Clock = h.node.OwnerTime
	return h.node, nil
}

// recordShare is the fraction of the machine's memory that may go to recording which edge holds which key.
const recordShare = 8

// Admit implements guest.Host.
func (h *Host) Admit(token string) (engine.Identity, error) { return h.hub.Access.Admit(token) }

// Open implements guest.Host.
func (h *Host) Open(o guest.SessionOptions) (guest.Session, error) {
	s, err := h.hub.Open(session.Options{
		Door: o.Door, Full: o.Full, Out: o.Out, Remote: o.Remote, Local: o.Local, ForEdge: o.ForEdge, InProcess: o.InProcess,
		Authenticated: true, Identity: o.Identity, OnRights: o.OnRights, Routed: !o.ForEdge, MayLease: !o.ForEdge, OnRedirect: o.OnRedirect,
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (h *Host) report(r *admin.Report) {
	f := h.node.Figures()
	r.Add("edges", f.Edges)
	for i, e := range f.Roster {
		r.Add(fmt.Sprint("edge", i), fmt.Sprintf("addr=%s,leased=%d,idle_ms=%d,keys=%d,backlog_bytes=%d",
			e.Address, engine.OneIf(e.Leased), e.Idle.Milliseconds(), e.Keys, e.BacklogBytes))
	}
	r.Add("edge_record_bytes", f.RecordBytes)
	r.Add("followed_streams", f.Streams)
	r.Add("watched_commands", f.Queries)
	if !h.hub.Edge {
		return
	}
	link := "down"
	if f.Upstream.Linked == f.Upstream.Owners {
		link = "up"
	}
	r.Add("upstream_link", link)
	r.Add("upstream_owners", f.Upstream.Owners)
	r.Add("upstream_owners_linked", f.Upstream.Linked)
	r.Add("upstream_round_trip_usec", f.Upstream.RoundTrip.Microseconds())
	r.Add("upstream_lag_ms", f.Upstream.Age.Milliseconds())
	r.Add("upstream_lag_limit_ms", f.Upstream.Bound.Milliseconds())
	r.Add("upstream_requests", f.Upstream.Requests)
	r.Add("upstream_repeats", f.Upstream.Repeats)
	r.Add("upstream_resumes", f.Upstream.Resumes)
	r.Add("upstream_resets", f.Upstream.Resets)
	r.Add("copies_fetched", f.Upstream.Fills)
	r.Add("copies_invalidated", f.Upstream.Drops)
	r.Add("copies_evicted", f.Upstream.Evictions)
}
