package strlib

import (
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/lib/pattern"
)

// maxCachedBytes bounds a worker's compiled patterns: room for a few hundred of the usual size.
const maxCachedBytes = 256 << 10

// A patternCache keeps the patterns that a worker has compiled. It starts afresh when it is full.
type patternCache struct {
	patterns map[string]*pattern.Pattern
	size     int
}

// Whether ^ is an anchor depends on the function, so there is a cache for each reading.
type patternCaches struct{ anchoring, literal patternCache }

func compile(s *lua.State, source []byte, anchors bool) *pattern.Pattern {
	caches := lua.Scratch[patternCaches](s)
	cache := &caches.literal
	if anchors {
		cache = &caches.anchoring
	}
	s.Charge(len(source) / 8)
	if p := cache.patterns[string(source)]; p != nil {
		return p
	}
	s.CheckSize(len(source))
	p := pattern.Compile(source, anchors, s)
	if size := p.Size() + len(source); size <= maxCachedBytes {
		if cache.patterns == nil || cache.size+size > maxCachedBytes {
			*cache = patternCache{patterns: map[string]*pattern.Pattern{}}
		}
		cache.patterns[string(source)] = p
		cache.size += size
	}
	return p
}

// A search steps through the matches of a pattern, and turns them into Lua values.
type search struct {
	s          *lua.State
	subject    []byte
	pattern    *pattern.Pattern
	matcher    pattern.Matcher
	start, end int // The bounds of the last match.
}

func (x *search) init(s *lua.State, subject, source []byte, anchors bool) {
	x.s, x.subject, x.pattern = s, subject, compile(s, source, anchors)
	x.matcher.Init(x.pattern, subject, s)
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

// resume returns where to look for the match after this one.
func (x *search) resume() int { return max(x.end, x.start+1) }

// bounds is Matcher.Capture, except that the whole match stands in for the first capture of a pattern with none.
func (x *search) bounds(i int) (start, end int) {
	if i == 0 && x.pattern.NumCaptures() == 0 {
		return x.start, x.end
	}
	start, end, err := x.matcher.Capture(i)
	x.check(err)
	return start, end
}

func (x *search) capture(i int) lua.Value {
	start, end := x.bounds(i)
	if end < 0 {
		return lua.Int(start + 1)
	}
	return x.s.NewBytes(x.subject[start:end])
}

func (x *search) numResults() int { return max(x.pattern.NumCaptures(), 1) }

func (x *search) pushCaptures(n int) int {
	for i := range n {
		x.s.Push(x.capture(i))
	}
	return n
}

// searchArgs reads the arguments that find and match share.
func searchArgs(s *lua.State) (subject, source []byte, from int) {
	subject, source = s.CheckBytes(1), s.CheckBytes(2)
	return subject, source, min(max(absolute(s.OptInt(3, 1), len(subject))-1, 0), len(subject))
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
	if s.Arg(4).Truthy() || isPlain(s, source) {
		if at := pattern.Index(subject, source, from, s); at >= 0 {
			return s.Return(lua.Int(at+1), lua.Int(at+len(source)))
		}
		return s.Return(lua.Nil)
	}
	var x search
	if x.init(s, subject, source, true); !x.next(from) {
		return s.Return(lua.Nil)
	}
	return s.Return(lua.Int(x.start+1), lua.Int(x.end)) + x.pushCaptures(x.pattern.NumCaptures())
}

func match(s *lua.State) int {
	subject, source, from := searchArgs(s)
	var x search
	if x.init(s, subject, source, true); !x.next(from) {
		return s.Return(lua.Nil)
	}
	return x.pushCaptures(x.numResults())
}

// The upvalues of the iterator that gmatch returns.
const (
	upSubject = iota + 1
	upPattern
	upFrom
)

func gmatch(s *lua.State) int {
	return s.Return(s.NewClosure(nextMatch, s.CheckString(1), s.CheckString(2), lua.Int(0)))
}

func nextMatch(s *lua.State) int {
	var x search
	x.init(s, s.Bytes(s.Upvalue(upSubject)), s.Bytes(s.Upvalue(upPattern)), false)
	if !x.next(int(s.Upvalue(upFrom).Float())) {
		return 0
	}
	s.SetUpvalue(upFrom, lua.Int(x.resume()))
	return x.pushCaptures(x.numResults())
}
