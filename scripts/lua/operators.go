package lua

import (
	"bytes"

	"github.com/brinkcache/brink/scripts/lua/codegen"
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
)

// metatable returns the metatable of any value, or Nil.
func (s *State) metatable(v Value) Value {
	switch {
	case v.IsTable():
		return s.heap.Metatable(v)
	case v.IsString():
		return s.globals.StringMeta
	}
	return Nil
}

func (s *State) handler(v Value, event core.Event) Value {
	meta := s.metatable(v)
	if meta == Nil {
		return Nil
	}
	return s.heap.Get(meta, s.globals.Events[event])
}

func (s *State) eitherHandler(a, b Value, event core.Event) Value {
	if h := s.handler(a, event); h != Nil {
		return h
	}
	return s.handler(b, event)
}

// indexError names the value only if it is the one that the script indexed, not one further along a chain.
func (s *State) indexError(v Value, step int) {
	var operand codegen.Operand
	if step == 0 {
		operand = s.operand(0)
	}
	s.operandError("index", v, operand)
}

// Index returns v[key], with metamethods.
func (s *State) Index(v, key Value) Value {
	for step := range core.MaxChain {
		if v.IsTable() {
			if found := s.heap.Get(v, key); found != Nil {
				return found
			}
		}
		h := s.handler(v, core.EventIndex)
		switch {
		case h == Nil && v.IsTable():
			return Nil
		case h == Nil:
			s.indexError(v, step)
		case h.IsFunction():
			return s.Call(h, v, key)
		}
		v = h
	}
	s.operationError("loop in gettable")
	return Nil
}

// SetIndex does v[key] = value, with metamethods.
func (s *State) SetIndex(v, key, value Value) {
	for step := range core.MaxChain {
		h := s.handler(v, core.EventNewIndex)
		if v.IsTable() {
			if s.checkKey(key); h == Nil || s.heap.Get(v, key) != Nil {
				s.Set(v, key, value)
				return
			}
		}
		switch {
		case h == Nil:
			s.indexError(v, step)
		case h.IsFunction():
			s.Call(h, v, key, value)
			return
		}
		v = h
	}
	s.operationError("loop in settable")
}

func (s *State) length(v Value) int {
	if !v.IsTable() {
		s.operandError("get length of", v, s.operand(0))
	}
	return s.heap.Len(v)
}

func (s *State) numberOrNil(v Value) Value {
	if f, ok := s.ToNumber(v); ok {
		return Number(f)
	}
	return Nil
}

// arithmetic finishes an operation whose operands do not both convert to numbers.
func (s *State) arithmetic(event core.Event, a, b Value) Value {
	h := s.eitherHandler(a, b, event)
	if h == Nil {
		if s.numberOrNil(a) == Nil {
			s.operandError("perform arithmetic on", a, s.operand(0))
		}
		s.operandError("perform arithmetic on", b, s.operand(1))
	}
	return s.Call(h, a, b)
}

// Less returns a < b, with metamethods.
func (s *State) Less(a, b Value) bool {
	switch {
	case a.IsNumber() && b.IsNumber():
		return a.Float() < b.Float()
	case a.IsString() && b.IsString():
		x, y := s.Bytes(a), s.Bytes(b)
		s.Charge(min(len(x), len(y)) / heap.Word)
		return bytes.Compare(x, y) < 0
	}
	return s.compare(core.EventLt, a, b)
}

// compare finishes a comparison of values that are not both numbers or both strings.
func (s *State) compare(event core.Event, a, b Value) bool {
	shared := func(event core.Event) Value {
		if h := s.handler(a, event); a.Type() == b.Type() && s.RawEqual(h, s.handler(b, event)) {
			return h
		}
		return Nil
	}
	switch h := shared(event); {
	case h != Nil:
		return s.Call(h, a, b).Truthy()
	case event == core.EventEq:
		return false
	case event == core.EventLe && shared(core.EventLt) != Nil:
		return !s.Call(shared(core.EventLt), b, a).Truthy()
	case a.Type() == b.Type():
		s.operationError("attempt to compare two " + a.Type().String() + " values")
	}
	s.operationError("attempt to compare " + a.Type().String() + " with " + b.Type().String())
	return false
}

// concat joins the count values below the frame, from the right.
func (s *State) concat(count int) Value {
	s.safepoint()
	first := s.frame.fp - uint32(count)*heap.Word
	slot := func(i int) uint32 { return first + uint32(i)*heap.Word }
	isText := func(i int) bool { v := s.heap.Load(slot(i)); return v.IsString() || v.IsNumber() }
	for last := count - 1; last > 0; {
		start := last - 1
		if !isText(start) || !isText(last) {
			a, b := s.heap.Load(slot(start)), s.heap.Load(slot(last))
			h := s.eitherHandler(a, b, core.EventConcat)
			if h == Nil && isText(start) {
				s.operandError("concatenate", b, s.operand(last))
			} else if h == Nil {
				s.operandError("concatenate", a, s.operand(start))
			}
			s.heap.Store(slot(start), s.Call(h, a, b))
		} else {
			for start > 0 && isText(start-1) {
				start--
			}
			s.heap.Store(slot(start), s.join(slot(start), slot(last+1)))
		}
		last = start
	}
	return s.heap.Load(first)
}

// join concatenates the strings and numbers in [start, end).
func (s *State) join(start, end uint32) Value {
	length := 0
	for slot := start; slot < end; slot += heap.Word {
		text, _ := s.ToString(s.heap.Load(slot))
		s.heap.Store(slot, text)
		length += len(s.Bytes(text))
	}
	result, rest := s.AllocString(length)
	for slot := start; slot < end; slot += heap.Word {
		rest = rest[copy(rest, s.Bytes(s.heap.Load(slot))):]
	}
	return result
}
