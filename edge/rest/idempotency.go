package rest

import (
	"net/http"

	"github.com/cespare/xxhash/v2"

	"github.com/brinkcache/brink/engine"
)

const (
	keyHeader = "Idempotency-Key"
	// maxKeyBytes is the limit that payment APIs have made usual.
	maxKeyBytes = 255
)

// readKey returns a request's idempotency key, if it has one.
func readKey(r *http.Request) (string, error) {
	switch keys := r.Header[keyHeader]; {
	case keys == nil:
		return "", nil
	case len(keys) > 1 || keys[0] == "" || len(keys[0]) > maxKeyBytes:
		return "", engine.Errorf("ERR a request may have one %s, of 1 to %d bytes", keyHeader, maxKeyBytes)
	default:
		return keys[0], nil
	}
}

// ticket gives each command an identity under the request's key, so a pipeline that was cut short goes on where it stopped.
func (q *request) ticket(calls []engine.Call) {
	hash := xxhash.New()
	var encoded engine.Effects
	for _, words := range q.commands {
		encoded = encoded[:0].AppendKeyless(int(q.route), "", words...)
		_, _ = hash.Write(encoded)
	}
	tickets := make([]engine.Ticket, len(calls))
	for i := range calls {
		tickets[i] = engine.Ticket{Session: q.key, Sequence: uint64(i + 1), Digest: hash.Sum64() | 1}
		calls[i].Ticket = &tickets[i]
	}
}
