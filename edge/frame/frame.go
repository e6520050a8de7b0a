// Package frame encodes and decodes what crosses a WebSocket. A message holds
// frames back to back, and a frame is an array whose first element names it.
// docs/protocol.md lists them.
package frame

import (
	"errors"
	"math"
	"strconv"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// A Format is a way to spell frames.
type Format uint8

// The formats.
const (
	// Msgpack is the subprotocol brink.v1.
	Msgpack Format = iota
	// JSON is the subprotocol brink.v1.json.
	JSON
	// Exact is Msgpack with every RESP type kept apart. Nodes use it among themselves.
	Exact
)

// Subprotocol returns the name under which a WebSocket asks for the format.
func (f Format) Subprotocol() string {
	if f == JSON {
		return "brink.v1.json"
	}
	return "brink.v1"
}

// A cell is a scalar, or the header of an aggregate.
type cell struct {
	kind   kind
	number int64 // the value, or how many cells' values follow a header
	text   []byte
}

type kind uint8

// The kinds from kindError on are spelt as msgpack extensions with these numbers.
const (
	kindError kind = 1 + iota
	kindStatus
	kindBigNumber
	kindVerbatim
	kindNullArray
	kindSet
	kindPush

	kindNull
	kindBool
	kindInt
	kindDouble
	kindText
	kindArray
	kindMap
)

func (c *cell) children() int {
	if c.kind == kindArray || c.kind == kindMap || c.kind == kindSet || c.kind == kindPush {
		return int(c.number)
	}
	return 0
}

// A Frame is a decoded frame, read from left to right. After the first read
// that does not fit, Err says why and every read returns a zero value. Bytes
// are views of the message.
type Frame struct {
	cells []cell
	err   error
}

var errShort = errors.New("the frame has too few elements")

// Err returns the first misfit.
func (f *Frame) Err() error { return f.err }

// More reports whether anything is left to read.
func (f *Frame) More() bool { return len(f.cells) > 0 }

func (f *Frame) fail(err error) {
	if f.cells = nil; f.err == nil {
		f.err = err
	}
}

func (f *Frame) next() (c *cell) {
	if !f.More() {
		f.fail(errShort)
		return new(cell)
	}
	c, f.cells = &f.cells[0], f.cells[1:]
	return c
}

// expect reads the number of a cell.
func (f *Frame) expect(want kind, name string) int64 {
	if c := f.next(); c.kind == want {
		return c.number
	}
	f.fail(errors.New("expected " + name))
	return 0
}

// Size returns how many values are left to read, and how much text they have.
func (f *Frame) Size() (values, textBytes int) {
	for i := range f.cells {
		textBytes += len(f.cells[i].text)
	}
	return len(f.cells), textBytes
}

// Int reads an integer.
func (f *Frame) Int() int64 { return f.expect(kindInt, "an integer") }

// Bool reads true or false.
func (f *Frame) Bool() bool { return f.expect(kindBool, "true or false") != 0 }

// Array reads the header of an array, and returns its length.
func (f *Frame) Array() int { return int(f.expect(kindArray, "an array")) }

// Map reads the header of a map, and returns how many pairs it has.
func (f *Frame) Map() int { return int(f.expect(kindMap, "a map") / 2) }

// Text reads a string, or a number as its digits.
func (f *Frame) Text() []byte {
	switch c := f.next(); c.kind {
	case kindText:
		return c.text
	case kindInt:
		return strconv.AppendInt(nil, c.number, 10)
	case kindDouble:
		return number.AppendFloat(nil, math.Float64frombits(uint64(c.number)))
	}
	f.fail(errors.New("expected a string or a number"))
	return nil
}

// Texts reads an array of what Text reads, and appends it to texts.
func (f *Frame) Texts(texts [][]byte) [][]byte {
	for range f.Array() {
		texts = append(texts, f.Text())
	}
	return texts
}

// Command is Texts for an array that must not be empty.
func (f *Frame) Command(args [][]byte) [][]byte {
	before := len(args)
	if args = f.Texts(args); len(args) == before {
		f.fail(errors.New("the command is empty"))
	}
	return args
}

// Play reads one value of any type, and writes it to out.
func (f *Frame) Play(out engine.Reply) {
	for left := 1; left > 0 && f.err == nil; left-- {
		c := f.next()
		left += c.children()
		c.play(out)
	}
}

func (c *cell) play(out engine.Reply) {
	switch c.kind {
	case kindError:
		out.Error(string(c.text))
	case kindStatus:
		out.Status(engine.StatusOf(c.text))
	case kindBigNumber:
		out.BigNumber(c.text)
	case kindVerbatim:
		out.Verbatim(string(c.text[:verbatimFormatBytes]), c.text[verbatimFormatBytes:])
	case kindNullArray:
		out.NullArray()
	case kindSet:
		out.Set(int(c.number))
	case kindPush:
		out.Push(int(c.number))
	case kindNull:
		out.Null()
	case kindBool:
		out.Bool(c.number != 0)
	case kindInt:
		out.Int(c.number)
	case kindDouble:
		out.Double(math.Float64frombits(uint64(c.number)))
	case kindText:
		out.Bulk(c.text)
	case kindArray:
		out.Array(int(c.number))
	case kindMap:
		out.Map(int(c.number / 2))
	}
}

const verbatimFormatBytes = 3
