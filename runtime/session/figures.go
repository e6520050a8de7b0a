package session

import (
	"errors"
	"maps"
	"strings"
	"sync"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/tracking"
)

// Totals are what has happened to a hub's sessions since the last reset.
type Totals struct {
	Opened, Rejected int64
	// Overflowed counts those disconnected for not reading their pushes.
	Overflowed int64
	// Shed counts those disconnected for maxmemory-clients.
	Shed   int64
	Errors int64
	// ErrorsByCode is keyed by the first word of an error reply.
	ErrorsByCode map[string]int64
}

// Figures describe a hub's sessions.
type Figures struct {
	Totals
	Connected, Blocked, Subscribed, Watching int
	Tracking                                 tracking.Figures
}

// Scripts can make up error codes, so their number and length are bounded.
const (
	maxErrorCodes      = 128
	maxErrorCodeLength = 32
)

type totals struct {
	mu sync.Mutex
	Totals
}

func (t *totals) update(change func(*Totals)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.Totals)
}

func (t *totals) addError(message string) { t.update(func(t *Totals) { t.countError(message) }) }

func (t *Totals) countError(message string) {
	code, _, spaced := strings.Cut(message, " ")
	if !spaced || code == "" || len(code) > maxErrorCodeLength || strings.ContainsFunc(code, func(c rune) bool { return c < '-' || c > 'z' || c == ':' }) {
		code = "ERR"
	}
	if t.ErrorsByCode == nil {
		t.ErrorsByCode = map[string]int64{}
	}
	t.Errors++
	if _, known := t.ErrorsByCode[code]; known || len(t.ErrorsByCode) < maxErrorCodes {
		t.ErrorsByCode[strings.Clone(code)]++
	}
}

func (t *Totals) countClosed(cause error) {
	t.Overflowed += engine.OneIf(errors.Is(cause, errUnreadPushes))
	t.Shed += engine.OneIf(errors.Is(cause, errClientMemory))
}

// Figures returns the present figures.
func (h *Hub) Figures() Figures {
	f := Figures{Tracking: h.tracking.Figures()}
	h.totals.update(func(t *Totals) {
		f.Totals = *t
		f.ErrorsByCode = maps.Clone(t.ErrorsByCode)
	})
	for _, o := range h.observeAll() {
		f.Connected++
		f.Blocked += int(engine.OneIf(o.blocked))
		f.Subscribed += int(engine.OneIf(o.subscribed()))
		f.Watching += int(engine.OneIf(o.watched > 0))
	}
	return f
}

// ResetTotals zeroes the totals.
func (h *Hub) ResetTotals() { h.totals.update(func(t *Totals) { *t = Totals{} }) }
