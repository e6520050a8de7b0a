package lua

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/brinkcache/brink/scripts/lua/heap"
)

// This file helps a Function to do bulk work within the run's limits.

const (
	// pieceSize is how many bytes are handled between two charges: some tens of microseconds of work.
	pieceSize = 32 << 10
	// maxBufferSlack bounds the room that a buffer takes ahead of need, until a quarter of its length is more.
	maxBufferSlack = 1 << 20
)

// Pieces yields text in pieces, each with its offset, and charges a nanosecond for each byte.
func (s *State) Pieces(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for at := 0; at < len(text); at += pieceSize {
			piece := text[at:min(at+pieceSize, len(text))]
			s.Charge(len(piece))
			if !yield(at, piece) {
				return
			}
		}
	}
}

// Reserve returns buf with room for n more bytes, or stops the run if they would pass its memory limit.
func (s *State) Reserve(buf []byte, n int) []byte {
	if n > cap(buf)-len(buf) {
		return s.enlarge(buf, n)
	}
	return buf
}

func (s *State) enlarge(buf []byte, n int) []byte {
	s.CheckSize(len(buf) + n)
	s.Charge((len(buf) + n) / heap.Word)
	return slices.Grow(buf, max(n, min(len(buf), maxBufferSlack)))
}

// Append is the built-in append, within the run's memory limit.
func (s *State) Append(buf, text []byte) []byte { return append(s.Reserve(buf, len(text)), text...) }

// LooseBytes is Bytes for text that is to be cut into small values or read by words,
// which is faster if its capacity reaches past its end. Nothing may be appended to it.
func (s *State) LooseBytes(v Value) []byte { return s.heap.LooseBytes(v) }

// Hold counts n bytes of Go memory against the run's limit; a negative n gives them back.
// It is for memory that a Function keeps while it calls Lua code.
func (s *State) Hold(n int) { s.heap.Hold(n) }

// RawMetatable returns the metatable of the table t, or Nil.
func (s *State) RawMetatable(t Value) Value { return s.heap.Metatable(t) }

// SetRawMetatable gives a table that the caller has made its metatable.
func (s *State) SetRawMetatable(t, meta Value) { s.heap.SetMetatable(t, meta) }

// A TableBuilder lets a decoder make each table once, at its final size. It holds the
// values of all the tables that are still open, out of the collector's sight.
type TableBuilder struct {
	s      *State
	values []Value
}

// TableBuilder returns the worker's builder. Release it before any Lua code runs.
func (s *State) TableBuilder() *TableBuilder {
	b := Scratch[TableBuilder](s)
	b.s = s
	return b
}

// Release forgets the tables that are still open.
func (b *TableBuilder) Release() {
	if b.values = b.values[:0]; cap(b.values)*heap.Word > maxKeptBuffer {
		b.values = nil
	}
}

// Open starts a table and returns the mark with which Array or Record finishes it.
func (b *TableBuilder) Open() (mark int) { return len(b.values) }

// Add appends a value to the innermost open table.
func (b *TableBuilder) Add(v Value) {
	if len(b.values) == cap(b.values) {
		b.s.CheckSize(len(b.values) * heap.Word)
	}
	b.values = append(b.values, v)
}

func (b *TableBuilder) take(mark int) []Value {
	values := b.values[mark:]
	b.values = b.values[:mark]
	return values
}

// Array makes a table of the values added since mark. It has the shape that
// assigning them in turn would give it, on which # depends once there are holes.
func (b *TableBuilder) Array(mark int) Value {
	values := b.take(mark)
	if len(values) > 0 && !slices.Contains(values, Nil) {
		return b.s.heap.NewArray(values, 1<<bits.Len(uint(len(values)-1)))
	}
	t := b.s.heap.NewTable(0, 0)
	for i, v := range values {
		b.s.Charge(4)
		b.s.heap.SetInt(t, i+1, v)
	}
	return t
}

// Record makes a table of the keys and values added since mark.
func (b *TableBuilder) Record(mark int) Value {
	values, entries := b.take(mark), 0
	if t, ok := b.s.heap.NewSmallRecord(values); ok {
		return t
	}
	if values[0].IsString() { // Numbers must get their chance to form an array.
		entries = len(values) / 2
	}
	t := b.s.heap.NewTable(0, entries)
	for ; len(values) >= 2; values = values[2:] {
		b.s.Charge(16)
		b.s.Set(t, values[0], values[1])
	}
	return t
}

// SetPushed replaces a value on the stack: the last one pushed if n is 1, the one before it if 2, and so on.
func (s *State) SetPushed(n int, v Value) { s.heap.Store(s.top-uint32(n)*heap.Word, v) }

// Safepoint lets the collector run, as Call may. It is for a loop that makes garbage but may never call Lua code.
func (s *State) Safepoint() { s.safepoint() }
