package access

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/maphash"
	"sync/atomic"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
)

// remembered is about how many bearers can make requests at once without their tokens being parsed for each.
const remembered = 1024

// verified has the latest minted tokens that were good, and their rights. REST
// presents a token with each request, and to parse it costs more than the request does.
type verified struct {
	seed       maphash.Seed
	tokens     [remembered]atomic.Pointer[verdict]
	identities [remembered]atomic.Pointer[engine.Rights]
}

type verdict struct {
	digest   [sha256.Size]byte
	secrets  [2]string
	identity engine.Identity
}

// identity returns what parse does, which it calls unless it remembers the token under the same secrets. The token may have expired.
func (v *verified) identity(token string, secrets [2]string, parse func() (engine.Identity, error)) (engine.Identity, error) {
	digest := sha256.Sum256([]byte(token))
	place := &v.tokens[binary.BigEndian.Uint32(digest[:])%remembered]
	if known := place.Load(); known != nil && known.digest == digest && known.secrets == secrets {
		return known.identity, nil
	}
	identity, err := parse()
	if err == nil {
		place.Store(&verdict{digest, secrets, identity})
	}
	return identity, err
}

// rights returns nil if the identity's rules are malformed.
func (v *verified) rights(identity engine.Identity, commands *acl.Catalog) *engine.Rights {
	place := &v.identities[maphash.Comparable(v.seed, identity)%remembered]
	if known := place.Load(); known.Who() == identity {
		return known
	}
	user, err := parseScope(identity.Rules, nil)
	if err != nil {
		return nil
	}
	rights := user.Rights(identity, commands)
	place.Store(rights)
	return rights
}
