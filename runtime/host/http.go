package host

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/dashboard"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/rest"
)

const (
	// requestLimit is how long a stranger may take over a request, or its response.
	requestLimit = 10 * time.Second
	// idleLimit outlasts the minute for which load balancers keep a connection, so that none sends on one that is closing.
	idleLimit = 75 * time.Second
	// maxHeaderBytes has room for a browser's cookies.
	maxHeaderBytes = 32 << 10
	// minHTTPConnections leaves room for probes and edges, however low maxclients is.
	minHTTPConnections = 64
	// responseGrace is how long the responses of finished commands get to leave at shutdown.
	responseGrace = time.Second
)

func (n *Node) startLinks() error {
	if member := n.Cluster(); member != nil {
		n.links.Join(member, n.WebSocketURL())
	}
	n.owners.Listen(n.links)
	links, err := n.links.Build(time.Now, n.log)
	if err != nil {
		return err
	}
	n.honourEarlierLeases(links)
	driver := links.Start(Version(), n.upstreamTLS)
	n.webSockets = driver.Handler()
	n.onClose(driver.Close)
	return nil
}

// serveHTTP must follow serveRESP, so that it stops accepting before the sessions end.
func (n *Node) serveHTTP() error {
	commands := n.links.NewREST()
	routes := http.NewServeMux()
	routes.Handle("GET /ws", n.webSockets)
	routes.Handle(mesh.Prefix, n.owners.Handler())
	routes.Handle("GET /metrics", commands.Guard(n.admin.Metrics()))
	routes.Handle("GET /healthz", probe(func() error { return nil }))
	routes.Handle("GET /healthz/ready", probe(n.Ready))
	dashboard.Register(routes)
	server := &http.Server{
		Handler:     rest.AllowOrigins(func() []string { return n.settings.Get().AllowedOrigins }, n.orElse(routes, commands)),
		ReadTimeout: requestLimit, IdleTimeout: idleLimit, MaxHeaderBytes: maxHeaderBytes,
		ConnState: n.limitConnections(),
		ErrorLog:  slog.NewLogLogger(n.log.Handler(), slog.LevelWarn),
	}
	var serving sync.WaitGroup
	for _, listener := range n.httpPorts {
		serving.Go(func() { _ = server.Serve(n.secured(listener)) })
	}
	n.onClose(func() {
		n.httpPorts.close()
		commands.Close()
		n.exchanges.Close()
		n.hub.Close()
		lastResponses, cancel := context.WithTimeout(context.Background(), responseGrace)
		defer cancel()
		_ = server.Shutdown(lastResponses)
		_ = server.Close()
		serving.Wait()
	})
	return nil
}

// limitConnections closes the HTTP connections beyond maxclients. One that has become a WebSocket is counted as a session instead.
func (n *Node) limitConnections() func(net.Conn, http.ConnState) {
	var open atomic.Int64
	return func(conn net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			if open.Add(1) > int64(max(n.settings.Get().MaxClients, minHTTPConnections)) {
				_ = conn.Close()
			}
		case http.StateHijacked, http.StateClosed:
			open.Add(-1)
		case http.StateActive, http.StateIdle:
		}
	}
}

// orElse gives commands the requests that match no route, with their paths as they were sent. It sets its own deadlines.
func (n *Node) orElse(routes *http.ServeMux, commands http.Handler) http.Handler {
	routes.Handle("/", commands) // A match is quicker to find than that there is none.
	isRouted := func(r *http.Request) bool {
		// The routes would take /set/../healthz for one of theirs.
		if name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); n.engine.Commands().Lookup([]byte(name)) != nil {
			return false
		}
		_, pattern := routes.Handler(r)
		return pattern != "/"
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isRouted(r) {
			commands.ServeHTTP(w, r)
			return
		}
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(requestLimit))
		routes.ServeHTTP(w, r)
	})
}

func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		} else {
			_, _ = io.WriteString(w, "ok\n")
		}
	})
}

// Ready returns why the node should be sent no traffic now, if there is a reason.
func (n *Node) Ready() error {
	if n.stopping.Err() != nil {
		return errors.New("the node is shutting down")
	}
	if len(n.settings.Get().Upstream) > 0 {
		return n.links.Ready()
	}
	return n.owners.Ready()
}

// HTTPAddr returns the host:port of the node's HTTP listener, or "" if that port is closed.
func (n *Node) HTTPAddr() string { return n.httpPorts.address() }

// WebSocketURL returns the URL at which WebSocket clients and edges reach the node.
func (n *Node) WebSocketURL() string { return n.scheme("ws") + n.HTTPAddr() + "/ws" }

// DashboardURL returns the address of the dashboard. It holds the token only if that was made at the start.
func (n *Node) DashboardURL() string {
	address := n.scheme("http") + n.HTTPAddr() + "/ui"
	if n.settings.Get().Token == "" {
		address += "#token=" + n.Token()
	}
	return address
}

// Token returns what clients must present: the token setting or, without one, a token made at start.
func (n *Node) Token() string { return n.hub.Access.Token() }
