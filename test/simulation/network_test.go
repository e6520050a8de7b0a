package simulation

import (
	"bytes"
	"errors"
	"strconv"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/outbox"
)

// A line is a guest's place at a node.
type line struct {
	world                   *world
	guest                   guest.Guest
	name                    string
	received                int64
	woken, gone, ends, dead bool
}

func (l *line) Wake()                       { l.woken = true }
func (l *line) Gone() bool                  { return l.gone }
func (l *line) End()                        { l.ends = true }
func (l *line) Addresses() (string, string) { return "guest", "node" }

func (l *line) receive(message []byte) {
	if l.received++; !l.guest.Intercept(message, l.received) {
		if err := l.guest.Receive(message); err != nil {
			l.world.t.Fatal(err)
		}
		l.woken = true
	}
}

func (l *line) advance() {
	for l.woken && !l.dead {
		if l.woken = false; l.ends || !l.guest.Advance(false) {
			l.close()
		}
	}
}

func (l *line) close() {
	l.dead = true
	l.guest.Close()
	l.guest.Release()
}

// A cable joins an edge to its upstream, with one socket at a time.
type cable struct {
	edge, upstream *node
	delay          time.Duration // at most, one way
	cutUntil       time.Duration
	socket         *socket
	session        *line // the upstream's end of the last socket
	opened         int
}

// A socket delivers in order, until it starts to swallow.
type socket struct {
	box                      *outbox.Outbox // the edge's
	up, down                 []packet
	swallowsUp, swallowsDown bool
	heardAt                  time.Duration
}

type packet struct {
	message []byte
	due     time.Duration
}

var errBroken = errors.New("the socket broke")

// fault breaks the socket in one of the ways in which sockets break.
func (c *cable) fault() {
	w := c.edge.world
	c.cutUntil = w.now + w.upTo(3*time.Second)
	if c.socket == nil {
		return
	}
	switch w.random.IntN(4) {
	case 0:
		c.hangUp()
	case 1:
		c.socket.swallowsUp = true
	case 2:
		c.socket.swallowsDown = true
	default:
		c.socket.swallowsUp, c.socket.swallowsDown = true, true
	}
}

func (c *cable) hangUp() {
	c.edge.links.Guests().Upstream.Seed().Lost(errBroken, c.edge.clock())
	c.socket, c.session.gone, c.session.woken = nil, true, true
}

func (c *cable) connect() {
	uplink := c.edge.links.Guests().Upstream.Seed()
	hello := uplink.Hello()
	if old := c.session; old == nil || old.dead || old.name != hello.Session || !old.guest.Outbox().Rewind(hello.Received) {
		if old != nil && !old.dead {
			old.close()
		}
		c.opened++
		c.session = &line{world: c.edge.world, name: strconv.Itoa(c.opened)}
		c.session.guest = guest.NewPeer(c.upstream.links.Guests(), c.session)
		c.upstream.lines = append(c.upstream.lines, c.session)
	}
	if box, err := uplink.Welcome(frame.Hello{Session: c.session.name, Received: c.session.received}, c.edge.clock()); err == nil {
		c.socket, c.session.gone = &socket{box: box, heardAt: c.edge.world.now}, false
	}
}

func (c *cable) advance() {
	w, s := c.edge.world, c.socket
	if s == nil {
		if w.now >= c.cutUntil && w.chance(100*time.Millisecond) {
			c.connect()
		}
		return
	}
	uplink := c.edge.links.Guests().Upstream.Seed()
	s.up = c.carry(s.up, s.box, s.swallowsUp, func(message []byte) {
		if !c.session.dead {
			c.session.receive(message)
		}
	})
	s.down = c.carry(s.down, c.session.guest.Outbox(), s.swallowsDown || c.session.dead, func(message []byte) {
		s.heardAt = w.now
		uplink.Heard(c.edge.clock())
		if err := uplink.Receive(message, c.edge.clock()); err != nil {
			w.t.Fatal(err)
		}
	})
	broken := s.swallowsUp || s.swallowsDown || c.session.dead
	if w.now-s.heardAt > link.SilenceLimit || broken && w.chance(time.Second) {
		c.hangUp()
	}
}

// carry moves messages from an outbox onto the wire, and delivers those that are due.
func (c *cable) carry(wire []packet, from *outbox.Outbox, swallows bool, deliver func([]byte)) []packet {
	w := c.edge.world
	for message, found := from.Take(); found; message, found = from.Take() {
		if !swallows {
			wire = append(wire, packet{bytes.Clone(message.Frames), w.now + w.upTo(c.delay+1)})
		}
	}
	for len(wire) > 0 && wire[0].due <= w.now {
		deliver(wire[0].message)
		wire = wire[1:]
	}
	return wire
}
