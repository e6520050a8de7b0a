package session

import (
	"cmp"
	"errors"
	"slices"
)

var errClientMemory = errors.New("its buffers were the largest when all clients' passed maxmemory-clients")

// buffered returns the bytes that the node holds for the session, and whether it may be disconnected for them.
func (s *Session) buffered() (bytes int64, evictable bool) {
	if s.ctx.Err() != nil {
		return 0, false
	}
	if s.options.Buffers != nil {
		held := s.options.Buffers()
		bytes = held.Input + held.InputFree + held.Output
	}
	_, pushes := s.outbox.figures()
	s.mu.Lock()
	defer s.mu.Unlock()
	return bytes + int64(pushes+s.published.queuedBytes), s.published.modes&noEvict == 0
}

// BufferedBytes returns the size of all clients' waiting requests and unread replies.
func (h *Hub) BufferedBytes() (total int64) {
	for _, s := range h.all() {
		bytes, _ := s.buffered()
		total += bytes
	}
	return total
}

// ShedBuffers disconnects the clients with the largest buffers until all are
// within maxmemory-clients. Call it several times a second.
func (h *Hub) ShedBuffers() {
	limit := int64(h.settings.Get().MaxClientMemory)
	if limit == 0 {
		return
	}
	type holder struct {
		session *Session
		bytes   int64
	}
	var holders []holder
	var total int64
	for _, s := range h.all() {
		bytes, evictable := s.buffered()
		if total += bytes; bytes > 0 && evictable {
			holders = append(holders, holder{s, bytes})
		}
	}
	slices.SortFunc(holders, func(a, b holder) int { return cmp.Compare(b.bytes, a.bytes) })
	for ; total > limit && len(holders) > 0; holders = holders[1:] {
		holders[0].session.Kill(errClientMemory)
		total -= holders[0].bytes
	}
}
