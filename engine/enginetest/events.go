package enginetest

import (
	"strings"

	"github.com/brinkcache/brink/engine"
)

// ExpectEvents fails the test unless a line raises these keyspace events, written
// as "lpop:key del:key". It does not listen for new keys or misses.
func (h *Harness) ExpectEvents(line, want string) {
	h.t.Helper()
	var events []string
	h.Engine.Listen(^(engine.EventNew | engine.EventMiss), func(event engine.Event) {
		events = append(events, event.Name+":"+string(event.Key))
	})
	defer h.Engine.Listen(0, nil)
	h.Do(line)
	if got := strings.Join(events, " "); got != want {
		h.t.Errorf("%s\n raised %s\n   want %s", line, got, want)
	}
}
