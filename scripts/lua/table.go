package lua

import (
	"math"

	"github.com/brinkcache/brink/scripts/lua/heap"
)

// The methods in this file ignore metatables, and their first argument must be a table.

// NewTable makes a table with room for the keys 1..size and for entries other keys.
func (s *State) NewTable(size, entries int) Value { return s.heap.NewTable(size, entries) }

// NewField makes a table with one field, whose key comes from Name.
func (s *State) NewField(key, v Value) Value { return s.heap.NewField(key, v) }

// NewStringArray makes a table that holds copies of items under the keys 1..len(items).
func (s *State) NewStringArray(items [][]byte) Value { return s.heap.NewStringArray(items) }

// Len returns #t.
func (s *State) Len(t Value) int { return s.heap.Len(t) }

// Get returns t[key].
func (s *State) Get(t, key Value) Value { return s.heap.Get(t, key) }

// SoleField returns t[key], for a key from Name, if t is known to have no other key, and else Nil.
func (s *State) SoleField(t, key Value) Value { return s.heap.SoleField(t, key) }

// GetInt returns t[i].
func (s *State) GetInt(t Value, i int) Value { return s.heap.GetInt(t, i) }

// GetField returns t[name]. It is very cheap on a table that is only an array.
func (s *State) GetField(t Value, name string) Value {
	if s.heap.U32(t.Addr()+heap.TableUsed) == 0 {
		return Nil
	}
	if key, ok := s.heap.Interned([]byte(name)); ok {
		return s.heap.Get(t, key)
	}
	return Nil
}

// Set does t[key] = v. It raises an error if t is read-only or key is nil or NaN.
func (s *State) Set(t, key, v Value) {
	s.checkWritable(t)
	s.checkKey(key)
	s.heap.Set(t, key, v)
}

// SetInt does t[i] = v. It raises an error if t is read-only.
func (s *State) SetInt(t Value, i int, v Value) {
	s.checkWritable(t)
	s.heap.SetInt(t, i, v)
}

// Slots are the elements of a new array that have yet to get their values.
type Slots = heap.Slots

// NewBlankArray makes an array of n elements. Fill must give all of them values before Lua code runs.
func (s *State) NewBlankArray(n int) (Value, Slots) { return s.heap.NewBlankArray(n) }

// Fill gives the next element its value, which must not be Nil. It cannot fail.
func (s *State) Fill(slots *Slots, v Value) { s.heap.Fill(slots, v) }

// SetField does t[name] = v. It raises an error if t is read-only.
func (s *State) SetField(t Value, name string, v Value) { s.Set(t, s.NewKey([]byte(name)), v) }

func (s *State) checkWritable(t Value) {
	if s.heap.ReadOnly(t) {
		s.operationError("Attempt to modify a readonly table")
	}
}

func (s *State) checkKey(key Value) {
	if key == Nil {
		s.operationError("table index is nil")
	} else if key.IsNumber() && math.IsNaN(key.Float()) {
		s.operationError("table index is NaN")
	}
}

// A Cursor is a position in a traversal of a table. The zero Cursor is the start.
type Cursor = heap.Cursor

// Next returns the pair at c and the cursor after it; at the end the key is Nil.
// The array comes first, then the other keys in the order in which they were added.
//
//	for k, v, c := s.Next(t, 0); k != lua.Nil; k, v, c = s.Next(t, c) {
func (s *State) Next(t Value, c Cursor) (key, v Value, next Cursor) { return s.heap.Next(t, c) }
