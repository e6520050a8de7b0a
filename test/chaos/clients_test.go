//go:build unix

package chaos_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// tags each have a register and a list, in one slot.
	tags    = 24
	writers = 4
	// pace keeps the histories short enough to check.
	pace = 4 * time.Millisecond
	// A client gives a command up after patience, so that it goes on elsewhere while a fault lasts.
	patience = 700 * time.Millisecond
)

func register(tag int) string { return fmt.Sprintf("{%d}register", tag) }
func list(tag int) string     { return fmt.Sprintf("{%d}list", tag) }

// A client sends each command once, to the node that it last heard has the tag.
type client struct {
	*world
	dice   *rand.Rand
	conns  map[string]*redis.Client
	belief [tags]*node

	patience time.Duration
	// lag is how long before its call a value that it reads may have been replaced.
	lag time.Duration
}

func (w *world) newClient(stream int) *client {
	return &client{world: w, patience: patience, dice: rand.New(rand.NewPCG(*seed, uint64(stream))), conns: map[string]*redis.Client{}}
}

func (c *client) close() {
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

func (c *client) send(to *node, words ...any) (*redis.Cmd, outcome) {
	address := to.now().Addr
	if address == "" {
		return redis.NewCmdResult(nil, errors.New("the node is down")), refused
	}
	if c.conns[address] == nil {
		c.conns[address] = redis.NewClient(&redis.Options{Addr: address, Password: token, MaxRetries: -1, DialerRetries: 1, ReadTimeout: c.patience})
	}
	reply := c.conns[address].Do(context.Background(), words...)
	err := reply.Err()
	if _, answered := errors.AsType[redis.Error](err); err == nil || errors.Is(err, redis.Nil) {
		return reply, acknowledged
	} else if !answered || redis.HasErrorPrefix(err, "UNKNOWN") {
		return reply, unknown
	}
	if to == c.edge {
		return reply, c.judge(words, err)
	}
	if code, _, _ := strings.Cut(err.Error(), " "); !slices.Contains([]string{"MOVED", "TRYAGAIN", "CLUSTERDOWN"}, code) {
		c.t.Errorf("%v at %s: %v", words, to.name, err)
	}
	return reply, refused
}

func (c *client) route(tag int, words ...any) (*redis.Cmd, outcome) {
	if c.belief[tag] == nil {
		c.belief[tag] = c.nodes[c.dice.IntN(len(c.nodes))]
	}
	reply, how := c.send(c.belief[tag], words...)
	if how != acknowledged {
		// A node that is in trouble is in trouble for all its tags.
		for i, troubled := 0, c.belief[tag]; i < tags && !redis.HasErrorPrefix(reply.Err(), "MOVED"); i++ {
			if c.belief[i] == troubled {
				c.belief[i] = nil
			}
		}
		if i := slices.IndexFunc(c.nodes, func(n *node) bool { return strings.HasSuffix(reply.Err().Error(), " "+n.name) }); i >= 0 {
			c.belief[tag] = c.nodes[i]
		}
	}
	return reply, how
}

func (c *client) noteRead(tag int, called int64, reply *redis.Cmd, how outcome) {
	value, _ := reply.Text()
	c.history.noteAccess(access{key: register(tag), value: value}, called-int64(c.lag), how)
}

const setAndPush = "redis.call('SET', KEYS[1], ARGV[1]) return redis.call('RPUSH', KEYS[2], ARGV[1])"

// work reads and writes wherever the tags are.
func (c *client) work(ctx context.Context, name int) {
	for count := 0; ctx.Err() == nil; count++ {
		tag, value, called := c.dice.IntN(tags), fmt.Sprint(name, "-", count), c.history.clock()
		write := access{register(tag), value, true}
		switch c.dice.IntN(4) {
		case 0:
			reply, how := c.route(tag, "GET", register(tag))
			c.noteRead(tag, called, reply, how)
		case 1:
			_, how := c.route(tag, "SET", register(tag), value)
			c.history.noteAccess(write, called, how)
		case 2:
			_, how := c.route(tag, "RPUSH", list(tag), value)
			c.history.notePush(list(tag), value, how)
		default:
			_, how := c.route(tag, "EVAL", setAndPush, 2, register(tag), list(tag), value)
			c.history.noteAccess(write, called, how)
			c.history.notePush(list(tag), value, how)
		}
		time.Sleep(pace)
	}
}

// haunt reads at one node whatever becomes of it, as does a client on the same side of a partition.
func (c *client) haunt(ctx context.Context, n *node) {
	c.patience = patience / 10 // A read waits while a write near it is unsafe, and other keys may be readable meanwhile.
	for ctx.Err() == nil {
		tag, called := c.dice.IntN(tags), c.history.clock()
		reply, how := c.send(n, "GET", register(tag))
		c.noteRead(tag, called, reply, how)
		time.Sleep(2 * pace)
	}
}
