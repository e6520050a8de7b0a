package strlib

import (
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/lib/pattern"
)

const (
	// maxBatch is the most values that gmatch and gsub prepare at a time.
	maxBatch = 2 * pattern.MaxCaptures
	// firstBatch is the most matches that gmatch finds before it is known that the script wants many.
	firstBatch = 8
)

// A search steps through the matches of a pattern, and turns them into Lua values.
type search struct {
	s          *lua.State
	subject    []byte
	pattern    *pattern.Pattern
	matcher    pattern.Matcher
	start, end int // The bounds of the last match.
}

func (x *search) init(s *lua.State, subject, source lua.Value) {
	x.s, x.subject, x.pattern = s, s.LooseBytes(subject), compile(s, source)
	x.matcher.Init(x.pattern, x.subject, s)
}

func (x *search) check(err error) {
	if err != nil {
		x.s.Errorf("%v", err)
	}
}

// next finds the first match at or after from.
func (x *search) next(from int) bool {
	var err error
	x.start, x.end, err = x.matcher.Find(from)
	x.check(err)
	return x.start >= 0
}

// first is next for a function that wants only one match.
func (x *search) first(from int) bool {
	found := x.next(from)
	x.matcher.Settle()
	return found
}

// A batch holds the captures of several matches in a row, and the bounds of each match.
type batch struct {
	values  [maxBatch]lua.Value
	matches [maxBatch]struct{ start, end int32 }
	count   int
	last    bool // There is no further match.
	from    int  // Where to look for the next one.
}

// gather fills b with at most limit matches. Only if needed is set does it insist on the first.
// Any other it takes only if it comes cheaply, since the script may stop before it.
func (x *search) gather(b *batch, limit int, needed bool) lua.Batch {
	width, used := x.numResults(), 0
	for b.count = 0; b.count < limit && used+width <= maxBatch; b.count++ {
		decided := needed && b.count == 0
		if decided {
			x.next(b.from)
		} else if x.start, x.end, decided = x.matcher.FindSoon(b.from); !decided || !x.pattern.Closed() {
			break
		}
		if b.last = x.start < 0; b.last {
			break
		}
		b.matches[b.count].start, b.matches[b.count].end, b.from = int32(x.start), int32(x.end), x.resume()
		for i := range width {
			b.values[used+i] = x.capture(i)
		}
		used += width
	}
	x.matcher.Settle()
	return lua.Batch{Values: b.values[:used], Width: width, Last: b.last}
}

// resume returns where to look for the match after this one.
func (x *search) resume() int { return max(x.end, x.start+1) }

// bounds is Matcher.Capture, except that the whole match stands in for the first capture of a pattern with none.
func (x *search) bounds(i int) (start, end int) {
	if x.pattern.NumCaptures() == 0 {
		return x.start, x.end
	}
	return x.matcher.Capture(i)
}

func (x *search) capture(i int) lua.Value {
	start, end := x.bounds(i)
	if end >= 0 {
		return x.s.NewBytes(x.subject[start:end])
	}
	if end == pattern.Unfinished {
		x.check(pattern.ErrUnfinished)
	}
	return lua.Int(start + 1)
}

func (x *search) numResults() int { return max(x.pattern.NumCaptures(), 1) }

func (x *search) pushCaptures(n int) int {
	for i := range n {
		x.s.Push(x.capture(i))
	}
	return n
}

// searchArgs reads the arguments that find and match share.
func searchArgs(s *lua.State) (subject, source lua.Value, from int) {
	if subject, source = s.CheckString(1), s.CheckString(2); s.NumArgs() > 2 {
		length := len(s.Bytes(subject))
		from = min(max(absolute(s.OptInt(3, 1), length)-1, 0), length)
	}
	return subject, source, from
}

// isPlain reports whether source has no special character before its first zero byte.
func isPlain(s *lua.State, source []byte) bool {
	for _, piece := range s.Pieces(source) {
		for _, c := range piece {
			switch c {
			case 0:
				return true
			case '^', '$', '*', '+', '?', '.', '(', '[', '%', '-':
				return false
			}
		}
	}
	return true
}

func find(s *lua.State) int {
	subject, source, from := searchArgs(s)
	if text := s.Bytes(source); s.Arg(4).Truthy() || isPlain(s, text) {
		if at := pattern.Index(s.Bytes(subject), text, from, s); at >= 0 {
			return s.Return(lua.Int(at+1), lua.Int(at+len(text)))
		}
		return s.Return(lua.Nil)
	}
	var x search
	if x.init(s, subject, source); !x.first(from) {
		return s.Return(lua.Nil)
	}
	return s.Return(lua.Int(x.start+1), lua.Int(x.end)) + x.pushCaptures(x.pattern.NumCaptures())
}

func match(s *lua.State) int {
	subject, source, from := searchArgs(s)
	var x search
	if x.init(s, subject, source); !x.first(from) {
		return s.Return(lua.Nil)
	}
	return x.pushCaptures(x.numResults())
}

// The upvalues of the iterator that gmatch returns.
const (
	upSubject = lua.IteratorUpvalue + iota
	upPattern
	upFrom
)

func gmatch(s *lua.State) int {
	subject, source := s.CheckString(1), s.CheckString(2)
	if text := s.Bytes(source); len(text) > 0 && text[0] == '^' { // Here it is no anchor.
		source = s.FinishBuffer(s.Append(append(s.Buffer(), '%'), text))
	}
	var x search
	var b batch
	x.init(s, subject, source)
	first := x.gather(&b, firstBatch, false)
	return s.Return(s.NewIterator(first, nextMatches, subject, source, lua.Int(b.from)))
}

func nextMatches(s *lua.State) int {
	var x search
	b := batch{from: int(s.Upvalue(upFrom).Float())}
	x.init(s, s.Upvalue(upSubject), s.Upvalue(upPattern))
	next := x.gather(&b, maxBatch, true)
	s.SetUpvalue(upFrom, lua.Int(b.from))
	return s.Refill(next)
}
