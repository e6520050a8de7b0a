package wsdoor

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/edge/guest"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine"
)

const (
	// maxInboxBytes of messages may wait to run before the socket is no longer read.
	maxInboxBytes = 8 << 20
	// messageBytes is what a waiting message occupies besides its frames.
	messageBytes = 256
	// ResumeLimit is how long a resumable session waits for a new socket.
	ResumeLimit = time.Minute
)

// A line is a conversation with one guest. A resumable line outlives its
// socket, and counts messages so that the next socket loses and repeats none.
//
// A worker runs the messages that the socket's goroutine has queued. It exists
// only while there is work, so that an idle line costs one goroutine.
type line struct {
	server        *Server
	name          string          // if resumable
	identity      engine.Identity // of its first hello; no other resumes it
	remote, local string
	isEdge        bool
	box           *outbox.Outbox
	guest         guest.Guest
	ended         chan struct{} // closed once the guest is
	detached      atomic.Bool

	turn     sync.Mutex // held for the reading of the socket in use
	received int64      // guarded by turn

	mu         sync.Mutex
	sock       *socket.Socket // the newest
	inbox      [][]byte
	inboxBytes int
	drained    chan struct{} // if the socket's goroutine waits for the inbox to shrink
	fault      error         // what was wrong with the message after the inbox's last
	hungUp     bool          // no more messages will come
	busy       bool          // there is a worker, or there will be no other
	woken      bool
	closed     bool
	expiry     *time.Timer
}

// serve carries the line on a socket until that ends. It returns false, having
// sent nothing, if the line cannot go on from where the guest says it is.
func (l *line) serve(sock *socket.Socket, g *greeting) bool {
	l.mu.Lock()
	previous := l.sock
	l.sock = sock
	l.mu.Unlock()
	if previous != nil {
		previous.Abort()
	}
	l.turn.Lock()
	if !l.attach(sock, g.Received) {
		l.turn.Unlock()
		return false
	}
	l.server.attached(sock, l)
	err := sock.Write(func(out engine.Reply) {
		frame.Begin(out, "ok", g.id, 1)
		frame.Hello{Session: l.name, Received: l.received}.WriteAnswer(out, l.server.version)
	})
	r := &reading{line: l, sock: sock, stopSending: sock.SendFrom(l.box, l.server.node.Engine.Log(), l.server.jobs), over: make(chan struct{})}
	if g.message != nil {
		l.queue(sock, g.message)
	}
	if err != nil {
		r.end(err)
	} else {
		r.read()
	}
	<-r.over
	return true
}

func (l *line) attach(sock *socket.Socket, received int64) bool {
	rewound := l.box.Rewind(received)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !rewound || l.closed || l.hungUp {
		if l.sock == sock {
			l.sock = nil
		}
		return false
	}
	if l.expiry != nil {
		l.expiry.Stop()
	}
	l.detached.Store(false)
	return true
}

func (l *line) detach(forGood bool) {
	l.detached.Store(true)
	if forGood || l.name == "" {
		l.box.Close()
		l.hangUp(nil)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed {
		l.expiry = time.AfterFunc(ResumeLimit, l.End)
		l.wakeLocked()
	}
}

func (l *line) queue(sock *socket.Socket, message []byte) {
	l.mu.Lock()
	if l.hungUp || l.closed {
		l.mu.Unlock()
		return
	}
	l.inbox, l.inboxBytes = append(l.inbox, message), l.inboxBytes+len(message)+messageBytes
	l.wakeLocked()
	if l.inboxBytes <= maxInboxBytes {
		l.mu.Unlock()
		return
	}
	drained := make(chan struct{})
	l.drained = drained
	l.mu.Unlock()
	select {
	case <-drained:
	case <-sock.Done():
	case <-l.ended:
	}
}

// hangUp ends the line once the messages that have come have run.
func (l *line) hangUp(fault error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hungUp = true; fault != nil {
		l.fault = fault
	}
	l.wakeLocked()
}

// End ends the line without running what waits. Any goroutine may call it.
func (l *line) End() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.wakeLocked()
}

// Wake makes the worker advance the guest. Any goroutine may call it, also under locks.
func (l *line) Wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.wakeLocked()
}

func (l *line) wakeLocked() {
	if l.woken = true; !l.busy {
		l.busy = true
		l.server.jobs.Go(&l.server.goroutines, l.work)
	}
}

// Gone reports whether the guest has no socket.
func (l *line) Gone() bool { return l.detached.Load() }

// Addresses implements guest.Line.
func (l *line) Addresses() (remote, local string) { return l.remote, l.local }

func (l *line) work() {
	for {
		hungry := l.guest.Hungry()
		l.mu.Lock()
		closed, message := l.closed, []byte(nil)
		fed := hungry && len(l.inbox) > 0
		if fed {
			message = l.takeMessage()
		} else if !l.woken && !closed {
			l.busy = false
			l.mu.Unlock()
			return
		}
		last := l.hungUp && (len(l.inbox) == 0 || !hungry && l.Gone())
		more := fed && len(l.inbox) > 0 && !l.isEdge
		l.woken = more
		l.mu.Unlock()

		if fed && !closed {
			if l.receive(message); more && l.guest.Hungry() {
				continue // Messages that have come together share a wait for the disk, and a write.
			}
		}
		if closed || !l.guest.Advance(last) {
			l.finish()
			return
		}
	}
}

func (l *line) receive(message []byte) {
	if err := l.guest.Receive(message); err != nil {
		l.refuseRest(malformed(err))
	}
}

func (l *line) takeMessage() []byte {
	message := l.inbox[0]
	l.inbox[0], l.inbox = nil, l.inbox[1:]
	if l.inboxBytes -= len(message) + messageBytes; l.drained != nil && l.inboxBytes <= maxInboxBytes/2 {
		close(l.drained)
		l.drained = nil
	}
	return message
}

// refuseRest drops the messages behind one that could not be read: running
// them would leave a hole in the guest's order.
func (l *line) refuseRest(fault error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.inbox) > 0 {
		l.takeMessage()
	}
	l.hungUp, l.fault, l.woken = true, fault, true
}

func (l *line) finish() {
	l.mu.Lock()
	l.closed, l.inbox = true, nil
	sock, fault := l.sock, l.fault
	if l.expiry != nil {
		l.expiry.Stop()
	}
	l.mu.Unlock()
	l.guest.Close()
	l.server.forget(l)
	close(l.ended)
	if fault != nil {
		l.box.Write(0, func(out engine.Reply) { frame.Refuse(out, 0, engine.Message(fault)) })
	}
	if sock != nil && !l.Gone() {
		sock.Farewell(l.box, l.server.node.Engine.Log(), fault != nil)
		sock.Abort()
	}
	l.box.Close()
	l.guest.Release()
}
