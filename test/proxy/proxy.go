// Package proxy is a TCP relay on loopback that can delay, swallow and cut what crosses it.
package proxy

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy is safe for concurrent use.
type Proxy struct {
	listener   net.Listener
	delay      time.Duration
	goroutines sync.WaitGroup

	mu      sync.Mutex
	target  string
	refuses bool
	pairs   map[*pair]struct{}
}

// A pair is a client's connection, and the one made for it.
type pair struct {
	client, server           net.Conn
	swallowsUp, swallowsDown atomic.Bool
}

// Start relays to target, with a delay in each direction.
func Start(target string, delay time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, delay: delay, target: target, pairs: map[*pair]struct{}{}}
	p.goroutines.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.goroutines.Go(func() { p.serve(client) })
		}
	})
	return p, nil
}

// Addr returns the host:port to connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	if p.refuses {
		p.mu.Unlock()
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		p.mu.Unlock()
		return
	}
	c := &pair{client: client, server: server}
	p.pairs[c] = struct{}{}
	p.mu.Unlock()

	var relays sync.WaitGroup
	relays.Go(func() { p.relay(server, client, &c.swallowsUp) })
	p.relay(client, server, &c.swallowsDown)
	relays.Wait()
	_ = server.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.pairs, c)
}

type chunk struct {
	bytes []byte
	due   time.Time
}

// chunksInFlight is the window of a delayed connection.
const chunksInFlight = 4096

func (p *Proxy) relay(to, from net.Conn, swallows *atomic.Bool) {
	chunks := make(chan chunk, chunksInFlight)
	p.goroutines.Go(func() {
		defer close(chunks)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if !swallows.Load() {
				chunks <- chunk{append([]byte(nil), buffer[:n]...), time.Now().Add(p.delay)}
			}
		}
	})
	for c := range chunks {
		time.Sleep(time.Until(c.due))
		_, _ = to.Write(c.bytes)
	}
	if !swallows.Load() {
		_ = to.Close()
	}
}

func (p *Proxy) change(refuses bool, each func(*pair)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refuses = refuses
	for c := range p.pairs {
		each(c)
	}
}

// Cut closes all connections, and refuses new ones until Mend.
func (p *Proxy) Cut() { p.change(true, (*pair).close) }

// BlackHole makes all connections swallow what is sent, without closing, and refuses new ones until Mend.
func (p *Proxy) BlackHole() {
	p.change(true, func(c *pair) {
		c.swallowsUp.Store(true)
		c.swallowsDown.Store(true)
	})
}

// LoseReplies is BlackHole for only what the target sends.
func (p *Proxy) LoseReplies() { p.change(true, func(c *pair) { c.swallowsDown.Store(true) }) }

// Mend closes the connections that there are, and lets new ones through.
func (p *Proxy) Mend() { p.change(false, (*pair).close) }

// Retarget sends new connections elsewhere.
func (p *Proxy) Retarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

func (c *pair) close() {
	_ = c.client.Close()
	_ = c.server.Close()
}

// Close cuts everything, and waits for the proxy's goroutines.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.Cut()
	p.goroutines.Wait()
}
