package strlib

import (
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/lib/pattern"
)

const (
	// maxCachedBytes bounds a worker's compiled patterns: room for a few hundred of the usual size.
	maxCachedBytes = 256 << 10
	// recentSlots is a prime, so that strings at regular distances spread over all of them.
	recentSlots = 61
)

type cachedPattern struct {
	source  string
	pattern *pattern.Pattern
}

// A patternCache keeps the patterns that a worker has compiled. It starts afresh when it is full.
type patternCache struct {
	bySource map[string]cachedPattern
	size     int
	// recent is indexed by the address of a source, which for a literal is the same in every run.
	recent [recentSlots]cachedPattern
}

func compile(s *lua.State, v lua.Value) *pattern.Pattern {
	cache, source := lua.Scratch[patternCache](s), s.Bytes(v)
	s.Charge(len(source) / 8)
	slot := &cache.recent[v.Addr()%recentSlots]
	if slot.pattern != nil && slot.source == string(source) {
		return slot.pattern
	}
	cached, ok := cache.bySource[string(source)]
	if !ok {
		s.CheckSize(len(source))
		p := pattern.Compile(source, s)
		size := p.Size() + len(source)
		if size > maxCachedBytes {
			return p
		}
		if cache.bySource == nil || cache.size+size > maxCachedBytes {
			*cache = patternCache{bySource: map[string]cachedPattern{}}
		}
		cached = cachedPattern{string(source), p}
		cache.bySource[cached.source] = cached
		cache.size += size
	}
	*slot = cached
	return cached.pattern
}
