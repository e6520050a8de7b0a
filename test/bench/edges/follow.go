//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/test/peer"
)

// A follower waits for the stream's next entry.
type follower func() error

func (r *rig) follow(n *node) (follower, error) {
	sock, err := socket.Dial(r, "ws://"+n.httpAddr+"/ws", nil)
	if err != nil {
		return nil, err
	}
	r.cleanups = append(r.cleanups, sock.Close)
	err = sock.Write(func(out engine.Reply) {
		frame.Begin(out, "hello", 0, 1)
		out.Map(1)
		out.BulkString("token")
		out.BulkString(token)
		frame.Begin(out, "follow", 1, 2)
		out.BulkString("events")
		out.BulkString("$")
	})
	next := func() error {
		_, err := sock.Read()
		return err
	}
	return next, errors.Join(err, next(), next())
}

// xread is what a Redis client does in its place.
func (r *rig) xread(n *node) (follower, error) {
	conn, err := net.Dial("tcp", n.Address())
	if err != nil {
		return nil, err
	}
	r.cleanups = append(r.cleanups, func() { _ = conn.Close() })
	reader := bufio.NewReader(conn)
	fmt.Fprintf(conn, "auth %s\r\nxread block 0 streams events 0\r\n", token)
	_, err = enginetest.ReadValue(reader)
	return func() error {
		reply, err := enginetest.ReadValue(reader)
		if err != nil || reply.Kind == '-' {
			return fmt.Errorf("%s: %w", reply, err)
		}
		_, err = fmt.Fprintf(conn, "xread block 0 streams events %s\r\n", reply.Items[0].Items[1].Items[0].Items[0].Text)
		return err
	}, err
}

func join(count int, n *node, connect func(*node) (follower, error)) (followers []follower, err error) {
	followers = make([]follower, count)
	for i := 0; i < count && err == nil; i++ {
		followers[i], err = connect(n)
	}
	return followers, err
}

// deliver adds entries, each once all followers have had the one before.
func (r *rig) deliver(n *node, followers []follower, entries int) error {
	for range entries {
		err := n.client.XAdd(r, &redis.XAddArgs{Stream: "events", Values: []string{"field", strings.Repeat("v", 32)}}).Err()
		for i := 0; i < len(followers) && err == nil; i++ {
			err = followers[i]()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sockets(r *rig) error {
	const count = 10_000
	n, err := r.startBrink()
	if err != nil {
		return err
	}
	before, beforeErr := n.figure(r, "used_memory_rss")
	followers, err := join(count, n, r.follow)
	if err != nil {
		return err
	}
	err = r.deliver(n, followers, 3)
	after, afterErr := n.figure(r, "used_memory_rss")
	report("Resident memory for each of 10,000 following sockets", "25 KB", "%.1f KB", (after-before)/count/1000)
	return errors.Join(beforeErr, err, afterErr)
}

func fanOut(r *rig) error {
	const count, entries = 1000, 100
	brink, brinkErr := r.startBrink()
	valkey, valkeyErr := r.start(append(peer.Command("valkey"), "--requirepass", token)...)
	if err := errors.Join(brinkErr, valkeyErr); err != nil {
		return err
	}
	cost := func(n *node, connect func(*node) (follower, error)) (time.Duration, error) {
		followers, err := join(count, n, connect)
		if err != nil {
			return 0, err
		}
		cpu, err := n.cpuDuring(func() error { return r.deliver(n, followers, entries) })
		return cpu / (count * entries), err
	}
	ours, brinkErr := cost(brink, r.follow)
	theirs, valkeyErr := cost(valkey, r.xread)
	report("CPU of an entry for one of 1,000 followers, against Valkey's XREAD BLOCK", "0.50x", "%.2fx (%v, %v)", float64(ours)/float64(theirs), ours, theirs)
	return errors.Join(brinkErr, valkeyErr)
}
