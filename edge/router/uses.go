package router

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// The owner sees none of the reads that copies answer, so it would evict the
// hottest keys as idle. An edge therefore touches a sample of them there.
const (
	// hitsPerSample of a client's hits make one sample. A prime does not keep step with a loop over a few keys.
	hitsPerSample = 251
	// touchInterval is the least time between two touches of a key.
	touchInterval = time.Second
	// maxTouchBytes of names, each counted with touchBytes more, bound what one round costs the link and the owner.
	maxTouchBytes = 64 << 10
	touchBytes    = 16
)

// uses are the keys that were sampled since the last round.
type uses struct {
	mu        sync.Mutex
	bySpace   map[int]map[string]struct{}
	bytes     int
	touchedAt time.Time
}

// countHit is told of each read that the copies have answered.
func (r *Router) countHit(call *engine.Call) {
	if r.hits++; r.hits == hitsPerSample {
		r.hits = 0
		r.sampleHit(call)
	}
}

func (r *Router) sampleHit(call *engine.Call) {
	if !r.client.NoTouch {
		for _, i := range call.Spec.KeyPositions(nil, call.Args) {
			r.shared.uses.add(r.client.Space().Index(), call.Args[i])
		}
	}
}

func (u *uses) add(space int, key []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if _, known := u.bySpace[space][string(key)]; known || u.bytes+len(key)+touchBytes > maxTouchBytes {
		return
	}
	if u.bySpace == nil {
		u.bySpace = map[int]map[string]struct{}{}
	}
	if u.bySpace[space] == nil {
		u.bySpace[space] = map[string]struct{}{}
	}
	u.bySpace[space][string(key)] = struct{}{}
	u.bytes += len(key) + touchBytes
}

// take returns the keys, if a round is due.
func (u *uses) take(now time.Time) (bySpace map[int]map[string]struct{}) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if now.Sub(u.touchedAt).Abs() >= touchInterval {
		bySpace, u.bySpace, u.bytes, u.touchedAt = u.bySpace, nil, 0, now
	}
	return bySpace
}

func (s *Shared) touchUsedKeys(now time.Time) {
	bySpace := s.uses.take(now)
	for _, space := range slices.Sorted(maps.Keys(bySpace)) {
		// One key at a time, so that the owner does not lock all its shards at once.
		for _, key := range slices.Sorted(maps.Keys(bySpace[space])) {
			s.ask(link.Read, engine.SlotOf([]byte(key)), space, [][]byte{[]byte("touch"), []byte(key)}, func(collected) {})
		}
	}
}
