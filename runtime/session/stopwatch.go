package session

import (
	"time"

	"github.com/brinkcache/brink/engine"
)

// A stopwatch finds the time spent in each command without reading the clock
// for each. A lap lasts while the command stays the same. Where quick commands
// alternate in a long pipeline, a lap spans several, and goes to the first.
type stopwatch struct {
	latest  *engine.Spec // the last command taken
	running *engine.Spec // latest, or nil between batches
	charged *engine.Spec // that of the current lap
	read    time.Duration
	changes uint // of command, in this batch
}

const (
	// exactChanges is how many changes of command in a batch all end a lap.
	exactChanges = 4
	// lapChanges is how many a shared lap spans. As a prime, it favours no command of a repeating pattern.
	lapChanges = 17
)

func isQuick(spec *engine.Spec) bool {
	return spec != nil && (spec.Flags&engine.Fast != 0 || spec.Name == "set")
}

// change notes that another command than the last starts.
func (w *stopwatch) change(spec *engine.Spec, hub *Hub) {
	w.latest, w.running = spec, spec
	w.changes++
	if w.changes <= exactChanges || w.changes%lapChanges == 0 || !isQuick(spec) || !isQuick(w.charged) {
		w.lap(spec, hub)
	}
}

// stop ends a batch. Even one without commands shows that the client is not idle.
func (w *stopwatch) stop(hub *Hub) {
	w.running, w.changes = nil, 0
	w.lap(nil, hub)
}

func (w *stopwatch) lap(next *engine.Spec, hub *Hub) {
	now := hub.Uptime()
	if w.charged != nil {
		w.charged.AddFigures(engine.CommandFigures{Spent: now - w.read})
	}
	w.charged, w.read = next, now
}
