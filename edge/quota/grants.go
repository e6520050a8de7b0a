package quota

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// Grants remembers the tokens that edges may still spend, by a clock that cannot
// be stepped. If a window ends before they do, because the time of day has jumped
// or another node has taken over, they are charged to the next window too.
type Grants struct {
	elapsed func() time.Duration
	longest time.Duration

	any     atomic.Bool
	mu      sync.Mutex
	byKey   map[link.Name]*outstanding
	pruneAt int
}

type outstanding struct {
	end    int64 // of the window that they were granted in
	grants []grant
}

type grant struct {
	tokens int64
	until  time.Duration
}

// NewGrants returns the record of a node with this max-staleness. elapsed reads a monotonic clock.
func NewGrants(maxStaleness time.Duration, elapsed func() time.Duration) *Grants {
	return &Grants{elapsed: elapsed, longest: link.Lengthened(maxStaleness), byKey: map[link.Name]*outstanding{}}
}

func nameOf(k *engine.Key) link.Name {
	return link.Name{Space: k.Tx().Space().Index(), Key: string(k.Name())}
}

// live forgets the grants that are over, and returns the tokens of the rest.
func (o *outstanding) live(now time.Duration) (tokens int64) {
	o.grants = slices.DeleteFunc(o.grants, func(g grant) bool { return g.until <= now })
	for _, g := range o.grants {
		tokens = addCapped(tokens, g.tokens)
	}
	return tokens
}

// add notes a grant that this node makes, and returns all the key's tokens that may be live.
func (g *Grants) add(w *window, tokens int64) int64 {
	// Two milliseconds are lost to rounding, so that no grant seems to outlast a window that ends on time.
	lasts := min(time.Duration(min(w.restMillis(), maxWindowMillis)-2)*time.Millisecond, g.longest)
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.elapsed()
	o := g.of(w, now)
	o.grants = append(o.grants, grant{tokens, now + lasts})
	return o.live(now)
}

// inherit notes what an earlier owner had granted. How long ago is not known.
func (g *Grants) inherit(w *window) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.elapsed()
	o := g.of(w, now)
	o.grants = append(o.grants[:0], grant{w.leased, now + g.longest})
}

func (g *Grants) of(w *window, now time.Duration) *outstanding {
	const fewKeys = 64
	if len(g.byKey) >= g.pruneAt {
		for name, o := range g.byKey {
			if o.live(now) == 0 {
				delete(g.byKey, name)
			}
		}
		g.pruneAt = 2*len(g.byKey) + fewKeys
	}
	name := nameOf(w.key)
	if g.byKey[name] == nil {
		g.byKey[name] = new(outstanding)
	}
	g.any.Store(true)
	g.byKey[name].end = w.end
	return g.byKey[name]
}

// carried returns the tokens that a new window starts with. A key that was deleted before its end leaves none.
func (g *Grants) carried(k *engine.Key) int64 {
	if !g.any.Load() {
		return 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if o := g.byKey[nameOf(k)]; o != nil && o.end <= k.Tx().NowMilli() {
		return o.live(g.elapsed())
	}
	return 0
}
