package session

import (
	"errors"

	"github.com/brinkcache/brink/engine"
)

// maxReplyExcess is how much larger than all the node's data one reply may be. Only
// repetition gets there, as when a short MGET names a large key a thousand times.
const maxReplyExcess = 512 << 20

var errHugeReply = errors.New("one reply was far larger than all the node's data")

// output is where a session's replies go. It counts the errors among them, and bounds each.
type output struct {
	engine.Reply
	session *Session
	size    int // of the strings in the present reply
	data    int // the node's, when a reply last had to know
}

func (o *output) Error(message string) {
	o.session.hub.totals.addError(message)
	o.Reply.Error(message)
}

func (o *output) Bulk(value []byte) {
	if o.size-o.data > maxReplyExcess {
		o.checkSize()
	}
	o.size += len(value)
	o.Reply.Bulk(value)
}

// checkSize disconnects the client, because a reply cannot be taken back half way.
func (o *output) checkSize() {
	if o.data = o.session.hub.engine.UsedMemory(); o.size-o.data > maxReplyExcess {
		o.Reply, o.size = engine.Discard, 0
		o.session.Kill(errHugeReply)
	}
}

// DoubleDigits lets engine.ReplyDigits reach the door's encoder.
func (o *output) DoubleDigits(digits []byte) { engine.ReplyDigits(o.Reply, digits) }
