package session

import (
	"cmp"
	"errors"
	"slices"
	"sync"
)

var errClientMemory = errors.New("its buffers were the largest when all clients' passed maxmemory-clients")

// holders are the sessions that may have buffers. Of thousands, most have none.
type holders struct {
	mu       sync.Mutex
	sessions []*Session
}

func (h *holders) take() (taken []*Session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	taken, h.sessions = h.sessions, make([]*Session, 0, len(h.sessions))
	return taken
}

// NoteBuffers must follow a rise from zero in what Options.Buffers returns. Any goroutine may call it, also under locks.
func (s *Session) NoteBuffers() {
	if h := &s.hub.holders; !s.holding.Load() && !s.holding.Swap(true) {
		h.mu.Lock()
		h.sessions = append(h.sessions, s)
		h.mu.Unlock()
	}
}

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
	type holder struct {
		session *Session
		bytes   int64
	}
	var holders []holder
	var total int64
	for _, s := range h.holders.take() {
		s.holding.Store(false)
		bytes, evictable := s.buffered()
		if bytes > 0 {
			s.NoteBuffers()
		}
		if total += bytes; bytes > 0 && evictable && limit > 0 {
			holders = append(holders, holder{s, bytes})
		}
	}
	slices.SortFunc(holders, func(a, b holder) int { return cmp.Compare(b.bytes, a.bytes) })
	for ; total > limit && len(holders) > 0; holders = holders[1:] {
		holders[0].session.Kill(errClientMemory)
		total -= holders[0].bytes
	}
}
