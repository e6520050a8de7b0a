// Package strlib is Lua 5.1's string library, in the C locale.
package strlib

import (
	"math"

	"github.com/brinkcache/brink/scripts/lua"
)

// Library returns the library named string.
func Library() lua.Library {
	return lua.Library{Name: "string", OneResult: []string{"format", "len", "lower", "rep", "sub", "upper"}, Functions: map[string]lua.Function{
		"byte":    byteCodes,
		"char":    char,
		"dump":    dump,
		"find":    find,
		"format":  format,
		"gfind":   gmatch,
		"gmatch":  gmatch,
		"gsub":    gsub,
		"len":     length,
		"lower":   func(s *lua.State) int { return changeCase(s, 'A') },
		"match":   match,
		"rep":     rep,
		"reverse": reverse,
		"sub":     sub,
		"upper":   func(s *lua.State) int { return changeCase(s, 'a') },
	}}
}

// absolute turns a position that may count from the end into one that counts from 1, or 0 before the start.
func absolute(position, length int) int {
	if position < 0 {
		return max(position+length+1, 0)
	}
	return position
}

// slice returns the bytes between two of Lua's positions, both included.
func slice(text []byte, first, last int) []byte {
	first, last = max(absolute(first, len(text)), 1), min(absolute(last, len(text)), len(text))
	if first > last {
		return nil
	}
	return text[first-1 : last]
}

func length(s *lua.State) int { return s.Return(lua.Int(len(s.CheckBytes(1)))) }

func sub(s *lua.State) int {
	text := s.CheckBytes(1)
	part := slice(text, s.CheckInt(2), s.OptInt(3, -1))
	if len(part) == len(text) {
		return s.Return(s.Arg(1))
	}
	return s.Return(s.NewBytes(part))
}

func byteCodes(s *lua.State) int {
	text, first := s.CheckBytes(1), s.OptInt(2, 1)
	part := slice(text, first, s.OptInt(3, first))
	if !s.CanPush(len(part)) {
		s.Errorf("stack overflow (string slice too long)")
	}
	s.Charge(len(part))
	for _, c := range part {
		s.Push(lua.Int(int(c)))
	}
	return len(part)
}

func char(s *lua.State) int {
	buf := s.Reserve(s.Buffer(), s.NumArgs())
	s.Charge(4 * s.NumArgs())
	for i := 1; i <= s.NumArgs(); i++ {
		code := s.CheckInt(i)
		if code < 0 || code > math.MaxUint8 {
			s.ArgError(i, "invalid value")
		}
		buf = append(buf, byte(code))
	}
	return s.Return(s.FinishBuffer(buf))
}

// dump fails as it does for a C function: a function here is machine code, and has no bytecode.
func dump(s *lua.State) int {
	s.CheckType(1, lua.TypeFunction)
	s.Errorf("unable to dump given function")
	return 0
}

// changeCase flips the case of the 26 letters from first on.
func changeCase(s *lua.State, first byte) int {
	text := s.CheckBytes(1)
	result, out := s.AllocString(len(text))
	for at, piece := range s.Pieces(text) {
		for i, c := range piece {
			if c-first < 26 {
				c ^= 'a' - 'A'
			}
			out[at+i] = c
		}
	}
	return s.Return(result)
}

func reverse(s *lua.State) int {
	text := s.CheckBytes(1)
	result, out := s.AllocString(len(text))
	for at, piece := range s.Pieces(text) {
		for i, c := range piece {
			out[len(out)-1-at-i] = c
		}
	}
	return s.Return(result)
}

func rep(s *lua.State) int {
	text := s.CheckBytes(1)
	count := min(max(s.CheckInt(2), 0), math.MaxInt32) // No memory limit is higher, and the product cannot overflow.
	result, out := s.AllocString(len(text) * count)
	for filled := copy(out, text); filled < len(out); {
		for _, piece := range s.Pieces(out[:min(filled, len(out)-filled)]) {
			filled += copy(out[filled:], piece)
		}
	}
	return s.Return(result)
}
