package rest

import (
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
	"github.com/brinkcache/brink/engine/spare"
)

// results is an engine.Reply that writes each reply as {"result": value} or
// {"error": message}, with commas between them. Values have RESP2's shapes.
type results struct {
	data []byte
	// earlier is the pieces of a long body that come before data, and earlierBytes their size.
	earlier      [][]byte
	earlierBytes int

	base64 bool
	// depth is how many arrays enclose a reply: one in a transaction.
	depth int
	// failure is the last error that no array enclosed.
	failure string

	left []int // for each open array, the values that it lacks
}

// appendText appends a JSON string, with U+FFFD for what is not UTF-8.
func appendText(data []byte, text string) []byte {
	data, valid := frame.AppendQuoted(data, text)
	if !valid {
		data, _ = frame.AppendQuoted(data, strings.ToValidUTF8(text, string(utf8.RuneError)))
	}
	return data
}

// viewOf lends bytes, without a copy, to a function that takes a string and does not keep it.
func viewOf(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func (r *results) atReply() bool { return len(r.left) == r.depth }

// pieceBytes is the size from which a body goes on in a new buffer, so that it is not moved as it grows.
const pieceBytes = 1 << 20

// separated returns the buffer, ready for the next element.
func (r *results) separated() []byte {
	if last := len(r.data) - 1; last >= 0 && r.data[last] != '[' {
		if last >= pieceBytes {
			r.earlier, r.earlierBytes, r.data = append(r.earlier, r.data), r.earlierBytes+len(r.data), nil
		}
		return append(r.data, ',')
	}
	return r.data
}

func (r *results) start() []byte {
	if r.atReply() {
		return append(r.separated(), `{"result":`...)
	}
	return r.separated()
}

// done takes the buffer with one more whole value, and closes all that it completes.
func (r *results) done(data []byte) {
	for {
		if r.atReply() {
			data = append(data, '}')
		}
		last := len(r.left) - 1
		if last < 0 {
			break
		}
		if r.left[last]--; r.left[last] > 0 {
			break
		}
		data, r.left = append(data, ']'), r.left[:last]
	}
	r.data = data
}

func (r *results) Null()                          { r.done(append(r.start(), "null"...)) }
func (r *results) NullArray()                     { r.Null() }
func (r *results) Bool(value bool)                { r.Int(engine.OneIf(value)) }
func (r *results) Int(value int64)                { r.done(strconv.AppendInt(r.start(), value, 10)) }
func (r *results) BigNumber(digits []byte)        { r.Bulk(digits) }
func (r *results) BulkString(value string)        { r.Bulk([]byte(value)) }
func (r *results) Verbatim(_ string, text []byte) { r.Bulk(text) }
func (r *results) Set(length int)                 { r.Array(length) }
func (r *results) Map(pairs int)                  { r.Array(2 * pairs) }
func (r *results) Push(length int)                { r.Array(length) }
func (r *results) Protocol() int                  { return shapes }

func (r *results) Double(value float64) {
	var digits [number.MaxFloatLength]byte
	r.Bulk(number.AppendFloat(digits[:0], value))
}

func (r *results) Bulk(value []byte) {
	if r.base64 {
		data := spare.Grow(r.start(), base64.StdEncoding.EncodedLen(len(value))+len(`""}]`))
		r.done(append(base64.StdEncoding.AppendEncode(append(data, '"'), value), '"'))
	} else {
		r.done(appendText(r.start(), viewOf(value)))
	}
}

// Status leaves an OK that is a whole reply unencoded, as clients expect.
func (r *results) Status(text string) {
	if text == "OK" && r.atReply() {
		r.done(append(r.start(), `"OK"`...))
	} else {
		r.BulkString(text)
	}
}

func (r *results) Error(message string) {
	if len(r.left) == 0 {
		r.failure = strings.Clone(message)
	}
	data := appendText(append(r.separated(), `{"error":`...), message)
	if !r.atReply() {
		data = append(data, '}')
	}
	r.done(data)
}

func (r *results) Array(length int) {
	if length == 0 {
		r.done(append(r.start(), "[]"...))
		return
	}
	r.data = append(r.start(), '[')
	r.left = append(r.left, length)
}
