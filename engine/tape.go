package engine

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/brinkcache/brink/engine/spare"
)

// A Tape is a Reply that keeps its values, to play them to another Reply later
// or on another goroutine.
type Tape struct {
	// Version is what Protocol returns.
	Version int

	cells []cell
	text  []byte
}

type cell struct {
	kind   cellKind
	number int64 // the value, the length, or how much text the cell has
}

type cellKind uint8

const (
	cellNull cellKind = iota // Receipts store these numbers.
	cellNullArray
	cellBool
	cellInt
	cellDouble
	cellArray
	cellSet
	cellMap
	cellPush
	cellBigNumber // this and the following have text
	cellStatus
	cellError
	cellBulk
	cellVerbatim
)

func (t *Tape) add(kind cellKind, number int64) { t.cells = append(t.cells, cell{kind, number}) }

func addText[S string | []byte](t *Tape, kind cellKind, text S) {
	t.text = append(t.text, text...)
	t.add(kind, int64(len(text)))
}

// These methods implement Reply.

func (t *Tape) Null()                   { t.add(cellNull, 0) }
func (t *Tape) NullArray()              { t.add(cellNullArray, 0) }
func (t *Tape) Bool(value bool)         { t.add(cellBool, OneIf(value)) }
func (t *Tape) Int(value int64)         { t.add(cellInt, value) }
func (t *Tape) Double(value float64)    { t.add(cellDouble, int64(math.Float64bits(value))) }
func (t *Tape) BigNumber(digits []byte) { addText(t, cellBigNumber, digits) }
func (t *Tape) Status(text string)      { addText(t, cellStatus, text) }
func (t *Tape) Error(message string)    { addText(t, cellError, message) }
func (t *Tape) Bulk(value []byte)       { addText(t, cellBulk, value) }
func (t *Tape) BulkString(value string) { addText(t, cellBulk, value) }
func (t *Tape) Array(length int)        { t.add(cellArray, int64(length)) }
func (t *Tape) Set(length int)          { t.add(cellSet, int64(length)) }
func (t *Tape) Map(pairs int)           { t.add(cellMap, int64(pairs)) }
func (t *Tape) Push(length int)         { t.add(cellPush, int64(length)) }
func (t *Tape) Protocol() int           { return t.Version }

func (t *Tape) Verbatim(format string, text []byte) { addText(t, cellVerbatim, format+string(text)) }

// OneIf returns 1 for true and 0 for false, as most commands reply.
func OneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// StatusOf returns a copy of a status. Nearly all are OK, which needs none.
func StatusOf(text []byte) string {
	if string(text) == "OK" {
		return "OK"
	}
	return string(text)
}

// Size returns about how many bytes the values occupy.
func (t *Tape) Size() int { return 16*len(t.cells) + len(t.text) }

// Equal reports whether two tapes hold the same values.
func (t *Tape) Equal(other *Tape) bool {
	return slices.Equal(t.cells, other.cells) && slices.Equal(t.text, other.text)
}

// Reset empties the tape.
func (t *Tape) Reset() { t.cells, t.text = shrunk(t.cells, keptBytes/16), shrunk(t.text, keptBytes) }

// Expect makes room for so many values, and so much text in all. It borrows that, until Release.
func (t *Tape) Expect(values, textBytes int) {
	t.cells, t.text = slices.Grow(t.cells, values), spare.Grow(t.text, textBytes)
}

// Release empties the tape, and gives up its memory.
func (t *Tape) Release() {
	spare.Give(t.text)
	t.cells, t.text = nil, nil
}

// encode appends the values, each as its kind, its number as a varint, and any text.
func (t *Tape) encode(encoded []byte) []byte {
	rest := t.text
	for _, c := range t.cells {
		if encoded = binary.AppendVarint(append(encoded, byte(c.kind)), c.number); c.kind >= cellBigNumber {
			encoded, rest = append(encoded, rest[:c.number]...), rest[c.number:]
		}
	}
	return encoded
}

// decode adds what encode has written, and reports whether it was well formed.
func (t *Tape) decode(encoded string) bool {
	for rest := []byte(encoded); len(rest) > 0; {
		kind := cellKind(rest[0])
		number, size := binary.Varint(rest[1:])
		if size <= 0 || kind > cellVerbatim {
			return false
		}
		if rest = rest[1+size:]; kind < cellBigNumber {
			t.add(kind, number)
			continue
		}
		if number < 3*OneIf(kind == cellVerbatim) || number > int64(len(rest)) {
			return false
		}
		addText(t, kind, rest[:number])
		rest = rest[number:]
	}
	return true
}

// Play writes the values to out. Several goroutines may play one tape.
func (t *Tape) Play(out Reply) {
	rest := t.text
	for _, c := range t.cells {
		var text []byte
		if c.kind >= cellBigNumber {
			text, rest = rest[:c.number], rest[c.number:]
		}
		switch c.kind {
		case cellNull:
			out.Null()
		case cellNullArray:
			out.NullArray()
		case cellBool:
			out.Bool(c.number != 0)
		case cellInt:
			out.Int(c.number)
		case cellDouble:
			out.Double(math.Float64frombits(uint64(c.number)))
		case cellArray:
			out.Array(int(c.number))
		case cellSet:
			out.Set(int(c.number))
		case cellMap:
			out.Map(int(c.number))
		case cellPush:
			out.Push(int(c.number))
		case cellBigNumber:
			out.BigNumber(text)
		case cellStatus:
			out.Status(StatusOf(text))
		case cellError:
			out.Error(string(text))
		case cellBulk:
			out.Bulk(text)
		case cellVerbatim:
			out.Verbatim(string(text[:3]), text[3:])
		}
	}
}
