package frame

import (
	"math"
	"unicode/utf8"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
)

// An Encoder is an engine.Reply that appends frames to a buffer. Each value
// that is not inside another is a frame.
type Encoder interface {
	engine.Reply
	// Bytes returns the frames so far, as a view that lasts until the encoder is next used.
	Bytes() []byte
	// Reset empties the buffer, between frames.
	Reset()
	// Take is Reset, but hands over the buffer, which can be given to package spare.
	Take() []byte
}

// NewEncoder returns an encoder of the format.
func (f Format) NewEncoder() Encoder {
	if f == JSON {
		return &jsonEncoder{}
	}
	e := &msgpackEncoder{exact: f == Exact}
	e.values = msgpack.NewEncoder(&e.buffer)
	return e
}

// Begin starts a frame that has more elements after its name and ID.
func Begin(out engine.Reply, name string, id int64, more int) {
	out.Array(2 + more)
	out.BulkString(name)
	out.Int(id)
}

// Texts writes an array of strings.
func Texts(out engine.Reply, texts [][]byte) {
	out.Array(len(texts))
	for _, text := range texts {
		out.Bulk(text)
	}
}

// Refuse writes the frame that answers a request with an error.
func Refuse(out engine.Reply, id int64, message string) {
	Begin(out, "err", id, 1)
	if e, isMsgpack := out.(*msgpackEncoder); !isMsgpack || !e.exact {
		message = toValidUTF8(message)
	}
	out.BulkString(message)
}

// keptBytes bounds what an idle encoder keeps.
const keptBytes = 8 << 10

// A buffer is where encoders append. Writing to it cannot fail.
type buffer struct {
	data []byte
	// expected is the length at which it was last given up. What outgrows keptBytes again is likely to be as long.
	expected int
}

func (b *buffer) Bytes() []byte { return b.data }

func (b *buffer) Reset() {
	if cap(b.data) > keptBytes {
		spare.Give(b.Take())
	}
	b.data = b.data[:0]
}

func (b *buffer) Take() (data []byte) {
	data, b.data, b.expected = b.data, nil, min(len(b.data), spare.MaxBytes)
	return data
}

// grow makes room. append would move a long reply five times over.
func (b *buffer) grow(room int) {
	if cap(b.data)-len(b.data) >= room {
		return
	}
	if len(b.data)+room > keptBytes/2 {
		room = max(room, b.expected-len(b.data))
	}
	b.data = spare.Grow(b.data, room)
}

func (b *buffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	return len(p), nil
}

func (b *buffer) WriteByte(c byte) error {
	b.data = append(b.data, c)
	return nil
}

const (
	// maxHeaderBytes come before a msgpack string.
	maxHeaderBytes = 5
	// slackBytes are left after one, so that the small values which follow seldom make append move it.
	slackBytes = 32
	// shortBytes is the longest string for copyShort.
	shortBytes = 64
)

type msgpackEncoder struct {
	buffer
	values *msgpack.Encoder
	exact  bool
}

func (e *msgpackEncoder) Null()                { _ = e.values.EncodeNil() }
func (e *msgpackEncoder) Bool(value bool)      { _ = e.values.EncodeBool(value) }
func (e *msgpackEncoder) Double(value float64) { _ = e.values.EncodeFloat64(value) }
func (e *msgpackEncoder) Map(pairs int)        { _ = e.values.EncodeMapLen(pairs) }
func (e *msgpackEncoder) Bulk(value []byte)    { e.BulkString(viewOf(value)) }
func (e *msgpackEncoder) Error(message string) { e.extension(kindError, message) }
func (e *msgpackEncoder) Status(text string)   { e.typedText(kindStatus, text) }
func (e *msgpackEncoder) BigNumber(n []byte)   { e.typedText(kindBigNumber, viewOf(n)) }
func (e *msgpackEncoder) Set(length int)       { e.typedArray(kindSet, length) }
func (e *msgpackEncoder) Push(length int)      { e.typedArray(kindPush, length) }
func (e *msgpackEncoder) Protocol() int        { return 3 }

func (e *msgpackEncoder) BulkString(value string) {
	n, at := len(value), len(e.data)
	if room := maxHeaderBytes + n + slackBytes; cap(e.data)-at < room {
		e.grow(room)
	}
	if n <= shortBytes {
		room, start := e.data[at:at+2+n], 2
		switch room[0], room[1] = msgpcode.Str8, byte(n); {
		case e.exact:
			room[0] = msgpcode.Bin8
		case n <= int(msgpcode.FixedStrMask):
			room[0], start = msgpcode.FixedStrLow|byte(n), 1
		}
		if copyShort(room[start:], bytesOf(value)) || e.exact || utf8.ValidString(value) {
			e.data = e.data[:at+start+n]
			return
		}
	}
	code := msgpcode.Str8
	if e.exact || !utf8.ValidString(value) {
		code = msgpcode.Bin8
	}
	e.data = append(appendSized(e.data, code, uint32(n)), value...)
}

func (e *msgpackEncoder) Array(length int) {
	if length <= int(msgpcode.FixedArrayMask) {
		e.data = append(e.data, msgpcode.FixedArrayLow|byte(length))
	} else {
		_ = e.values.EncodeArrayLen(length)
	}
}

func (e *msgpackEncoder) Int(value int64) {
	switch {
	case value < 0 || value > math.MaxUint32:
		_ = e.values.EncodeInt(value)
	case value <= int64(msgpcode.PosFixedNumHigh):
		e.data = append(e.data, byte(value))
	default:
		e.data = appendSized(e.data, msgpcode.Uint8, uint32(value))
	}
}

func (e *msgpackEncoder) NullArray() {
	if e.exact {
		e.extension(kindNullArray, "")
	} else {
		e.Null()
	}
}

func (e *msgpackEncoder) Verbatim(format string, text []byte) {
	if e.exact {
		e.extension(kindVerbatim, format+string(text))
	} else {
		e.Bulk(text)
	}
}

func (e *msgpackEncoder) typedText(k kind, text string) {
	if e.exact {
		e.extension(k, text)
	} else {
		e.BulkString(text)
	}
}

func (e *msgpackEncoder) typedArray(k kind, length int) {
	if e.exact {
		e.Array(1 + length)
		e.extension(k, "")
	} else {
		e.Array(length)
	}
}

func (e *msgpackEncoder) extension(k kind, payload string) {
	_ = e.values.EncodeExtHeader(int8(k), len(payload))
	e.data = append(e.data, payload...)
}
