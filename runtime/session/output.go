package session

import (
	"errors"
	"time"

	"github.com/brinkcache/brink/engine"
)

// maxReplyExcess is how much larger than all the node's data one reply may be, unless
// maxmemory-clients is less. Only repetition gets there, as when a short MGET names a large key a thousand times.
const maxReplyExcess = 512 << 20

const (
	// lookBytes of a long reply are written between looks at its size and at the clock.
	lookBytes = 64 << 10
	// replyStint is how long it is written before others get the core.
	replyStint = 400 * time.Microsecond
	// stringOverhead is about what any encoder adds to a string, so that empty ones count too.
	stringOverhead = 8
)

var errHugeReply = errors.New("one reply was far larger than all the node's data")

// output is where a session's replies go. It counts the errors among them, and bounds and paces each.
type output struct {
	engine.Reply
	session *Session
	size    int           // of the strings in the present reply, since the last look
	earlier int           // and before that
	rested  time.Duration // the uptime at which its stint began
}

func (o *output) Error(message string) {
	o.session.hub.totals.addError(message)
	o.Reply.Error(message)
}

func (o *output) Bulk(value []byte) {
	o.count(len(value))
	o.Reply.Bulk(value)
}

func (o *output) Borrow(loan engine.Loan) {
	o.count(len(loan.Bytes))
	engine.ReplyLoan(o.Reply, loan)
}

func (o *output) BulkString(value string) {
	o.count(len(value))
	o.Reply.BulkString(value)
}

func (o *output) Verbatim(format string, text []byte) {
	o.count(len(text))
	o.Reply.Verbatim(format, text)
}

func (o *output) count(length int) {
	if o.size > lookBytes {
		o.look()
	}
	o.size += length + stringOverhead
}

// look disconnects a client whose reply is too large, because a reply cannot be taken back half way.
func (o *output) look() {
	e, excess := o.session.hub.engine, maxReplyExcess
	if limit := o.session.hub.settings.Get().MaxClientMemory; limit > 0 {
		excess = min(excess, limit)
	}
	if now := o.session.hub.Uptime(); o.earlier == 0 {
		o.rested = now
	} else if now-o.rested > replyStint {
		e.StepAside()
		o.rested = o.session.hub.Uptime()
	}
	o.size, o.earlier = 0, o.earlier+o.size
	if o.earlier > excess && o.earlier-excess > e.UsedMemory() {
		o.Reply, o.earlier = engine.Discard, 0
		o.session.Kill(errHugeReply)
	}
}

// DoubleDigits lets engine.ReplyDigits reach the door's encoder.
func (o *output) DoubleDigits(digits []byte) { engine.ReplyDigits(o.Reply, digits) }
