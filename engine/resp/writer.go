// Package resp is the Redis protocol, versions 2 and 3.
package resp

import (
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// A Writer is an engine.Reply that appends RESP to a buffer, which its owner
// sends and empties. The zero value writes RESP2.
type Writer struct {
	Buffer []byte
	RESP3  bool

	// Pause, if set, lets a long reply be written in pieces, so that it is never
	// moved: each full Buffer joins Spilled, for the owner to send first. Pause
	// is called between the pieces of one huge string.
	Pause   func()
	Spilled [][]byte

	// Borrows lets stored values join Spilled as they are. The owner must return their Loans.
	Borrows bool
	Loans   []engine.Loan
}

const (
	spillSize = 256 << 10
	// firstPiece is how far a Buffer grows before the first spill. Its owner may use one of that size again.
	firstPiece = 1 << 20
	// hugeString takes a millisecond or two to copy into fresh memory.
	hugeString = 4 << 20
)

var _ engine.Reply = (*Writer)(nil)

// Len returns the bytes that wait to be sent.
func (w *Writer) Len() int {
	length := len(w.Buffer)
	for _, piece := range w.Spilled {
		length += len(piece)
	}
	return length
}

func (w *Writer) spill() {
	w.Spilled, w.Buffer = append(w.Spilled, w.Buffer), make([]byte, 0, spillSize)
}

// makeRoom starts a new piece in place of moving a long Buffer for a string of this length.
func (w *Writer) makeRoom(length int) {
	const framing = len("$999999999\r\n\r\n")
	long := len(w.Buffer) > firstPiece || w.Spilled != nil && len(w.Buffer) > spillSize/2
	if long && w.Pause != nil && length+framing > cap(w.Buffer)-len(w.Buffer) {
		w.spill()
	}
}

// spillString writes all but the end of a huge string, and returns that.
func (w *Writer) spillString(value []byte) []byte {
	for w.spill(); len(value) > spillSize-len("\r\n"); w.spill() {
		piece := value[:min(len(value), spillSize)]
		w.Buffer, value = append(w.Buffer, piece...), value[len(piece):]
		w.Pause()
	}
	return value
}

func (w *Writer) header(kind byte, n int64) {
	switch {
	case uint64(n) < 10:
		w.Buffer = append(w.Buffer, kind, '0'+byte(n), '\r', '\n')
	case uint64(n) < 100:
		w.Buffer = append(w.Buffer, kind, '0'+byte(n/10), '0'+byte(n%10), '\r', '\n')
	default:
		w.Buffer = append(number.AppendInt(append(w.Buffer, kind), n), '\r', '\n')
	}
}

// line writes text that cannot be told from the protocol around it unless its line breaks go.
func (w *Writer) line(kind byte, text string) {
	start := len(w.Buffer) + 1
	w.Buffer = append(append(append(w.Buffer, kind), text...), '\r', '\n')
	for i := range len(text) {
		if text[i] == '\r' || text[i] == '\n' {
			w.Buffer[start+i] = ' '
		}
	}
}

func (w *Writer) either(resp2, resp3 string) {
	if w.RESP3 {
		w.Buffer = append(w.Buffer, resp3...)
	} else {
		w.Buffer = append(w.Buffer, resp2...)
	}
}

func (w *Writer) aggregate(resp3 byte, length int) {
	if !w.RESP3 {
		resp3 = '*'
	}
	w.header(resp3, int64(length))
}

// These methods implement engine.Reply.

func (w *Writer) Null()                { w.either("$-1\r\n", "_\r\n") }
func (w *Writer) NullArray()           { w.either("*-1\r\n", "_\r\n") }
func (w *Writer) Int(value int64)      { w.header(':', value) }
func (w *Writer) Error(message string) { w.line('-', message) }
func (w *Writer) Array(length int)     { w.header('*', int64(length)) }
func (w *Writer) Set(length int)       { w.aggregate('~', length) }
func (w *Writer) Push(length int)      { w.aggregate('>', length) }

func (w *Writer) Status(text string) {
	if text == "OK" { // Nearly all are.
		w.Buffer = append(w.Buffer, "+OK\r\n"...)
	} else {
		w.line('+', text)
	}
}

func (w *Writer) Map(pairs int) {
	if w.RESP3 {
		w.header('%', int64(pairs))
	} else {
		w.Array(2 * pairs)
	}
}

func (w *Writer) Bool(value bool) {
	if value {
		w.either(":1\r\n", "#t\r\n")
	} else {
		w.either(":0\r\n", "#f\r\n")
	}
}

func (w *Writer) Bulk(value []byte) {
	// Ranges are mostly short strings, for which three appends cost more than the copy.
	const framing = len("$99\r\n\r\n")
	if n, at := len(value), len(w.Buffer); n < 100 && n+framing <= cap(w.Buffer)-at {
		room, start := w.Buffer[at:at+n+framing], len("$9\r\n")
		room[0], room[1] = '$', '0'+byte(n)
		if n >= 10 {
			room[1], room[2] = '0'+byte(n/10), '0'+byte(n%10)
			start++
		}
		room[start-2], room[start-1], room[start+n], room[start+n+1] = '\r', '\n', '\r', '\n'
		w.Buffer = w.Buffer[:at+start+n+len("\r\n")]
		copy(room[start:], value)
		return
	}
	w.makeRoom(len(value))
	if w.header('$', int64(len(value))); len(value) > hugeString && w.Pause != nil {
		value = w.spillString(value)
	}
	w.Buffer = append(append(w.Buffer, value...), '\r', '\n')
}

// Borrow implements engine.Borrower.
func (w *Writer) Borrow(loan engine.Loan) {
	if !w.Borrows {
		w.Bulk(loan.Bytes)
		loan.Return()
		return
	}
	w.header('$', int64(len(loan.Bytes)))
	w.Spilled, w.Loans = append(slices.Grow(w.Spilled, 3), w.Buffer, loan.Bytes), append(w.Loans, loan)
	w.Buffer = append(w.Buffer[len(w.Buffer):], '\r', '\n')
}

// Encoded writes short values that another Writer has encoded.
func (w *Writer) Encoded(values []byte) {
	w.makeRoom(len(values))
	w.Buffer = append(w.Buffer, values...)
}

func (w *Writer) BulkString(value string) {
	w.makeRoom(len(value))
	w.header('$', int64(len(value)))
	w.Buffer = append(append(w.Buffer, value...), '\r', '\n')
}

func (w *Writer) Double(value float64) {
	if w.RESP3 {
		w.Buffer = append(number.AppendFloat(append(w.Buffer, ','), value), '\r', '\n')
		return
	}
	var buffer [number.MaxFloatLength]byte
	w.Bulk(number.AppendFloat(buffer[:0], value))
}

func (w *Writer) BigNumber(digits []byte) {
	if w.RESP3 {
		w.line('(', string(digits))
	} else {
		w.Bulk(digits)
	}
}

func (w *Writer) Verbatim(format string, text []byte) {
	if !w.RESP3 {
		w.Bulk(text)
		return
	}
	w.header('=', int64(len(format)+1+len(text)))
	w.Buffer = append(append(append(append(w.Buffer, format...), ':'), text...), '\r', '\n')
}

func (w *Writer) Protocol() int {
	if w.RESP3 {
		return 3
	}
	return 2
}

// DoubleDigits writes a RESP3 double whose decimal digits the caller has chosen.
func (w *Writer) DoubleDigits(digits []byte) {
	w.Buffer = append(append(append(w.Buffer, ','), digits...), '\r', '\n')
}

// Command writes a request.
func (w *Writer) Command(args [][]byte) {
	w.Array(len(args))
	for _, arg := range args {
		w.Bulk(arg)
	}
}
