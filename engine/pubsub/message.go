package pubsub

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/resp"
)

// A Message is shared by its receivers, so none may change it.
type Message struct {
	Kind Kind
	// Pattern is the one that matched, if Kind is Pattern.
	Pattern, Channel, Payload []byte

	encoded []byte // its elements in RESP, if it is short
}

// maxEncoded is the longest message that is encoded once for all its receivers.
const maxEncoded = 1 << 10

func (m *Message) length() int { return 3 + int(engine.OneIf(m.Kind == Pattern)) }

func (m *Message) encode() {
	const framing = 48
	if size := len(m.Pattern) + len(m.Channel) + len(m.Payload); size <= maxEncoded {
		wire := resp.Writer{Buffer: make([]byte, 0, size+framing)}
		m.playElements(&wire)
		m.encoded = wire.Buffer
	}
}

// Play writes the message as a push.
func (m *Message) Play(out engine.Reply) {
	if wire, ok := out.(*resp.Writer); ok && m.encoded != nil {
		wire.Push(m.length())
		wire.Encoded(m.encoded)
		return
	}
	out.Push(m.length())
	m.playElements(out)
}

func (m *Message) playElements(out engine.Reply) {
	out.BulkString([Kinds]string{Channel: "message", Pattern: "pmessage", Shard: "smessage"}[m.Kind])
	if m.Kind == Pattern {
		out.Bulk(m.Pattern)
	}
	out.Bulk(m.Channel)
	out.Bulk(m.Payload)
}

// Size returns about how many bytes the message occupies.
func (m *Message) Size() int {
	const overhead = 96
	return overhead + len(m.Pattern) + len(m.Channel) + len(m.Payload)
}
