package client

import (
	"container/list"
	"context"
	"encoding/binary"
	"math"
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

const (
	// entryBytes is about what an entry occupies besides its command and reply.
	entryBytes = 512
	// renewalsPerLease leaves most of a lease for the round trip.
	renewalsPerLease = 4
	// minRenewalPause keeps a node that has little or no lease to give from being asked without end.
	minRenewalPause = 25 * time.Millisecond

	forever time.Duration = math.MaxInt64
)

// cacheable reports whether a command's reply depends only on the value of the key that follows its name.
func cacheable(words [][]byte) bool {
	switch strings.ToLower(string(words[0])) {
	case "get", "getrange", "strlen", "getbit", "bitcount", "type",
		"hget", "hmget", "hgetall", "hexists", "hlen", "hkeys", "hvals", "hstrlen",
		"lrange", "lindex", "llen", "lpos", "smembers", "sismember", "smismember", "scard",
		"zscore", "zmscore", "zrank", "zrevrank", "zcard", "zcount", "zrange", "zrevrange", "zrangebyscore", "zrevrangebyscore",
		"xrange", "xrevrange", "xlen":
		return len(words) > 1
	}
	return false
}

// A nearCache keeps the replies of a conn's reads, under a lease from its node. The conn's lock guards it.
type nearCache struct {
	limit, bytes int
	entries      map[string]map[string]*nearEntry // by key, then by command
	order        list.List                        // the most recently used is first

	lease    span
	renewing bool        // a renewal is on its way, or its timer is set
	asked    time.Time   // when the last was sent
	timer    *time.Timer // sends the next
}

// A span is a time that runs from the sending of a request.
type span struct {
	from   time.Time
	length time.Duration
}

func (s span) lasts(now time.Time) bool { return s.length > 0 && link.Since(s.from, now) < s.length }

type nearEntry struct {
	key, command string
	place        *list.Element // nil once dropped
	bytes        int
	filled       bool // until then its reply is on its way
	reply        command.Value
	life         span
}

func newNearCache(limit int) *nearCache {
	return &nearCache{limit: limit, entries: map[string]map[string]*nearEntry{}}
}

func (n *nearCache) add(key, spelt string) *nearEntry {
	e := &nearEntry{key: key, command: spelt}
	if n.entries[key] == nil {
		n.entries[key] = map[string]*nearEntry{}
	}
	n.entries[key][spelt], e.place = e, n.order.PushFront(e)
	n.grow(e, entryBytes+len(key)+len(spelt))
	return e
}

// grow charges an entry more bytes, and evicts what no longer fits.
func (n *nearCache) grow(e *nearEntry, bytes int) {
	if e.bytes, n.bytes = e.bytes+bytes, n.bytes+bytes; e.bytes > n.limit {
		n.drop(e)
	}
	for n.bytes > n.limit {
		n.drop(n.order.Back().Value.(*nearEntry))
	}
}

func (n *nearCache) drop(e *nearEntry) {
	n.order.Remove(e.place)
	e.place, n.bytes = nil, n.bytes-e.bytes
	if delete(n.entries[e.key], e.command); len(n.entries[e.key]) == 0 {
		delete(n.entries, e.key)
	}
}

func (n *nearCache) dropKey(key string) {
	for _, e := range n.entries[key] {
		n.drop(e)
	}
}

func (n *nearCache) flush() {
	for n.order.Len() > 0 {
		n.drop(n.order.Back().Value.(*nearEntry))
	}
}

// invalidate applies a push.
func (n *nearCache) invalidate(push command.Value) {
	parts, _ := push.List()
	if len(parts) < 2 || parts[0].String() != "invalidate" {
		return
	}
	keys, err := parts[1].Texts()
	if err != nil {
		n.flush()
	}
	for _, key := range keys {
		n.dropKey(key)
	}
}

// reset follows the end of a session.
func (n *nearCache) reset() {
	if n.flush(); n.timer != nil {
		n.timer.Stop()
	}
	n.lease, n.renewing, n.timer = span{}, false, nil
}

// leased reports whether the lease lasts, and else flushes what it covered.
func (n *nearCache) leased(now time.Time) bool {
	lasts := n.lease.lasts(now)
	if !lasts && n.lease.length > 0 {
		n.flush()
		n.lease = span{}
	}
	return lasts
}

func (c *conn) renew() {
	c.near.renewing, c.near.asked = true, time.Now()
	c.box.Write(0, func(out engine.Reply) { frame.Begin(out, "lease", leaseID, 0) })
}

// takeLease applies the answer to a renewal, and sets the timer for the next. An empty cache needs none.
func (c *conn) takeLease(length time.Duration) {
	n, now := c.near, time.Now()
	n.leased(now)
	if granted := (span{n.asked, length}); granted.lasts(now) {
		n.lease = granted
	}
	var timer *time.Timer
	timer = time.AfterFunc(max(length/renewalsPerLease-now.Sub(n.asked), minRenewalPause), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if n.timer != timer {
			return
		}
		if n.renewing = false; n.leased(time.Now()) && n.order.Len() > 0 {
			c.renew()
		}
	})
	n.timer = timer
}

// read runs a cacheable command, unless the near cache has its reply.
func (c *conn) read(ctx context.Context, words [][]byte) command.Value {
	spelt := make([]byte, 0, 128)
	for _, word := range words {
		spelt = append(binary.AppendUvarint(spelt, uint64(len(word))), word...)
	}
	n := c.near
	c.mu.Lock()
	now := time.Now()
	leased := n.leased(now)
	if !n.renewing && c.usable() {
		c.renew()
	}
	switch e := n.entries[string(words[1])][string(spelt)]; {
	case e == nil:
	case !e.filled: // Another caller is fetching it.
		c.mu.Unlock()
		return c.run(ctx, [][][]byte{words}, false)[0]
	case leased && e.life.lasts(now):
		defer c.mu.Unlock()
		n.order.MoveToFront(e.place)
		return e.reply.Clone()
	default:
		n.drop(e)
	}
	// An invalidation drops the entry, and so keeps a reply that it has outdated from being stored.
	e := n.add(string(words[1]), string(spelt))
	c.mu.Unlock()

	// PTTL goes first: behind the read, it could find the key expired and so without a TTL.
	replies := c.run(ctx, [][][]byte{{[]byte("pttl"), words[1]}, words}, false)
	millis, err := replies[0].Int()
	reply := replies[1]
	c.mu.Lock()
	defer c.mu.Unlock()
	switch leased := n.leased(time.Now()); {
	case e.place == nil:
	case err != nil || reply.Err() != nil || !leased:
		n.drop(e)
	default:
		e.filled, e.reply, e.life = true, reply.Clone(), span{now, forever}
		if millis >= 0 && millis < forever.Milliseconds() {
			e.life.length = time.Duration(millis) * time.Millisecond
		}
		n.grow(e, reply.Size())
	}
	return reply
}

// forgetWrites follows commands that ran on another socket, whose replies can overtake their invalidations.
// A blocking command names its keys, but what shares a pipeline with it may not.
func (c *conn) forgetWrites(commands [][][]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(commands) > 1 {
		c.near.flush()
	}
	for _, word := range commands[0] {
		c.near.dropKey(string(word))
	}
}
