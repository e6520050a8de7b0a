package lua

import (
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// maxHostSlots is Lua 5.1's bound on the stack of one library function.
const maxHostSlots = 8000

// NumArgs returns the number of arguments of the running Function.
func (s *State) NumArgs() int { return s.frame.args }

// Arg returns argument i, counted from 1, or Nil if there are fewer.
func (s *State) Arg(i int) Value {
	if i < 1 || i > s.frame.args {
		return Nil
	}
	return s.heap.Load(s.argAddr(i))
}

func (s *State) argAddr(i int) uint32 { return s.frame.fp + core.FrameArgs + uint32(i-1)*heap.Word }

// CheckAny returns argument i, which may be nil but must be present.
func (s *State) CheckAny(i int) Value {
	if i > s.frame.args {
		s.ArgError(i, "value expected")
	}
	return s.Arg(i)
}

// CheckType returns argument i, which must have type t.
func (s *State) CheckType(i int, t Type) Value {
	v := s.Arg(i)
	if v.Type() != t {
		s.TypeError(i, t.String())
	}
	return v
}

// CheckTable returns argument i, which must be a table.
func (s *State) CheckTable(i int) Value { return s.CheckType(i, TypeTable) }

// CheckNumber returns argument i, which must be a number or a string that converts to one.
func (s *State) CheckNumber(i int) float64 {
	v := s.Arg(i)
	if v.IsNumber() {
		return v.Float()
	}
	f, ok := s.ToNumber(v)
	if !ok {
		s.TypeError(i, "number")
	}
	return f
}

// CheckInt is CheckNumber truncated towards zero. As in C on amd64, a number
// that does not fit 64 bits becomes the smallest integer.
func (s *State) CheckInt(i int) int { return int(number.Signed(s.CheckNumber(i))) }

// OptInt is CheckInt, or fallback if the argument is nil or absent.
func (s *State) OptInt(i, fallback int) int {
	if s.Arg(i) == Nil {
		return fallback
	}
	return s.CheckInt(i)
}

// CheckString returns argument i, which must be a string or a number. A number is replaced by its text.
func (s *State) CheckString(i int) Value {
	v := s.Arg(i)
	if v.IsString() {
		return v
	}
	v, ok := s.ToString(v)
	if !ok {
		s.TypeError(i, "string")
	}
	s.heap.Store(s.argAddr(i), v)
	return v
}

// CheckBytes returns a read-only view of CheckString(i).
func (s *State) CheckBytes(i int) []byte { return s.Bytes(s.CheckString(i)) }

// TypeError raises "bad argument #i to 'f' (want expected, got ...)".
func (s *State) TypeError(i int, want string) {
	got := "no value"
	if i <= s.frame.args {
		got = s.Arg(i).Type().String()
	}
	s.ArgError(i, want+" expected, got "+got)
}

// Push puts v on the stack, as a result or to keep it from the collector.
func (s *State) Push(v Value) {
	if s.top >= s.stackLimit {
		s.growStack(s.top + heap.Word)
	}
	s.heap.Store(s.top, v)
	s.top += heap.Word
}

// Pop drops the last n values pushed.
func (s *State) Pop(n int) { s.top -= uint32(n) * heap.Word }

// Return pushes values and returns their number, for a Function to return in turn.
func (s *State) Return(values ...Value) int {
	for _, v := range values {
		s.Push(v)
	}
	return len(values)
}

// CanPush reports whether a Function may push n more values. Lua 5.1 allows 8,000 in all.
func (s *State) CanPush(n int) bool {
	return n <= maxHostSlots-int(s.top-s.argAddr(1))/heap.Word
}
