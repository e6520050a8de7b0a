package host

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/exchange"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/settings"
)

// Settings are named and spelt as the flags of `brink serve`, without the dashes.
type Settings map[string]string

// embeddedCacheShare is a cache's maxmemory unless that is set. The program
// needs memory too, and its collector may let the heap grow to twice the data.
const embeddedCacheShare = "25%"

// Embed starts a node for this program's own use: an edge if the settings name
// an upstream, and else an owner. It opens only the ports that they name.
// Close it when done. A nil log discards.
func Embed(named Settings, log *slog.Logger) (*Node, error) {
	s, shut := settings.Default(), map[string]bool{"port": true, "http-port": true}
	s.Port, s.HTTPPort = 0, 0
	sized := false
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if err := s.Set(name, named[name]); err != nil {
			return nil, fmt.Errorf("setting %s: %w", name, err)
		}
		delete(shut, strings.ToLower(name))
		sized = sized || strings.EqualFold(name, "maxmemory")
	}
	if !sized && s.Dir == "" {
		if err := s.Set("maxmemory", embeddedCacheShare); err != nil {
			return nil, err
		}
	}
	return start(s, log, shut, func() {})
}

// Commands runs commands in one of a node's spaces, on the caller's goroutine
// and with no socket or encoding in between. It is a [command.Runner], and safe
// for concurrent use. What needs a connection of its own, such as SELECT or
// SUBSCRIBE, is refused. A context only ends a wait, for a key or another node.
type Commands struct {
	exchanges *exchange.Pool
	space     int
}

// Space returns the Commands of a space. The node's own are those of space 0.
func (n *Node) Space(index int) (*Commands, error) {
	if index < 0 || index >= n.engine.Spaces() {
		return nil, engine.ErrBadSpace
	}
	return &Commands{exchanges: n.exchanges, space: index}, nil
}

func (n *Node) openCommands() error {
	n.Commands = &Commands{exchanges: exchange.NewPool(n.links, guest.SessionOptions{Remote: "embedded", Local: "embedded", InProcess: true}, 3)}
	return nil
}

// Do runs a command, whose words are strings, byte slices or numbers.
func (c *Commands) Do(ctx context.Context, args ...any) command.Value {
	e, err := c.exchanges.Take()
	if err != nil {
		return command.Fail(err)
	}
	defer c.exchanges.Return(e)
	return e.Do(ctx, c.space, args)
}

// Pipeline runs commands in order, and returns a reply for each. At an edge they share their round trips.
func (c *Commands) Pipeline(ctx context.Context, commands ...[]any) []command.Value {
	replies, err := c.runAll(ctx, commands, (*exchange.Exchange).RunEach)
	if err != nil {
		return slices.Repeat([]command.Value{command.Fail(err)}, len(commands))
	}
	return replies
}

// Multi runs commands as one transaction, and returns the list of their replies.
func (c *Commands) Multi(ctx context.Context, commands ...[]any) command.Value {
	replies, err := c.runAll(ctx, commands, (*exchange.Exchange).RunAtomic)
	if err != nil {
		return command.Fail(err)
	}
	return replies[0]
}

func (c *Commands) runAll(ctx context.Context, commands [][]any, run func(*exchange.Exchange, context.Context, []engine.Call, engine.Reply) error) ([]command.Value, error) {
	e, err := c.exchanges.Take()
	if err != nil {
		return nil, err
	}
	defer c.exchanges.Return(e)
	e.Client().Select(c.space)
	calls := make([]engine.Call, len(commands))
	for i, args := range commands {
		words, err := e.Words.Add(args)
		if err != nil {
			return nil, err
		}
		calls[i] = e.Resolve(words)
	}
	var replies command.Builder
	err = run(e, ctx, calls, &replies)
	return replies.Values, err
}
