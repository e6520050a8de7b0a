package session

import (
	"time"

	"github.com/brinkcache/brink/engine"
)

// A stopwatch finds the time spent in each command without reading the clock
// for each. A command gets a lap of its own if it may be slow, is the first of
// its batch, or is a sample. Other laps last while the command stays the same.
// Where quick commands alternate in a long pipeline, a lap spans several, and goes to the first.
type stopwatch struct {
	latest  *engine.Spec // the last command taken
	running *engine.Spec // latest, if more of it may join the current lap
	charged *engine.Spec // that of the current lap; nil if nothing has run since read
	read    time.Duration
	changes uint // of command, in this batch

	countdown, weight int64 // to the next sample, and how many commands it stands for
	written           int   // as a lap of one command began
	queueing          bool  // likewise
	timings           engine.Timings
}

const (
	// exactChanges is how many changes of command in a batch all end a lap.
	exactChanges = 4
	// lapChanges is how many a shared lap spans. As a prime, it favours no command of a repeating pattern.
	lapChanges = 17
	// manyArgs can make any command slow.
	manyArgs = 1024
	// notable is the time from which a command counts towards hot keys without being a sample.
	notable = 500 * time.Microsecond
)

// isQuick includes scripts and commands on one key, which say so themselves when they are not.
func isQuick(spec *engine.Spec) bool {
	const script = engine.OwnLocks | engine.NoScript
	return spec != nil && (spec.Flags&engine.Fast != 0 || spec.Flags&script == script || spec.NeedsOneKey())
}

// joins counts a command, and reports whether it simply belongs to the current lap.
func (w *stopwatch) joins(call *engine.Call) bool {
	w.countdown--
	return call.Spec == w.running && w.running != nil && w.countdown > 0 && len(call.Args) <= manyArgs
}

// startTiming ends the current lap if need be, and reports whether the command gets one of its own.
func (s *Session) startTiming(call *engine.Call) (alone bool) {
	w, spec := &s.stopwatch, call.Spec
	quick := isQuick(spec) || spec != nil && spec.Name == "exec" && !s.queue.slow
	alone = w.countdown <= 0 || !quick || len(call.Args) > manyArgs || s.hub.slow.threshold() < notable
	if s.options.InProcess && !alone && w.changes == 0 && spec.Flags&engine.OwnLocks == 0 {
		return false
	}
	w.changes++
	w.latest, w.running = spec, spec
	alone = alone || w.changes == 1
	switch {
	case alone:
		if w.charged != nil || w.changes == 1 {
			w.lap(nil, s.hub)
		}
		w.written, w.queueing = s.written(), s.in(queueing)
	case w.charged == nil:
		w.charged = spec
	case w.changes <= exactChanges || w.changes%lapChanges == 0:
		w.lap(spec, s.hub)
	}
	return alone
}

// finishTiming ends the lap of a command that was alone in it, or that turned out to be lengthy.
func (s *Session) finishTiming(call *engine.Call, alone bool) {
	w := &s.stopwatch
	w.running, w.charged, s.client.Lengthy = nil, nil, false
	spent := w.lap(nil, s.hub)
	var weight int64
	if w.countdown <= 0 {
		weight = w.weight
		w.countdown, w.weight = s.hub.hotKeys.Draw()
	}
	if call.Spec == nil || s.in(stranger) {
		return
	}
	if onlyQueued := w.queueing && s.in(queueing); !onlyQueued {
		if w.timings.Add(call.Spec, spent); spent >= s.hub.slow.threshold() {
			s.hub.slow.add(s, call, spent)
		}
	}
	if spent >= notable {
		weight = 1
	}
	if weight == 0 {
		return
	}
	bytes := requestSize(call.Args)
	if alone {
		bytes += s.written() - w.written
	}
	s.hub.hotKeys.Add(s.client.Space().Index(), call, bytes, spent, weight)
}

// requestSize returns about how many bytes a command takes on the wire.
func requestSize(args [][]byte) (size int) {
	const framing = len("$9\r\n\r\n")
	for _, arg := range args {
		size += len(arg) + framing
	}
	return size + len("*9\r\n")
}

// written returns the length of the output so far, if its encoder tells.
func (s *Session) written() int {
	if out, ok := s.options.Out.(interface{ Len() int }); ok {
		return out.Len()
	}
	return 0
}

// stop ends a batch. Even one without commands shows that the client is not idle.
func (w *stopwatch) stop(hub *Hub) {
	if w.charged != nil || w.changes == 0 {
		w.lap(nil, hub)
	}
	w.running, w.changes = nil, 0
	w.timings.Publish()
}

func (w *stopwatch) lap(next *engine.Spec, hub *Hub) (spent time.Duration) {
	now := hub.Uptime()
	if spent = now - w.read; w.charged != nil {
		w.charged.AddFigures(engine.CommandFigures{Spent: spent})
	}
	w.charged, w.read = next, now
	return spent
}
