package scripts

import (
	"sync"
	"sync/atomic"

	"github.com/brinkcache/brink/scripts/lua"
)

// The bounds on compiled code, in all spaces together. Machine code takes some
// tens of times the bytes of its source. What is dropped is compiled again if
// it is called again.
const (
	maxCompiled            = 2000
	maxCompiledSourceBytes = 4 << 20
)

// A source is Lua code, and the name that its error positions start with.
type source struct{ chunk, text string }

// The chunk names, which are Redis's.
const (
	scriptChunk   = "user_script"
	functionChunk = "user_function"
)

// A program is a source that can be run. It does not keep its machine code alive.
type program struct {
	source
	latest atomic.Pointer[compilation]
}

func (p *program) compile(s *Service) { _, _ = s.compiled.get(p) }

// A compilation is shared by all programs with the same source.
type compilation struct {
	once    sync.Once
	script  *lua.Script
	err     error
	lastUse recency
	dropped atomic.Bool
}

type compiledCache struct {
	runtime *lua.Runtime
	clock   recency

	mu       sync.Mutex
	bySource map[source]*compilation
	bytes    int
}

// get returns a program's machine code, and compiles it if need be.
func (c *compiledCache) get(p *program) (*lua.Script, error) {
	latest := p.latest.Load()
	if latest == nil || latest.dropped.Load() {
		latest = c.entry(p.source)
		latest.once.Do(func() {
			latest.script, latest.err = c.runtime.Compile(p.chunk, []byte(p.text))
			c.admit(p.source, latest)
		})
		p.latest.Store(latest)
	}
	latest.lastUse.catchUp(&c.clock)
	return latest.script, latest.err
}

func (c *compiledCache) entry(s source) *compilation {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySource[s] == nil {
		if c.bySource == nil {
			c.bySource = map[source]*compilation{}
		}
		c.bySource[s] = new(compilation)
		c.bySource[s].lastUse.pin() // Until it is compiled.
	}
	return c.bySource[s]
}

// admit keeps a finished compilation, if it succeeded, at the cost of the least recently used.
func (c *compiledCache) admit(s source, finished *compilation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if finished.err != nil {
		delete(c.bySource, s)
		return
	}
	c.bytes += len(s.text)
	for len(c.bySource) > maxCompiled || c.bytes > maxCompiledSourceBytes {
		oldest, ok := leastRecent(c.bySource, func(c *compilation) *recency { return &c.lastUse })
		if !ok {
			break
		}
		c.bySource[oldest].dropped.Store(true)
		c.bySource[oldest].script.Release()
		c.bytes -= len(oldest.text)
		delete(c.bySource, oldest)
	}
	finished.lastUse.tick(&c.clock)
}
