package session

import (
	"errors"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/settings"
)

// A scale is a Reply that only adds up the lengths of its strings.
type scale struct {
	engine.Reply
	bytes int
}

func (s *scale) Bulk(value []byte) { s.bytes += len(value) }

func TestAReplyFarLargerThanTheDataEndsItsSession(t *testing.T) {
	r, sent := newRig(t, ""), &scale{Reply: engine.Discard}
	r.options.Routed, r.out.Reply = false, sent
	if err := r.hub.settings.Change(func(s *settings.Settings) error { return s.Set("maxmemory-clients", "0") }); err != nil {
		t.Fatal(err)
	}
	r.offer("setrange k 1048575 x", true)
	for range 3 {
		r.offer("mget"+strings.Repeat(" k", 500), true)
	}
	if err := r.Flush(); err != nil || sent.bytes != 1500<<20 {
		t.Fatalf("replies within the limit: %d bytes, %v", sent.bytes, err)
	}
	sent.bytes = 0
	r.offer("mget"+strings.Repeat(" k", 10_000), true)
	if err := r.Flush(); !errors.Is(err, errHugeReply) || sent.bytes > maxReplyExcess+8<<20 {
		t.Errorf("%d bytes were written, and Flush returned %v", sent.bytes, err)
	}
}

func TestPatternsThatAreSlowToMatchAreRefused(t *testing.T) {
	r, pattern := newRig(t, ""), " *"+strings.Repeat("?", 1025)
	for _, command := range []string{"keys", "scan 0 match", "psubscribe a", "pubsub channels"} {
		r.offer(command+pattern, true)
		r.expect("-ERR a pattern may have at most 1024 bytes between a * and the next * or its end\r\nreply;")
	}
}
