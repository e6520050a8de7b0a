// Package hotkeys finds the keys, slots and scripts that take most of a node's requests,
// bytes and time. It samples about a thousand commands a second, whatever the
// traffic, so its cost is fixed and a quiet node is counted exactly.
package hotkeys

import (
	"crypto/sha1"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
)

const (
	// samplesPerSecond gives a key with 5% of the traffic about fifty.
	samplesPerSecond = 1024
	// recentSeconds is how far back Recent looks.
	recentSeconds = 10
	// maxKeysSampled of a command's keys stand for the rest.
	maxKeysSampled = 8
	// maxName bounds what a sample keeps of a key.
	maxName = 256
)

// A Tracker gathers samples. It is safe for concurrent use.
type Tracker struct {
	interval atomic.Int64 // commands for each sample

	mu        sync.Mutex
	samples   int      // since interval was set
	second    *Tally   // the present one
	earlier   []*Tally // the seconds before it, oldest first
	recording *Recording
	positions []int
}

// A Recording is a tally between a start and a stop that someone chose.
type Recording struct {
	*Tally
	// Interval is the most commands that one sample stands for.
	Interval int64
	// Duration, unless zero, ends it.
	Duration time.Duration
	// Count is the length of its lists.
	Count int
}

// Active reports whether the recording has yet to end.
func (r *Recording) Active() bool { return r != nil && r.Until.IsZero() }

// New returns a tracker. Call its Tick about once a second.
func New() *Tracker {
	t := &Tracker{second: newTally(time.Now())}
	t.interval.Store(1)
	return t
}

// Draw returns after how many commands a client takes its next sample, and how many that one stands for.
func (t *Tracker) Draw() (countdown, weight int64) {
	weight = t.interval.Load()
	return 1 + rand.Int64N(2*weight-1), weight
}

// Add takes a command that stands for weight commands, each of which cost so much.
func (t *Tracker) Add(space int, call *engine.Call, bytes int, spent time.Duration, weight int64) {
	load := Load{weight, weight * int64(bytes), weight * int64(spent)}
	script := scriptOf(call)
	t.mu.Lock()
	defer t.mu.Unlock()
	tallies := []*Tally{t.second, nil}[:1]
	if t.recording.Active() {
		tallies = append(tallies, t.recording.Tally)
	}
	for _, tally := range tallies {
		tally.Total = tally.Total.plus(load)
		if script != "" {
			tally.Scripts.add(Key{space, script}, load)
		}
	}
	positions := call.Spec.KeyPositions(t.positions[:0], call.Args)
	if len(positions) <= maxRanked {
		t.positions = positions
	}
	stride := len(positions)/(maxKeysSampled+1) + 1
	for i := rand.IntN(stride); i < len(positions); i += stride {
		name, n, keys := call.Args[positions[i]], int64(stride), int64(len(positions))
		key, share := Key{space, string(name[:min(len(name), maxName)])}, Load{weight * n, load[Bytes] * n / keys, load[Nanoseconds] * n / keys}
		slot := engine.SlotOf(name)
		for _, tally := range tallies {
			tally.Keys.add(key, share)
			tally.Slots.add(slot, share)
			tally.Bands[slot/bandSlots] = tally.Bands[slot/bandSlots].plus(share)
		}
	}
	if t.samples++; t.samples > samplesPerSecond*3/2 && weight == t.interval.Load() { // The traffic has risen.
		t.setInterval(8 * weight)
	}
}

// scriptOf returns the digest of the script, or the name of the function, that a call runs.
func scriptOf(call *engine.Call) string {
	switch call.Spec.Name {
	case "eval", "eval_ro":
		digest := sha1.Sum(call.Args[1])
		return hex.EncodeToString(digest[:])
	case "evalsha", "evalsha_ro", "fcall", "fcall_ro":
		return strings.ToLower(string(call.Args[1][:min(len(call.Args[1]), maxName)]))
	}
	return ""
}

func (t *Tracker) setInterval(interval int64) {
	if t.recording.Active() {
		interval = min(interval, t.recording.Interval)
	}
	t.samples = 0
	t.interval.Store(max(interval, 1))
}

// Tick ends a second.
func (t *Tracker) Tick(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.recording; r.Active() && r.Duration > 0 && now.Sub(r.From) >= r.Duration {
		r.Until = now
	}
	ended := t.second
	ended.Keys, ended.Slots, ended.Scripts = ended.Keys.pruned(), ended.Slots.pruned(), ended.Scripts.pruned()
	t.earlier = append(t.earlier[max(0, len(t.earlier)+1-recentSeconds):], ended)
	t.second = newTally(now)
	t.setInterval(ended.Total[Requests] / samplesPerSecond)
}

// Recent returns the load of about the last ten seconds.
func (t *Tracker) Recent() *Recording {
	t.mu.Lock()
	defer t.mu.Unlock()
	seconds := append(t.earlier[:len(t.earlier):len(t.earlier)], t.second)
	recent := &Recording{Tally: newTally(seconds[0].From), Interval: t.interval.Load()}
	for _, second := range seconds {
		recent.merge(second)
	}
	return recent
}

// Start begins a recording in place of any that has ended, and returns false if one is active.
func (t *Tracker) Start(r Recording) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.recording.Active() {
		return false
	}
	r.Tally, t.recording = newTally(time.Now()), &r
	t.setInterval(r.Interval)
	return true
}

// Stop ends the recording, and returns false if none is active.
func (t *Tracker) Stop() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	active := t.recording.Active()
	if active {
		t.recording.Until = time.Now()
	}
	return active
}

// Reset forgets the recording and the recent load, and returns false if a recording is active.
func (t *Tracker) Reset() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.recording.Active() {
		return false
	}
	t.recording, t.earlier, t.second = nil, nil, newTally(time.Now())
	return true
}

// Recorded returns a copy of the recording, or nil if there is none.
func (t *Tracker) Recorded() *Recording {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.recording == nil {
		return nil
	}
	r := *t.recording
	r.Tally = newTally(r.From)
	r.Until = t.recording.Until
	r.merge(t.recording.Tally)
	return &r
}
