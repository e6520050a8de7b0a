package wsdoor

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/socket"
	"github.com/brinkcache/brink/engine/spare"
)

// distractionLimit is about how long a socket goes unread while its goroutine
// runs a command, or waits for the disk or the client. Pings must be answered meanwhile.
const distractionLimit = 50 * time.Millisecond

// A socket is in a crowd if so many others have answered a pipeline, of at least pipelineBytes, since it last did.
const crowd, pipelineBytes = 4, 128

// A reading is a line's time on one socket.
//
// To hand a message to another goroutine costs more than most commands. So when
// the line is idle, the goroutine that read a client's message also runs it and
// sends the answers. If that takes long, the lookout has another take over the reading.
type reading struct {
	line        *line
	sock        *socket.Socket
	stopSending func()
	over        chan struct{}
	pipelines   atomic.Int64 // the server's, as of this one's last

	// These are guarded by the line's lock.
	running, seen int64 // the message that the reader is running or zero, and the same at the last look
	holdsOutbox   bool
	watched       bool
}

// read takes messages until the socket ends, or another goroutine has taken over.
func (r *reading) read() {
	l := r.line
	for {
		message, err := r.sock.Read()
		if err != nil {
			r.end(err)
			return
		}
		switch l.received++; {
		case l.guest.Intercept(message, l.received):
			spare.Give(message)
		case !r.start():
			l.queue(r.sock, message)
		case !r.run(message, l.received):
			return
		}
	}
}

func (r *reading) end(cause error) {
	if errors.Is(cause, socket.ErrTooLarge) {
		r.line.hangUp(cause)
		<-r.sock.Done()
	}
	r.stopSending()
	r.line.detach(socket.SaidGoodbye(cause))
	r.line.turn.Unlock()
	close(r.over)
}

// start makes the reader the line's worker, if it can. Messages that came together
// are left to a worker, for which they share a wait for the disk and a write.
func (r *reading) start() bool {
	l := r.line
	if l.isEdge || r.sock.HasUnread() {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy || l.closed || l.hungUp || len(l.inbox) > 0 {
		return false
	}
	l.busy = true
	return true
}

// run does the work of one message, and reports whether this goroutine is still the reader.
func (r *reading) run(message []byte, number int64) bool {
	l := r.line
	if !l.guest.Hungry() {
		l.queue(r.sock, message)
		l.server.goroutines.Go(l.work)
		return true
	}
	holds := l.box.Hold()
	l.mu.Lock()
	if r.running, r.holdsOutbox = number, holds; !r.watched {
		r.watched = true
		l.server.lookout.watch(r)
	}
	l.mu.Unlock()

	l.receive(message)
	open := l.guest.Advance(false)

	l.mu.Lock()
	if !open {
		l.server.goroutines.Go(l.finish)
	} else if l.busy = false; l.woken {
		l.wakeLocked()
	}
	holds = r.running == number && r.holdsOutbox
	r.holdsOutbox = r.holdsOutbox && !holds
	l.mu.Unlock()
	if holds {
		r.letOthersRun()
		r.sock.Drain(l.box, l.server.node.Engine.Log())
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if r.running != number {
		return false
	}
	r.running = 0
	return true
}

// letOthersRun lets other ready sockets run their pipelines before this one writes, so that all write
// in a row. A peer that has fallen asleep is then woken once, and a wake-up costs more than a write.
func (r *reading) letOthersRun() {
	if r.line.box.Backlog() < pipelineBytes {
		return
	}
	all := r.line.server.pipelines.Add(1)
	if all-r.pipelines.Swap(all) > crowd {
		runtime.Gosched()
	}
}

// look replaces a reader that has been running one message since the last look. It reports whether to look again.
func (r *reading) look() (again bool) {
	l := r.line
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.running != 0 && r.running == r.seen {
		r.running = 0
		l.server.goroutines.Go(r.read)
		if r.holdsOutbox {
			r.holdsOutbox = false
			l.server.goroutines.Go(func() { r.sock.Drain(l.box, l.server.node.Engine.Log()) })
		}
	}
	r.seen, r.watched = r.running, r.running != 0
	return r.watched
}

// A lookout looks at the readings that have lately run a message. With none, it has no timer.
type lookout struct {
	mu       sync.Mutex
	readings []*reading
}

func (o *lookout) watch(r *reading) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.readings = append(o.readings, r); len(o.readings) == 1 {
		time.AfterFunc(distractionLimit, o.look)
	}
}

func (o *lookout) look() {
	o.mu.Lock()
	readings := o.readings
	o.readings = nil
	o.mu.Unlock()
	for _, r := range readings {
		if r.look() {
			o.watch(r)
		}
	}
}
