// Package rest runs commands that come as HTTP requests, in the REST protocol
// of Upstash. docs/rest.md describes it.
package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/exchange"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/engine"
)

const (
	// MaxBodyBytes is the limit of Upstash's smaller plans, so what runs there runs here.
	MaxBodyBytes = 10 << 20
	// MaxRepliesBytes ends a pipeline that asks for the same large value many times.
	MaxRepliesBytes = 128 << 20
	// sendLimit is how long a client may take to read a response, or an event.
	sendLimit = 10 * time.Second
	// slowestBytesPerSecond gives a large one longer: it is a poor mobile link.
	slowestBytesPerSecond = 64 << 10
	// shapes is the version of RESP whose nesting the results have.
	shapes = 2
	// address stands, in CLIENT LIST and MONITOR, for the callers who share a session.
	address = "rest"
)

// Config says how to build a Server.
type Config struct {
	Host guest.Host
	// CatchUp, at an edge, calls done once the edge knows of all that the owner has written so far.
	CatchUp func(done func(error))
}

// A Server is the handler of all REST routes. It must see paths as they were
// sent, which http.ServeMux would tidy.
type Server struct {
	host      guest.Host
	exchanges *exchange.Pool
	tokens    *syncTokens
	responses sync.Pool
}

// NewServer returns a server. Close it before the host's sessions are ended.
func NewServer(config Config) *Server {
	return &Server{
		host: config.Host, exchanges: exchange.NewPool(config.Host, guest.SessionOptions{Remote: address, Local: address}, shapes), tokens: newSyncTokens(config.CatchUp),
		responses: sync.Pool{New: func() any { return new(response) }},
	}
}

// Close ends the idle sessions.
func (s *Server) Close() { s.exchanges.Close() }

// A refusal is an error with its own HTTP status.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// statusOf tells the errors of a node that cannot serve now from those of a bad request.
func statusOf(err error) int {
	if r, is := errors.AsType[*refusal](err); is {
		return r.status
	}
	switch command.Code(err) {
	case "STALE", "TRYAGAIN", "CLUSTERDOWN", "UNKNOWN":
		return http.StatusServiceUnavailable
	case "WRONGPASS": // The token has expired since it was admitted.
		return http.StatusUnauthorized
	}
	return http.StatusBadRequest
}

func fail(w http.ResponseWriter, err error) {
	body := append(appendText([]byte(`{"error":`), err.Error()), '}')
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = http.NewResponseController(w).SetWriteDeadline(sendDeadline(0))
	w.WriteHeader(statusOf(err))
	_, _ = w.Write(body)
}

func unavailable(err error) error { return refuse(http.StatusServiceUnavailable, "%v", err) }

// Guard lets only requests with the node's own token through to next.
func (s *Server) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch identity, admitted := s.admit(w, r); {
		case !admitted:
		case identity != engine.Identity{}:
			fail(w, refuse(http.StatusForbidden, "NOPERM this needs the node's own token"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

const errNoToken engine.Error = "NOAUTH no token: send the header Authorization: Bearer TOKEN"

// admit answers a stranger, whose body is never read.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) (identity engine.Identity, admitted bool) {
	scheme, token, _ := strings.Cut(header(r, "Authorization"), " ")
	if token = strings.TrimLeft(token, " "); !strings.EqualFold(scheme, "bearer") {
		token = r.URL.Query().Get(tokenParameter)
	}
	err := error(errNoToken)
	if token != "" {
		if identity, err = s.host.Admit(token); err == nil {
			return identity, true
		}
	}
	status := http.StatusUnauthorized
	if command.Code(err) == "TRYAGAIN" {
		status = http.StatusServiceUnavailable
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	w.Header().Set("Connection", "close")
	fail(w, &refusal{status, err.Error()})
	return identity, false
}

// header is Header.Get for a name that is already canonical.
func header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

const methods = "GET, HEAD, POST, PUT"

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut:
	default:
		w.Header().Set("Allow", methods)
		fail(w, refuse(http.StatusMethodNotAllowed, "ERR the method must be one of %s", methods))
		return
	}
	identity, admitted := s.admit(w, r)
	if !admitted {
		return
	}
	q, err := readRequest(w, r)
	defer q.release()
	q.identity = identity
	switch {
	case err != nil:
	case q.route == eventStream:
		err = s.stream(w, r, identity, q.commands[0])
	default:
		err = s.run(w, r, &q)
	}
	if err != nil {
		fail(w, err)
	}
}

func (s *Server) run(w http.ResponseWriter, r *http.Request, q *request) error {
	token := header(r, syncHeader)
	out := s.responses.Get().(*response)
	defer s.responses.Put(out)
	out.begin(q)
	defer out.release()

	err := s.exchange(r.Context(), q, token, out)
	switch {
	case out.writes:
		w.Header()[syncHeader] = []string{s.tokens.issue()}
	case token != "": // A client keeps only the last that it was sent.
		w.Header()[syncHeader] = r.Header[syncHeader]
	}
	switch {
	case errors.Is(err, exchange.ErrFull):
		return refuse(http.StatusRequestEntityTooLarge, "ERR the replies so far are over %d bytes, so the rest of the pipeline was not run", MaxRepliesBytes)
	case err != nil:
		return unavailable(err)
	case out.keyReused:
		return refuse(http.StatusUnprocessableEntity, "%v", engine.ErrKeyReused)
	}
	out.send(w)
	return nil
}

func (s *Server) exchange(ctx context.Context, q *request, syncToken string, out *response) error {
	e, err := s.exchanges.Take()
	if err != nil {
		return err
	}
	defer s.exchanges.Return(e)
	if e.Assume(q.identity); e.Client().Space().Partial() {
		if err := s.tokens.catchUp(ctx, syncToken); err != nil {
			return err
		}
	}
	out.calls = slices.Grow(out.calls[:0], len(q.commands))[:len(q.commands)]
	calls := out.calls
	for i, words := range q.commands {
		calls[i] = e.Resolve(words)
		out.writes = out.writes || calls[i].Spec != nil && calls[i].Spec.Flags&(engine.ReadOnly|engine.Local) == 0
	}
	if q.key != "" {
		q.ticket(calls)
	}
	switch q.route {
	case pipeline:
		return e.RunEach(ctx, calls, out)
	case transaction:
		return e.RunAtomic(ctx, calls, out)
	}
	return e.Run(ctx, &calls[0], out)
}
