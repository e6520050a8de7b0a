package lua

import (
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
)

// A Batch holds the values for several steps of a library's loop, none of them Nil,
// so that those steps need only one crossing between Go and WebAssembly.
type Batch struct {
	Values []Value
	Width  int  // The number of values in a step, at most 32.
	Last   bool // No step follows these.
}

// NewIterator makes a function that returns one step of a batch each time it is called, and nothing
// after the last. When it needs the next batch it calls refill, which ends with "return s.Refill(...)".
// That finds the given upvalues from IteratorUpvalue on.
func (s *State) NewIterator(first Batch, refill Function, upvalues ...Value) Value {
	state := s.replayState(first)
	if first.Last { // It needs no Go half.
		return s.heap.NewClosure(heap.TagFunction, s.globals.replayCode, 0, state[:]...)
	}
	var room [2 * core.ReplayUpvalues]Value
	iterator := s.NewClosure(refill, append(append(room[:0], state[:]...), upvalues...)...)
	s.heap.SetCode(iterator, s.globals.replayCode)
	return iterator
}

// IteratorUpvalue is the number of the first upvalue that was given to NewIterator.
const IteratorUpvalue = core.ReplayUpvalues + 1

// Refill pushes the first step of b, if it has one, and leaves the rest to the running iterator.
func (s *State) Refill(b Batch) int {
	count := s.Return(b.Values[:min(b.Width, len(b.Values))]...)
	b.Values = b.Values[count:]
	for i, v := range s.replayState(b) {
		s.SetUpvalue(i+1, v)
	}
	return count
}

func (s *State) replayState(b Batch) [core.ReplayUpvalues]Value {
	return [...]Value{
		core.ReplayBatch: s.heap.NewArray(b.Values, len(b.Values)), core.ReplayNext: 0,
		core.ReplayWidth: Value(b.Width), core.ReplayLast: Bool(b.Last),
	}
}

// Map calls fn with each step of b, and puts its result in place of the step's first value. It stops
// after a result that is neither false, nil, a string nor a number. The results are safe from
// the collector until Lua code runs again.
func (s *State) Map(b Batch, fn Value) {
	array := s.heap.NewArray(b.Values, len(b.Values))
	s.Call(s.globals.mapBatch, array, Int(b.Width), fn)
	for i := 0; i < len(b.Values); i += b.Width {
		b.Values[i] = s.GetInt(array, i+1)
	}
}
