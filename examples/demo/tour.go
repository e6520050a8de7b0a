package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/runtime/host"
)

//go:embed token_bucket.lua
var tokenBucket string

const (
	bucketSize      = 5
	refillPerSecond = 0.1
	requests        = 8

	// tourLimit ends a tour that is stuck.
	tourLimit = 30 * time.Second
)

// A guide is ordinary clients of both nodes.
type guide struct {
	out                io.Writer
	edgeNode           *host.Node
	owner, edge, local *redis.Client
}

func tour(ctx context.Context, owner, edge *host.Node, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, tourLimit)
	defer cancel()
	g := &guide{
		out: out, edgeNode: edge,
		owner: redis.NewClient(&redis.Options{Addr: owner.Addr()}),
		edge:  redis.NewClient(&redis.Options{Addr: edge.Addr()}),
		local: redis.NewClient(&redis.Options{Addr: edge.Addr(), DB: localSpace}),
	}
	defer g.owner.Close()
	defer g.edge.Close()
	defer g.local.Close()

	g.say("Brink is running as an owner, and as an edge linked to it over WebSocket.")
	for _, stop := range []func(context.Context) error{g.sharedLimit, g.localLimit, g.invalidation, g.stream} {
		if err := stop(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (g *guide) say(format string, args ...any) { fmt.Fprintf(g.out, format+"\n", args...) }

func (g *guide) sharedLimit(ctx context.Context) error {
	g.say("\n1. A Lua token bucket of %d, compiled to WebAssembly and shared through the owner", bucketSize)
	if err := g.limit(ctx, g.edge, "edge", requests); err != nil {
		return err
	}
	return g.limit(ctx, g.owner, "owner", 1)
}

func (g *guide) localLimit(ctx context.Context) error {
	g.say("\n2. The same script in a space local to the edge: a bucket of its own, and no round trip")
	return g.limit(ctx, g.local, "edge", requests)
}

func (g *guide) limit(ctx context.Context, client *redis.Client, where string, count int) error {
	script, admitted := redis.NewScript(tokenBucket), 0
	for i := range count {
		allowed, err := script.Run(ctx, client, []string{"limit:ada"}, bucketSize, refillPerSecond).Int()
		if err != nil {
			return err
		}
		admitted += allowed
		g.say("   request %d at the %s: %s", i+1, where, []string{"refused", "admitted"}[allowed])
	}
	if count > 1 {
		g.say("   %d admitted, %d refused", admitted, count-admitted)
	}
	return nil
}

func (g *guide) invalidation(ctx context.Context) error {
	const reads = 100
	g.say("\n3. The edge keeps a copy of what it reads, until the owner invalidates it")
	for _, price := range []string{"10", "12"} {
		if err := g.owner.Set(ctx, "price", price, 0).Err(); err != nil {
			return err
		}
		g.say("   owner: SET price %s", price)
		// The owner's answer to a forwarded command arrives behind its invalidations.
		if err := g.edge.DBSize(ctx).Err(); err != nil {
			return err
		}
		before, err := g.edgeFigures(ctx)
		var seen string
		for i := 0; i < reads && err == nil; i++ {
			seen, err = g.edge.Get(ctx, "price").Result()
		}
		if err != nil {
			return err
		}
		after, err := g.edgeFigures(ctx)
		if err != nil {
			return err
		}
		if before.invalidated > 0 {
			g.say("   edge:  its copy of price is invalidated")
		}
		g.say("   edge:  GET price is %s, %d times over, with %d fetch from the owner", seen, reads, after.fetched-before.fetched)
	}
	return nil
}

type figures struct{ fetched, invalidated int }

func (g *guide) edgeFigures(ctx context.Context) (f figures, err error) {
	info := g.edge.InfoMap(ctx, "edge")
	if info.Err() != nil {
		return f, info.Err()
	}
	_, err = fmt.Sscan(info.Item("Edge", "copies_fetched")+" "+info.Item("Edge", "copies_invalidated"), &f.fetched, &f.invalidated)
	return f, err
}

func (g *guide) stream(ctx context.Context) error {
	g.say("\n4. Entries added at the owner reach a WebSocket that follows the stream at the edge")
	socket, _, err := websocket.Dial(ctx, g.edgeNode.WebSocketURL(), &websocket.DialOptions{Subprotocols: []string{"brink.v1.json"}})
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close(websocket.StatusNormalClosure, "") }()
	hello := fmt.Sprintf(`["hello", 1, {"token": %q}]`+"\n"+`["follow", 2, "orders", "0"]`, g.edgeNode.Token())
	if err := socket.Write(ctx, websocket.MessageText, []byte(hello)); err != nil {
		return err
	}
	for _, item := range []string{"tea", "bread", "plums"} {
		if err := g.owner.XAdd(ctx, &redis.XAddArgs{Stream: "orders", Values: []string{"item", item}}).Err(); err != nil {
			return err
		}
		entry, err := nextEntry(ctx, socket)
		if err != nil {
			return err
		}
		g.say("   owner: XADD orders * item %-5s   edge: entry %v %v", item, entry[2], entry[3])
	}
	return nil
}

// nextEntry returns the next "entry" frame. No frame may follow it in its message.
func nextEntry(ctx context.Context, socket *websocket.Conn) ([]any, error) {
	for {
		_, message, err := socket.Read(ctx)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(message)) {
			var frame []any
			switch err := json.Unmarshal([]byte(line), &frame); {
			case err != nil:
				return nil, err
			case frame[0] == "err":
				return nil, fmt.Errorf("the edge answered %v", frame[2])
			case frame[0] == "entry":
				return frame, nil
			}
		}
	}
}
