// Package client talks to a Brink node over WebSocket.
//
// Calls from all goroutines share one socket, and those that wait for it travel
// in one message. When the socket breaks the client resumes its session on a
// new one, so that no command is lost and none runs twice. If it cannot, the
// error's code is UNKNOWN for what was sent, and TRYAGAIN for what was not.
package client

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/redial"
	"github.com/brinkcache/brink/engine"
)

// maxSpares sockets are kept for the next blocking commands.
const maxSpares = 16

// Options configure a Client.
type Options struct {
	// Token is the node's own, a minted one, or "user:password".
	Token string
	// NewToken, if set, gives the token for each new socket instead, so that the client outlives a minted one.
	NewToken func() string
	// TLS is for wss:// URLs. With nil, the system's authorities are trusted.
	TLS *tls.Config
	// Space is the number that SELECT would take.
	Space int
	// NearCacheBytes, unless zero, is about how much memory Do may use to keep the replies of reads of one key.
	// They are at most the node's max-staleness old, and show the client's own writes.
	NearCacheBytes int
	// Log, unless nil, hears of connections made and lost.
	Log *slog.Logger
}

// A Client is a [command.Runner], and safe for concurrent use. What would
// change its shared session, such as SELECT or WATCH, is refused.
type Client struct {
	dialer redial.Dialer
	space  int
	shared *conn

	mu     sync.Mutex
	conns  map[*conn]struct{} // nil once closed
	spares []*conn
}

// Dial connects to a node, such as ws://localhost:7379. Commas separate
// alternatives. ctx bounds only the first connection. Close the client when done.
func Dial(ctx context.Context, urls string, options Options) (*Client, error) {
	c := &Client{space: options.Space, conns: map[*conn]struct{}{}, dialer: redial.Dialer{
		URLs: strings.Fields(strings.ReplaceAll(urls, ",", " ")), Token: func() string { return options.Token },
		TLS: options.TLS, Gate: new(engine.Log), Log: options.Log,
	}}
	if len(c.dialer.URLs) == 0 || slices.ContainsFunc(c.dialer.URLs, isNoNode) {
		return nil, errors.New("a node's URL is like ws://localhost:7379 or wss://cache.example.com, with its HTTP port")
	}
	if options.NewToken != nil {
		c.dialer.Token = options.NewToken
	}
	if options.Log == nil {
		c.dialer.Log = slog.New(slog.DiscardHandler)
	}
	c.shared, _ = c.open(options.NearCacheBytes)
	c.shared.mu.Lock()
	err := c.shared.await(ctx, func() error {
		if c.shared.failures < len(c.dialer.URLs) {
			return nil
		}
		return c.shared.down
	})
	c.shared.mu.Unlock()
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func isNoNode(address string) bool {
	u, err := url.Parse(address)
	return err != nil || u.Host == "" || !slices.Contains([]string{"ws", "wss", "http", "https"}, u.Scheme)
}

// Close ends all that the client is doing, and waits for its goroutines.
func (c *Client) Close() {
	c.mu.Lock()
	conns := slices.Collect(maps.Keys(c.conns))
	c.conns, c.spares = nil, nil
	c.mu.Unlock()
	var closing sync.WaitGroup
	for _, conn := range conns {
		closing.Go(conn.close)
	}
	closing.Wait()
}

// open starts a connection for one caller's use, until drop or Close.
func (c *Client) open(nearBytes int) (*conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conns == nil {
		return nil, ErrClosed
	}
	opened := newConn(c.dialer, c.space, nearBytes)
	c.conns[opened] = struct{}{}
	return opened, nil
}

func (c *Client) drop(used *conn) {
	used.close()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.conns, used)
}

func (c *Client) takeSpare() (*conn, error) {
	c.mu.Lock()
	if last := len(c.spares) - 1; last >= 0 {
		defer c.mu.Unlock()
		spare := c.spares[last]
		c.spares = c.spares[:last]
		return spare, nil
	}
	c.mu.Unlock()
	return c.open(0)
}

func (c *Client) returnSpare(spare *conn) {
	c.mu.Lock()
	kept := c.conns != nil && len(c.spares) < maxSpares
	if kept {
		c.spares = append(c.spares, spare)
	}
	c.mu.Unlock()
	if !kept {
		c.drop(spare)
	}
}

// Do runs a command, whose words are strings, byte slices or numbers. One that
// blocks gets a socket to itself. If ctx ends first, the command may still run.
func (c *Client) Do(ctx context.Context, args ...any) command.Value {
	all, err := spell([][]any{args})
	switch {
	case err != nil:
		return command.Fail(err)
	case c.shared.near != nil && cacheable(all[0]):
		return c.shared.read(ctx, all[0])
	}
	return c.run(ctx, all)[0]
}

// Pipeline runs commands in order, in one round trip, and returns a reply for each.
func (c *Client) Pipeline(ctx context.Context, commands ...[]any) []command.Value {
	all, err := spell(commands)
	if err != nil || len(all) == 0 {
		return failAll(err, len(commands))
	}
	return c.run(ctx, all)
}

func failAll(err error, count int) []command.Value {
	return slices.Repeat([]command.Value{command.Fail(err)}, count)
}

func (c *Client) run(ctx context.Context, commands [][][]byte) []command.Value {
	if !slices.ContainsFunc(commands, command.MayWait) {
		return c.shared.run(ctx, commands, false)
	}
	spare, err := c.takeSpare()
	if err != nil {
		return failAll(err, len(commands))
	}
	defer c.returnSpare(spare)
	if c.shared.near != nil {
		defer c.shared.forgetWrites(commands)
	}
	return spare.run(ctx, commands, true)
}

// Multi runs commands as one transaction, and returns the list of their replies.
func (c *Client) Multi(ctx context.Context, commands ...[]any) command.Value {
	all, err := spell(commands)
	if err != nil {
		return command.Fail(err)
	}
	replies := c.shared.run(ctx, transaction(all...), false)
	last := replies[len(replies)-1]
	if command.Code(last.Err()) == "EXECABORT" {
		first := slices.IndexFunc(replies, func(v command.Value) bool { return v.Err() != nil })
		if first < len(replies)-1 {
			return command.Fail(engine.Errorf("EXECABORT Transaction discarded because of: %v", replies[first].Err()))
		}
	}
	return last
}

func transaction(commands ...[][]byte) [][][]byte {
	return slices.Concat([][][]byte{{[]byte("multi")}}, commands, [][][]byte{{[]byte("exec")}})
}

func spell(commands [][]any) (all [][][]byte, err error) {
	var words command.Words
	all = make([][][]byte, len(commands))
	for i, args := range commands {
		if all[i], err = words.Add(args); err == nil {
			err = command.CheckShareable(all[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}
