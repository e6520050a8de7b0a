package lua

import (
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// A Value is any Lua value in 64 bits. The zero Value is the number 0, not Nil. Use == to
// test for Nil, True, False or one particular table, and State.RawEqual for anything else.
type Value = heap.Value

// The values that need no memory.
const (
	Nil   = heap.Nil
	False = heap.False
	True  = heap.True
)

// Type is the type of a value; its String method gives Lua's name for it.
type Type = heap.Type

// The types of Lua 5.1.
const (
	TypeNil      = heap.TypeNil
	TypeBoolean  = heap.TypeBoolean
	TypeNumber   = heap.TypeNumber
	TypeString   = heap.TypeString
	TypeTable    = heap.TypeTable
	TypeFunction = heap.TypeFunction
	TypeThread   = heap.TypeThread
	TypeUserdata = heap.TypeUserdata
)

// maxKeptBuffer is the largest scratch buffer that an idle worker holds on to.
const maxKeptBuffer = 64 << 10

// Number returns f as a value.
func Number(f float64) Value { return heap.Number(f) }

// Int returns n as a value.
func Int(n int) Value { return heap.Int(n) }

// Bool returns b as a value.
func Bool(b bool) Value { return heap.Bool(b) }

// LightUserdata returns a userdata that is equal only to one with the same id.
func LightUserdata(id uint32) Value { return heap.Box(heap.TagUserdata, id) }

// NewString makes a string with a copy of text.
func (s *State) NewString(text string) Value { return heap.NewString(&s.heap, text) }

// NewBytes makes a string with a copy of text, which may be a view of another string.
func (s *State) NewBytes(text []byte) Value { return s.heap.NewBytes(text) }

// NewKey is NewBytes for a string that will be a table key. It reuses an equal key if there is one.
func (s *State) NewKey(text []byte) Value { return s.heap.NewKey(text) }

// Name returns the string Config.Names[i].
func (s *State) Name(i int) Value { return s.globals.ready[i] }

// HasRoom reports whether making a string of n bytes, or an array of that size,
// takes no more memory, and so cannot stop the run. One NewField may follow.
func (s *State) HasRoom(n int) bool { return s.heap.HasRoom(n) }

// AllocString makes a string of n bytes, which the caller fills before it makes any other value.
func (s *State) AllocString(n int) (Value, []byte) { return s.heap.AllocString(n) }

// Bytes returns a read-only view of v, which must be a string.
func (s *State) Bytes(v Value) []byte { return s.heap.Bytes(v) }

// Tag returns what Config.Tag answered for v if v is a string literal, else 0.
func (s *State) Tag(v Value) uint16 {
	if !v.IsString() {
		return 0
	}
	return s.heap.Tag(v)
}

// ToNumber returns v as a number, converting a string as Lua does.
func (s *State) ToNumber(v Value) (float64, bool) {
	if v.IsString() {
		text := s.Bytes(v)
		s.Charge(len(text))
		return number.Parse(text)
	}
	return v.Float(), v.IsNumber()
}

// ToString returns v as a string, converting a number as Lua does.
func (s *State) ToString(v Value) (Value, bool) {
	if v.IsNumber() {
		var text [32]byte
		return s.NewBytes(number.Append(text[:0], v.Float())), true
	}
	return v, v.IsString()
}

// RawEqual reports whether a and b are equal, without metamethods.
func (s *State) RawEqual(a, b Value) bool { return s.heap.Equal(a, b) }

// Buffer returns an empty scratch buffer. Hand it back with FinishBuffer or ReleaseBuffer; until
// then other calls get another. While it grows, pass its length to CheckSize.
func (s *State) Buffer() []byte {
	buf := s.buffer
	s.buffer = nil
	return buf[:0]
}

// FinishBuffer makes a string of buf and releases it.
func (s *State) FinishBuffer(buf []byte) Value {
	s.ReleaseBuffer(buf)
	return s.NewBytes(buf)
}

// ReleaseBuffer keeps buf for a later call of Buffer.
func (s *State) ReleaseBuffer(buf []byte) {
	if cap(buf) <= maxKeptBuffer {
		s.buffer = buf
	}
}

// CheckSize stops the run if n more bytes would pass its memory limit.
func (s *State) CheckSize(n int) { s.heap.Require(n) }
