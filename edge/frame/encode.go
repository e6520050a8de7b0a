package frame

import (
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/brinkcache/brink/engine"
)

// An Encoder is an engine.Reply that appends frames to a buffer. Each value
// that is not inside another is a frame.
type Encoder interface {
	engine.Reply
	// Bytes returns the frames so far, as a view that lasts until Reset.
	Bytes() []byte
	// Reset empties the buffer, between frames. If it has not kept it, the last view lasts for ever.
	Reset() (kept bool)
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

// keptBytes bounds what an idle encoder keeps of a large frame.
const keptBytes = 64 << 10

// A buffer is where encoders append. Writing to it cannot fail.
type buffer struct{ data []byte }

func (b *buffer) Bytes() []byte { return b.data }

func (b *buffer) Reset() (kept bool) {
	if b.data, kept = b.data[:0], cap(b.data) <= keptBytes; !kept {
		b.data = nil
	}
	return kept
}

func (b *buffer) Write(p []byte) (int, error) {
	b.data = append(b.data, p...)
	return len(p), nil
}

func (b *buffer) WriteByte(c byte) error {
	b.data = append(b.data, c)
	return nil
}

// maxHeaderBytes come before a msgpack string.
const maxHeaderBytes = 5

// withRoom doubles a buffer that is too small. append would move a long reply five times over.
func withRoom(data []byte, room int) []byte {
	if cap(data)-len(data) < room {
		return slices.Grow(data, max(room, len(data)))
	}
	return data
}

// viewOf lends bytes, without a copy, to a function that takes a string and does not keep it.
func viewOf(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

type msgpackEncoder struct {
	buffer
	values *msgpack.Encoder
	exact  bool
}

func (e *msgpackEncoder) Null()                { _ = e.values.EncodeNil() }
func (e *msgpackEncoder) Bool(value bool)      { _ = e.values.EncodeBool(value) }
func (e *msgpackEncoder) Double(value float64) { _ = e.values.EncodeFloat64(value) }
func (e *msgpackEncoder) Array(length int)     { _ = e.values.EncodeArrayLen(length) }
func (e *msgpackEncoder) Map(pairs int)        { _ = e.values.EncodeMapLen(pairs) }
func (e *msgpackEncoder) Bulk(value []byte)    { e.BulkString(viewOf(value)) }
func (e *msgpackEncoder) Error(message string) { e.extension(kindError, message) }
func (e *msgpackEncoder) Status(text string)   { e.typedText(kindStatus, text) }
func (e *msgpackEncoder) BigNumber(n []byte)   { e.typedText(kindBigNumber, viewOf(n)) }
func (e *msgpackEncoder) Set(length int)       { e.typedArray(kindSet, length) }
func (e *msgpackEncoder) Push(length int)      { e.typedArray(kindPush, length) }
func (e *msgpackEncoder) Protocol() int        { return 3 }

func (e *msgpackEncoder) BulkString(value string) {
	e.data = withRoom(e.data, maxHeaderBytes+len(value))
	switch length := uint32(len(value)); {
	case e.exact || !utf8.ValidString(value):
		e.data = appendSized(e.data, msgpcode.Bin8, length)
	case length > uint32(msgpcode.FixedStrMask):
		e.data = appendSized(e.data, msgpcode.Str8, length)
	default:
		e.data = append(e.data, msgpcode.FixedStrLow|byte(length))
	}
	e.data = append(e.data, value...)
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
