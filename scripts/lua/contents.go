package lua

import (
	"encoding/binary"

	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
)

// Contents is a view of a table, for a Function that reads all of it and runs no Lua code.
type Contents struct {
	array, entries []byte
	holes          bool
}

// View makes c a view of the table t, and charges for a pass over it.
func (s *State) View(t Value, c *Contents) {
	c.array, c.entries, c.holes = s.heap.View(t)
	s.Charge(4 * c.NumPairs())
}

// IsList reports whether the table's keys are known to be just 1 to NumPairs.
func (c *Contents) IsList() bool { return len(c.entries) == 0 && !c.holes }

// NumPairs returns the number of places for a pair, which come in the order of Next.
func (c *Contents) NumPairs() int { return len(c.array)/heap.Word + len(c.entries)/heap.EntrySize }

// Key returns the key in place i.
func (c *Contents) Key(i int) Value {
	if at := i * heap.Word; at >= len(c.array) {
		return Value(binary.LittleEndian.Uint64(c.entries[2*(at-len(c.array)):]))
	}
	return Int(i + 1)
}

// Value returns the value in place i, which is Nil if the place is empty.
func (c *Contents) Value(i int) Value {
	if at := i * heap.Word; at >= len(c.array) {
		return Value(binary.LittleEndian.Uint64(c.entries[2*(at-len(c.array))+heap.EntryValue:]))
	}
	return Value(binary.LittleEndian.Uint64(c.array[i*heap.Word:]))
}

// A List is a view of values in a row, which holds until Lua code runs.
type List []byte

// Len returns the number of values.
func (l List) Len() int { return len(l) / heap.Word }

// At returns value i, counted from 0.
func (l List) At(i int) Value {
	return Value(binary.LittleEndian.Uint64(l[i*heap.Word : i*heap.Word+heap.Word : i*heap.Word+heap.Word]))
}

// AsList returns the elements of the table t, if its keys are known to be just 1 to some number.
func (s *State) AsList(t Value) (List, bool) { return s.heap.List(t) }

// Args returns the arguments of the running Function.
func (s *State) Args() List { return s.heap.Range(s.argAddr(1), s.argAddr(1+s.frame.args)) }

// ArgTexts puts a view of each argument that is a string in its place in texts, which has one for
// every argument. It returns the sum of their lengths, and whether all the arguments were strings.
func (s *State) ArgTexts(texts [][]byte) (size int, all bool) {
	return s.heap.Texts(texts, s.frame.fp+core.FrameArgs)
}

// Shift moves t[first] to t[last] up by one place or, with a step of -1, down. The place left keeps its value.
func (s *State) Shift(t Value, first, last, step int) {
	move := func(i int) {
		s.Charge(8)
		s.SetInt(t, i+step, s.GetInt(t, i))
	}
	if step > 0 && first <= last { // The last may have to make room for itself.
		move(last)
		last--
	}
	if s.heap.Shift(t, first, last, step) {
		return
	}
	for n := range last - first + 1 {
		if step > 0 {
			move(last - n)
		} else {
			move(first + n)
		}
	}
}
