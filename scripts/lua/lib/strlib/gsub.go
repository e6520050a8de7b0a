package strlib

import (
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/lib/pattern"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// A substitution is one call of gsub.
type substitution struct {
	search
	out  []byte
	held int // Go memory counted against the run, since a replacement function may call gsub in turn.
}

func gsub(s *lua.State) int {
	subject, source := s.CheckBytes(1), s.CheckBytes(2)
	limit := s.OptInt(4, len(subject)+1)
	if s.Arg(3).IsNumber() {
		s.CheckString(3)
	}
	replacement := s.Arg(3)
	if !replacement.IsString() && !replacement.IsFunction() && !replacement.IsTable() {
		s.ArgError(3, "string/function/table expected")
	}

	x := substitution{out: s.Buffer()}
	defer func() { s.Hold(-x.held) }()
	if x.init(s, subject, source, true); x.pattern.Anchored() {
		limit = min(limit, 1)
	}
	count, copied := 0, 0
	for from := 0; count < limit && x.next(from); from = x.resume() {
		x.write(subject[copied:x.start])
		if replacement.IsString() {
			x.expand(s.Bytes(replacement))
		} else {
			x.writeValue(x.lookUp(replacement))
		}
		count, copied = count+1, x.end
	}
	if count == 0 {
		s.ReleaseBuffer(x.out)
		return s.Return(s.Arg(1), lua.Int(0))
	}
	x.write(subject[copied:])
	return s.Return(s.FinishBuffer(x.out), lua.Int(count))
}

func (x *substitution) write(text []byte) { x.out = x.s.Append(x.out, text) }

// expand writes a replacement string, in which %0 to %9 stand for the match and its captures.
func (x *substitution) expand(template []byte) {
	for i := 0; i < len(template); i++ {
		x.s.Charge(2)
		c := template[i]
		if c == '%' {
			c = 0 // What Lua finds after a percent sign at the very end.
			if i++; i < len(template) {
				c = template[i]
			}
			if isDigit(c) {
				x.writeCapture(int(c - '0'))
				continue
			}
		}
		x.out = append(x.s.Reserve(x.out, 1), c)
	}
}

func (x *substitution) writeCapture(n int) {
	start, end := x.start, x.end
	if n > 0 {
		start, end = x.bounds(n - 1)
	}
	if end < 0 {
		x.writeValue(lua.Int(start + 1))
	} else {
		x.write(x.subject[start:end])
	}
}

// lookUp asks a table or a function what replaces the match.
func (x *substitution) lookUp(replacement lua.Value) lua.Value {
	if size := cap(x.out) + x.pattern.Size(); size != x.held {
		x.s.Hold(size - x.held)
		x.held = size
	}
	if replacement.IsTable() {
		return x.s.Index(replacement, x.capture(0))
	}
	var room [pattern.MaxCaptures]lua.Value
	args := room[:x.numResults()]
	for i := range args {
		args[i] = x.capture(i)
	}
	return x.s.Call(replacement, args...)
}

func (x *substitution) writeValue(v lua.Value) {
	switch {
	case v.IsString():
		x.write(x.s.Bytes(v))
	case v.IsNumber():
		x.out = number.Append(x.s.Reserve(x.out, number.MaxText), v.Float())
	case v.Truthy():
		x.s.Errorf("invalid replacement value (a %v)", v.Type())
	default:
		x.write(x.subject[x.start:x.end])
	}
}
