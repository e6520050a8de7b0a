// Package mesh is how owners reach one another: WebSockets for what flows, and
// JSON over HTTP for single questions. Both are under /peer/ on the HTTP port,
// and open only to the node's own token.
package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/socket"
)

const (
	// Prefix starts the path of all that a Server serves.
	Prefix = "/peer/"

	// ToHeader names the node that a request is for, so that another at its address refuses it.
	ToHeader = "Brink-To"
	// FromHeader names the node that sends it.
	FromHeader = "Brink-From"

	// dialLimit bounds the opening of a socket.
	dialLimit = 2 * time.Second
	// idleLimit is shorter than the time for which a node keeps an idle connection.
	idleLimit = 5 * time.Second
)

// A Peer is a node to reach. With an empty ID, it is whichever is at the URL.
type Peer struct{ ID, URL string }

// endpoint returns the URL of a service, with ws or http as the start of its scheme.
func (p Peer) endpoint(scheme, service string) (string, error) {
	u, err := url.Parse(p.URL)
	if err != nil || u.Scheme != "ws" && u.Scheme != "wss" {
		return "", fmt.Errorf("%q is not a node's URL, such as ws://host:7379", p.URL)
	}
	u.Scheme = scheme + strings.TrimPrefix(u.Scheme, "ws")
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/ws") + Prefix + service
	return u.String(), nil
}

// A Client reaches other nodes. It is safe for concurrent use.
type Client struct {
	from  string
	token func() string
	tls   *tls.Config
	http  *http.Client
}

// NewClient returns the client of the node with an ID, which may be empty. With a nil secure, the system's authorities are trusted.
func NewClient(from string, token func() string, secure *tls.Config) *Client {
	return &Client{from: from, token: token, tls: secure, http: &http.Client{
		Transport: &http.Transport{TLSClientConfig: secure, IdleConnTimeout: idleLimit},
		// A redirect would take the token to a host that nobody named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close ends the connections that are kept for later calls.
func (c *Client) Close() { c.http.CloseIdleConnections() }

func (c *Client) header(to Peer) http.Header {
	return http.Header{"Authorization": {"Bearer " + c.token()}, ToHeader: {to.ID}, FromHeader: {c.from}}
}

// Dial opens a socket to a service that the peer has given to Accept. It is aborted when ctx is done.
func (c *Client) Dial(ctx context.Context, to Peer, service string) (*socket.Socket, error) {
	address, err := to.endpoint("ws", service)
	if err != nil {
		return nil, err
	}
	opening, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	sock, err := socket.DialWith(opening, address, c.tls, c.header(to))
	if err == nil {
		sock.Format = frame.Exact
		sock.AbortWith(ctx)
	}
	return sock, err
}

// A Server answers other nodes. Its methods are safe for concurrent use.
type Server struct {
	id     string
	admits func(token string) bool
	routes *http.ServeMux

	ctx  context.Context
	stop context.CancelFunc

	mu      sync.Mutex // orders running.Add before running.Wait
	running sync.WaitGroup
}

// NewServer returns the server of the node with an ID. admits says whether a token is the node's own.
func NewServer(id string, admits func(token string) bool) *Server {
	s := &Server{id: id, admits: admits, routes: http.NewServeMux()}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.routes.HandleFunc(Prefix, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "this node was not started with --cluster, or is not in one yet", http.StatusNotFound)
	})
	return s
}

// Accept serves each socket that is dialled to a service. The socket is aborted when ctx is done, and closed when serve returns.
func (s *Server) Accept(service string, serve func(ctx context.Context, sock *socket.Socket)) {
	s.routes.HandleFunc("GET "+Prefix+service, func(w http.ResponseWriter, r *http.Request) {
		sock, err := socket.Accept(w, r)
		if err != nil {
			return
		}
		defer sock.Close()
		sock.Format = frame.Exact
		sock.SetDeadline(time.Time{})
		sock.AbortWith(s.ctx)
		serve(s.ctx, sock)
	})
}

var errClosed = errors.New("the node is shutting down")

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch to := r.Header.Get(ToHeader); {
	case !s.admits(token):
		http.Error(w, "that is not this node's token", http.StatusUnauthorized)
	case to != "" && to != s.id:
		http.Error(w, "another node is now at this address", http.StatusMisdirectedRequest)
	case !s.enter():
		http.Error(w, errClosed.Error(), http.StatusServiceUnavailable)
	default:
		defer s.running.Done()
		s.routes.ServeHTTP(w, r)
	}
}

func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.running.Add(1)
	return true
}

// Close ends all that is being served, and waits for it.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
}
