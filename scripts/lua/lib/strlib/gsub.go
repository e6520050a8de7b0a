package strlib

import (
	"bytes"

	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/lib/pattern"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// A substitution is one call of gsub.
type substitution struct {
	search
	out    []byte
	count  int // Of the matches replaced.
	copied int // Where the last of them ended.
	held   int // Go memory counted against the run, since a replacement function may call gsub in turn.
}

func gsub(s *lua.State) int {
	subject, source := s.CheckBytes(1), s.CheckString(2)
	limit := s.OptInt(4, len(subject)+1)
	if s.Arg(3).IsNumber() {
		s.CheckString(3)
	}
	replacement := s.Arg(3)
	if !replacement.IsString() && !replacement.IsFunction() && !replacement.IsTable() {
		s.ArgError(3, "string/function/table expected")
	}

	x := substitution{out: s.Buffer()}
	if x.init(s, s.Arg(1), source); x.pattern.Anchored() {
		limit = min(limit, 1)
	}
	switch {
	case replacement.IsString():
		for from := 0; x.count < limit && x.next(from); from = x.resume() {
			x.advance()
			x.expand(s.Bytes(replacement))
		}
	case replacement.IsTable():
		x.lookUp(replacement, limit)
	default:
		x.call(replacement, limit)
	}
	x.matcher.Settle()
	if x.count == 0 {
		s.ReleaseBuffer(x.out)
		return s.Return(s.Arg(1), lua.Int(0))
	}
	x.write(subject[x.copied:])
	return s.Return(s.FinishBuffer(x.out), lua.Int(x.count))
}

// advance copies the text before the match, and steps over the match.
func (x *substitution) advance() {
	x.write(x.subject[x.copied:x.start])
	x.count, x.copied = x.count+1, x.end
}

func (x *substitution) write(text []byte) { x.out = x.s.Append(x.out, text) }

// expand writes a replacement string, in which %0 to %9 stand for the match and its captures.
func (x *substitution) expand(template []byte) {
	for {
		text, rest, found := bytes.Cut(template, []byte{'%'})
		x.s.Charge(4 + len(text))
		switch x.write(text); {
		case !found:
			return
		case len(rest) == 0:
			x.write([]byte{0}) // What Lua finds after a percent sign at the very end.
			return
		case isDigit(rest[0]):
			x.writeCapture(int(rest[0] - '0'))
		default:
			x.write(rest[:1])
		}
		template = rest[1:]
	}
}

func (x *substitution) writeCapture(n int) {
	start, end := x.start, x.end
	if n > x.numResults() {
		x.check(pattern.ErrCaptureIndex)
	} else if n > 0 {
		start, end = x.bounds(n - 1)
	}
	if end < 0 {
		x.writeValue(x.capture(n - 1))
	} else {
		x.write(x.subject[start:end])
	}
}

func (x *substitution) hold() {
	if size := cap(x.out) + x.pattern.Size(); size != x.held {
		x.s.Hold(size - x.held)
		x.held = size
	}
}

func (x *substitution) release() { x.s.Hold(-x.held) }

// lookUp replaces each match with what a table holds for its first capture.
func (x *substitution) lookUp(t lua.Value, limit int) {
	defer x.release()
	for from := 0; x.count < limit && x.next(from); from = x.resume() {
		x.advance()
		x.hold()
		x.s.Safepoint()
		x.writeValue(x.s.Index(t, x.key()))
	}
}

func (x *substitution) key() lua.Value {
	if start, end := x.bounds(0); end >= 0 {
		return x.s.NewKey(x.subject[start:end])
	}
	return x.capture(0)
}

// call replaces each match with what a function returns for its captures.
func (x *substitution) call(fn lua.Value, limit int) {
	defer x.release()
	var b batch
	for x.count < limit && !b.last {
		x.hold()
		x.s.Safepoint()
		steps := x.gather(&b, limit-x.count, true)
		x.s.Map(steps, fn)
		for i, match := range b.matches[:b.count] {
			x.start, x.end = int(match.start), int(match.end)
			x.advance()
			x.writeValue(steps.Values[i*steps.Width])
		}
	}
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
