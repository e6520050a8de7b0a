package respdoor

import (
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/resp"
	"github.com/brinkcache/brink/runtime/session"
)

// A conn is the door of one TCP connection. Its goroutine reads, runs and
// writes. While that waits for input, a courier runs and writes for it after a Wake.
type conn struct {
	turn    sync.Mutex // held by whichever of them works
	out     resp.Writer
	server  *Server
	socket  transport
	session *session.Session
	parser  resp.Parser
	work    *workspace // nil while idle
	output  *[]byte    // the pool's holder for out.Buffer; nil while idle
	backlog backlog
	unsent  int // replies in out

	// What work holds between batches, for CLIENT LIST.
	input, inputFree atomic.Int64

	courier func()        // attend, bound once
	woken   atomic.Bool   // a courier is on its way
	closed  bool          // nothing is left to do but to close
	ended   chan struct{} // tells of that once the client has hung up
	hungUp  bool          // no more input will come
	ignored bool          // input came after the last command that ran

	receivedByAll int64 // as of this connection's last read
	crowded       bool  // the others sent much more than it did since the read before
	pipelined     bool  // the replies in out answer several commands
}

// These methods implement session.Door.

func (c *conn) EndReply()               { c.unsent++ }
func (c *conn) EndPush()                {}
func (c *conn) SetProtocol(version int) { c.out.RESP3 = version == 3 }
func (c *conn) Gone() bool              { return c.socket.hungUp() }

// full keeps an edge's answers from piling up in out. The wake does nothing while the backlog is full.
func (c *conn) full() bool {
	full := c.out.Len() >= sendSize
	if full {
		c.Wake()
	}
	return full
}

func (c *conn) Wake() {
	if !c.woken.Swap(true) {
		c.server.couriers.Go(nil, c.courier)
	}
}

// attend is a courier's turn.
func (c *conn) attend() {
	c.turn.Lock()
	defer c.turn.Unlock()
	if c.woken.Store(false); c.closed {
		return
	}
	if c.closed = !c.advance(); c.closed && c.hungUp {
		close(c.ended)
	} else if c.closed {
		_ = c.socket.SetReadDeadline(time.Unix(0, 1))
	}
}

// serve has the turn when it starts and ends, and gives it up to wait.
func (c *conn) serve() {
	c.turn.Unlock()
	err := c.socket.receive(c)
	c.turn.Lock()
	if c.hungUp = errors.Is(err, io.EOF); c.hungUp && !c.closed && c.advance() {
		c.ended = make(chan struct{})
		c.turn.Unlock()
		<-c.ended
		c.turn.Lock()
	}
}

// lingerTime is how long a client that is still sending gets to notice that the connection has ended.
const lingerTime = time.Second

// linger reads what the client still sends. To close with input unread would
// reset the connection, and lose the replies that are still on their way.
func (c *conn) linger() {
	if c.ignored && !c.hungUp && c.socket.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// room returns where the next bytes from the client go.
func (c *conn) room() []byte {
	c.borrow()
	return c.work.room(c.parser.Reach())
}

// consume deals with n new bytes in room.
func (c *conn) consume(n int) {
	total := c.server.received.Add(int64(n))
	c.crowded, c.receivedByAll = total-c.receivedByAll > crowd*int64(n), total
	c.work.extend(n)
	c.closed = !c.advance()
}

// awaited returns how much input is worth waiting for: the rest of a large argument, or else any.
func (c *conn) awaited() int {
	// Bytes that wait in the kernel are not seen to end idleness, or to pass a limit.
	if limits := c.server.hub.Settings().Get(); c.work != nil && limits.IdleTimeout == 0 && c.parser.Reach() <= limits.MaxQuery {
		if missing := c.parser.Reach() - len(c.work.unparsed()); missing >= bufferSize {
			return min(missing, maxAwaited)
		}
	}
	return 1
}

// maxAwaited bounds the room that the kernel sets aside for one connection's input.
const maxAwaited = 1 << 20

var errQueryLimit = errors.New("its waiting requests have passed client-query-buffer-limit")

// advance does all that can be done without waiting, and reports whether the connection stays open.
func (c *conn) advance() bool {
	c.borrow()
	limits := c.server.hub.Settings().Get()
	c.parser.MaxBulk = limits.MaxBulk
	// With a full backlog nothing runs, but reading goes on: a client that
	// writes its whole pipeline before it reads would otherwise never read.
	more := true
	for more && !c.congested() {
		enough, stalled := c.runBatch(), !c.session.Answered()
		if !enough {
			c.letOthersRun()
		}
		if err := c.session.Flush(); err != nil && !c.retract(err) {
			return false
		}
		c.send()
		more = enough || stalled && c.session.Answered()
	}
	if c.session.Ending() {
		c.ignored = c.ignored || !c.work.idle()
		c.work.dropInput()
	} else if len(c.work.unparsed()) > c.maxInput(limits.MaxQuery) {
		c.session.Kill(errQueryLimit)
	}
	c.rest()
	finished := (c.hungUp && !more || c.session.Ending()) && !c.session.Owes() && c.backlog.empty()
	return !finished && c.session.Context().Err() == nil
}

// congested reports whether the client is too far behind in reading. A stranger gets no backlog to speak of.
func (c *conn) congested() bool {
	return c.backlog.full() || !c.session.Authenticated() && !c.backlog.empty()
}

// maxStrangerInput has room for the largest request that the parser lets a stranger send.
const maxStrangerInput = 256 << 10

func (c *conn) maxInput(limit int) int {
	if c.session.Authenticated() {
		return limit
	}
	return maxStrangerInput
}

// runBatch runs the commands that have arrived. It stops early, and says so, when there is enough to send.
func (c *conn) runBatch() (more bool) {
	w := c.work
	for w.next < len(w.calls) || c.parseWindow() {
		for ; w.next < len(w.calls); w.next++ {
			if len(c.out.Buffer) >= sendSize || c.out.Spilled != nil && c.out.Len() >= maxGathered {
				return true
			}
			if !c.session.Run(&w.calls[w.next]) {
				return false
			}
		}
	}
	return false
}

// parseWindow reads as many commands as can be prefetched together, and reports whether there are any.
func (c *conn) parseWindow() bool {
	w := c.work
	args, calls, input := w.args[:0], w.calls[:0], w.unparsed()
	c.parser.Stranger = !c.session.Authenticated()
	for len(calls) < engine.PrefetchWindow && len(input) > 0 {
		more, size, err := c.parser.Parse(args, input)
		if size == 0 {
			// An error waits its turn: the commands before it get their replies, and may lift a limit.
			if err != nil && len(calls) == 0 && c.session.Answered() && !c.session.Ending() {
				c.session.Abort(err)
			}
			break
		}
		if len(more) > len(args) {
			calls = c.session.AppendCall(calls, more[len(args):len(more):len(more)])
		}
		args, input = more, input[size:]
	}
	w.args, w.calls, w.next, w.parsed = args, calls, 0, len(w.input)-len(input)
	if len(w.calls) > 1 {
		c.pipelined = true
		c.session.Client().Prefetch(w.calls)
	}
	return len(w.calls) > 0
}

// crowd is how many times more the other connections must send for one to count as crowded.
const crowd = 4

// maxDeferred is the most output that waits for others. More would leave the processor's cache meanwhile.
const maxDeferred = 16 << 10

// letOthersRun lets the other ready connections run their batches before this
// one writes, so that all write in a row. A peer that has fallen asleep is then
// woken once rather than by every write, and a wake-up costs more than a write.
func (c *conn) letOthersRun() {
	if c.crowded && c.pipelined && len(c.out.Buffer) <= maxDeferred && c.out.Spilled == nil {
		c.rest()
		runtime.Gosched()
		c.borrow()
	}
	c.pipelined = false
}

// retract puts an error in the place of each unsent reply, if the disk has failed
// under them. It returns false if the connection must end instead.
func (c *conn) retract(cause error) bool {
	if !errors.Is(cause, engine.ErrUnknown) || !c.session.AnswersInTurn() {
		return false
	}
	c.dropReplies()
	for range c.unsent {
		c.out.Error(string(engine.ErrUnknown))
	}
	return true
}

func (c *conn) borrow() {
	if c.work == nil {
		c.work = c.server.workspaces.Get().(*workspace)
	}
	if c.output == nil {
		c.output = c.server.outputs.Get().(*[]byte)
		c.out.Buffer = *c.output
	}
}

// rest gives back the workspace and the output buffer, each unless something still waits in it.
func (c *conn) rest() {
	var input, inputFree int64
	if w := c.work; w.idle() {
		if w.reset() {
			c.server.workspaces.Put(w)
		}
		c.work = nil
	} else {
		input, inputFree = int64(len(w.unparsed())), int64(cap(w.input)-len(w.unparsed()))
		defer c.session.NoteBuffers()
	}
	if len(c.out.Buffer) == 0 {
		if *c.output = c.out.Buffer; cap(c.out.Buffer) <= keptBuffer {
			c.server.outputs.Put(c.output)
		}
		c.output, c.out.Buffer = nil, nil
	}
	c.input.Store(input)
	c.inputFree.Store(inputFree)
}

func (c *conn) buffers() session.Buffers {
	return session.Buffers{Input: c.input.Load(), InputFree: c.inputFree.Load(), Output: c.backlog.size.Load()}
}
