package rest

import (
	"context"
	"crypto/rand"
	"hash/maphash"
	mathrand "math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
)

const syncHeader = "Upstash-Sync-Token"

// knownTokens is about how many clients can read at an edge what they wrote
// elsewhere, before some pay a second round trip for the same write.
const knownTokens = 1 << 14

// syncTokens let a client read its own writes at any node. A token is a name
// for "all that this node knew when it answered". An edge that is shown one of
// another node's cannot tell whether it is behind, so it catches up, once.
type syncTokens struct {
	mine     string // starts each token of this run of this node
	upstream func(done func(error))
	seed     maphash.Seed
	known    []atomic.Uint64 // hashes of the tokens that it has caught up with
}

func newSyncTokens(catchUp func(done func(error))) *syncTokens {
	t := &syncTokens{mine: rand.Text()[:12] + ".", upstream: catchUp, seed: maphash.MakeSeed()}
	if catchUp != nil {
		t.known = make([]atomic.Uint64, knownTokens)
	}
	return t
}

// issue must follow the writes that the token stands for. No one can guess it,
// and have an edge take it for known before they are made.
func (t *syncTokens) issue() string { return t.mine + strconv.FormatUint(mathrand.Uint64(), 36) }

// catchUp returns once this edge knows all that the token's issuer did.
func (t *syncTokens) catchUp(ctx context.Context, token string) error {
	if token == "" || strings.HasPrefix(token, t.mine) {
		return nil
	}
	hash := maphash.String(t.seed, token)
	place := &t.known[hash%knownTokens]
	if place.Load() == hash {
		return nil
	}
	done := make(chan error, 1)
	t.upstream(func(err error) { done <- err })
	select {
	case err := <-done:
		if err == nil {
			place.Store(hash)
		}
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
