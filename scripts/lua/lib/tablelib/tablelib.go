// Package tablelib is Lua 5.1's table library, apart from insert, which package lua has built in.
// Like the original, it ignores metatables.
package tablelib

import (
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// elementFuel is the cost of visiting one element.
const elementFuel = 8

// Library returns the library named table.
func Library() lua.Library {
	return lua.Library{Name: "table", OneResult: []string{"concat", "getn"}, Functions: map[string]lua.Function{
		"concat":   concat,
		"foreach":  foreach,
		"foreachi": foreachi,
		"getn":     getn,
		"maxn":     maxn,
		"remove":   remove,
		"setn":     setn,
		"sort":     sort,
	}}
}

func concat(s *lua.State) int {
	var separator []byte
	if s.Arg(2) != lua.Nil {
		separator = s.CheckBytes(2)
	}
	t := s.CheckTable(1)
	first, last := s.OptInt(3, 1), s.OptInt(4, s.Len(t))
	out := s.Buffer()
	for i := first; i <= last; i++ {
		s.Charge(elementFuel)
		if i > first && len(separator) > 0 {
			out = s.Append(out, separator)
		}
		switch v := s.GetInt(t, i); {
		case v.IsString():
			out = s.Append(out, s.Bytes(v))
		case v.IsNumber():
			out = number.Append(s.Reserve(out, number.MaxText), v.Float())
		default:
			s.Errorf("invalid value (%v) at index %d in table for 'concat'", v.Type(), i)
		}
	}
	return s.Return(s.FinishBuffer(out))
}

func foreach(s *lua.State) int {
	t, fn := s.CheckTable(1), s.CheckType(2, lua.TypeFunction)
	for key, v, c := s.Next(t, 0); key != lua.Nil; key, v, c = s.Next(t, c) {
		if result := s.Call(fn, key, v); result != lua.Nil {
			return s.Return(result)
		}
	}
	return 0
}

func foreachi(s *lua.State) int {
	t, fn := s.CheckTable(1), s.CheckType(2, lua.TypeFunction)
	for i := range s.Len(t) {
		if result := s.Call(fn, lua.Int(i+1), s.GetInt(t, i+1)); result != lua.Nil {
			return s.Return(result)
		}
	}
	return 0
}

func getn(s *lua.State) int { return s.Return(lua.Int(s.Len(s.CheckTable(1)))) }

func setn(s *lua.State) int {
	s.CheckTable(1)
	s.Errorf("'setn' is obsolete")
	return 0
}

func maxn(s *lua.State) int {
	t, largest := s.CheckTable(1), 0.0
	for key, _, c := s.Next(t, 0); key != lua.Nil; key, _, c = s.Next(t, c) {
		s.Charge(elementFuel)
		if key.IsNumber() {
			largest = max(largest, key.Float())
		}
	}
	return s.Return(lua.Number(largest))
}

func remove(s *lua.State) int {
	t := s.CheckTable(1)
	last := s.Len(t)
	at := s.OptInt(2, last)
	if at < 1 || at > last {
		return 0
	}
	removed := s.GetInt(t, at)
	s.Shift(t, at+1, last, -1)
	s.SetInt(t, last, lua.Nil)
	return s.Return(removed)
}

func sort(s *lua.State) int {
	t := s.CheckTable(1)
	if s.Arg(2) != lua.Nil {
		s.CheckType(2, lua.TypeFunction)
	}
	if !s.Sort(t, s.Arg(2)) {
		s.Errorf("invalid order function for sorting")
	}
	return 0
}
