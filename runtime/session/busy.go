package session

import (
	"time"

	"github.com/brinkcache/brink/engine"
)

// isRefusedFor reports whether a command gets BUSY, because a script has held
// every key for longer than busy-reply-threshold. Those that can end the script,
// or that only set up the connection, still run.
func (s *Session) isRefusedFor(m *engine.Monopoly, spec *engine.Spec) bool {
	threshold := time.Duration(s.hub.settings.Get().BusyMillis) * time.Millisecond
	if spec == nil || s.in(stranger) || threshold == 0 || time.Since(m.Since) < threshold {
		return false
	}
	switch spec.Name {
	case "script|kill", "function|kill", "function|stats", "shutdown", "multi", "discard":
		return false
	}
	return spec.Flags&engine.NoAuth == 0
}
