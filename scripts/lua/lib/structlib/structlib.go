// Package structlib is the struct library, which converts between Lua values and C structures.
package structlib

import (
	"bytes"
	"math"

	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// Library returns the library named struct.
func Library() lua.Library {
	return lua.Library{Name: "struct", Functions: map[string]lua.Function{"pack": pack, "unpack": unpack, "size": size}}
}

func pack(s *lua.State) int {
	l, out, arg := newLayout(s), s.Buffer(), 2
	for l.more() {
		f := l.next()
		out = s.Reserve(out, 2*maxIntegerSize)
		for range l.gap(f, len(out)) {
			out = append(out, 0)
		}
		switch f.kind {
		case unknown:
			l.refuse(f)
		case padding:
			out = append(out, 0)
		case signed, unsigned, float:
			word := toBits(f, s.CheckNumber(present(s, arg, "number")))
			for i := range f.size {
				out = append(out, byte(word>>l.shift(f, i)))
			}
			arg++
		case characters, terminated:
			text := s.CheckBytes(present(s, arg, "string"))
			if arg++; f.size > len(text) {
				s.ArgError(arg, "string too short") // The original names the argument after the culprit.
			} else if f.size > 0 {
				text = text[:f.size]
			}
			if out = s.Append(out, text); f.kind == terminated {
				out = append(out, 0)
			}
		}
	}
	return s.Return(s.FinishBuffer(out))
}

// present returns arg if there is such an argument. The original reports a missing one as nil.
func present(s *lua.State, arg int, want string) int {
	if arg > s.NumArgs() {
		s.ArgError(arg, want+" expected, got nil")
	}
	return arg
}

func toBits(f field, n float64) uint64 {
	switch {
	case f.kind != float:
		return number.Unsigned(n)
	case f.size == 4:
		return uint64(math.Float32bits(float32(n)))
	}
	return math.Float64bits(n)
}

func fromBits(f field, word uint64) float64 {
	switch {
	case f.kind == unsigned:
		return float64(word)
	case f.kind == signed:
		spare := max(64-8*f.size, 0)
		return float64(int64(word) << spare >> spare)
	case f.size == 4:
		return float64(math.Float32frombits(uint32(word)))
	}
	return math.Float64frombits(word)
}

// unpack returns the fields, then the position after them.
func unpack(s *lua.State) int {
	l, data, at := newLayout(s), s.CheckBytes(2), s.OptInt(3, 1)-1
	if at == -1 {
		s.ArgError(3, "offset must be 1 or greater")
	}
	take := func(n int) []byte {
		if at < 0 || n < 0 || n > len(data)-at {
			s.ArgError(2, "data string too short")
		}
		at += n
		return data[at-n : at]
	}
	count, last := 0, lua.Nil
	for l.more() {
		f := l.next()
		take(l.gap(f, at))
		raw := take(f.size)
		if !s.CanPush(2) {
			s.Errorf("stack overflow (too many results)")
		}
		switch f.kind {
		case unknown:
			l.refuse(f)
		case control, padding:
			continue
		case signed, unsigned, float:
			var word uint64
			for i, c := range raw {
				word |= uint64(c) << l.shift(f, i)
			}
			last = lua.Number(fromBits(f, word))
		case characters:
			if f.size == 0 { // The value before it is the length, and is not returned.
				length, ok := s.ToNumber(last)
				if !ok {
					s.Errorf("format 'c0' needs a previous size")
				}
				s.Pop(1)
				raw, count = take(int(number.Unsigned(length))), count-1
			}
			last = s.NewBytes(raw)
		case terminated:
			length := bytes.IndexByte(data[at:], 0)
			if length < 0 {
				s.Charge(len(data) / 8)
				s.Errorf("unfinished string in data")
			}
			last = s.NewBytes(take(length + 1)[:length])
		}
		count += s.Return(last)
	}
	return count + s.Return(lua.Int(at+1))
}

func size(s *lua.State) int {
	total := 0
	for l := newLayout(s); l.more(); {
		f := l.next()
		switch {
		case f.kind == terminated:
			s.ArgError(1, "option 's' has no fixed size")
		case f.kind == characters && f.size == 0:
			s.ArgError(1, "option 'c0' has no fixed size")
		case f.kind == unknown && !isDigit(f.option) && !isLetter(f.option): // The original's size skips the rest.
			l.refuse(f)
		}
		total += l.gap(f, total) + f.size
	}
	return s.Return(lua.Int(total))
}
