package session

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/settings"
)

// A SlowLog keeps the latest slow commands. It is safe for concurrent use.
type SlowLog struct {
	slowerThan atomic.Int64

	mu      sync.Mutex
	entries []SlowEntry // oldest first
	limit   int
	nextID  int64
}

// A SlowEntry is one slow command.
type SlowEntry struct {
	ID              int64
	At              time.Time
	Spent           time.Duration
	Args            []string // shortened, and without secrets
	Address, Client string
}

// An entry keeps as much of a command as in Redis.
const (
	maxSlowArgs    = 32
	maxSlowArgSize = 128
)

func (l *SlowLog) apply(s *settings.Settings) {
	threshold := time.Duration(s.SlowMicros) * time.Microsecond
	if threshold < 0 {
		threshold = math.MaxInt64
	}
	l.slowerThan.Store(int64(threshold))
	l.mu.Lock()
	l.limit = s.MaxSlowEntries
	l.mu.Unlock()
	l.Trim(s.MaxSlowEntries)
}

func (l *SlowLog) threshold() time.Duration { return time.Duration(l.slowerThan.Load()) }

func (l *SlowLog) add(s *Session, call *engine.Call, spent time.Duration) {
	entry := SlowEntry{At: time.Now(), Spent: spent, Address: s.options.Remote, Client: s.labels.name}
	for i, word := range call.Args[:min(len(call.Args), maxSlowArgs)] {
		var text string
		switch {
		case i == maxSlowArgs-1 && len(call.Args) > maxSlowArgs:
			text = fmt.Sprintf("... (%d more arguments)", len(call.Args)-i)
		case isSecret(call.Spec, call.Args, i):
			text = settings.Redacted
		case len(word) > maxSlowArgSize:
			text = fmt.Sprintf("%s... (%d more bytes)", word[:maxSlowArgSize], len(word)-maxSlowArgSize)
		default:
			text = string(word)
		}
		entry.Args = append(entry.Args, text)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.ID = l.nextID
	l.nextID++
	l.entries = append(l.entries, entry)
	l.entries = l.entries[max(0, len(l.entries)-l.limit):]
}

// Entries returns the entries, newest first.
func (l *SlowLog) Entries() []SlowEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := slices.Clone(l.entries)
	slices.Reverse(entries)
	return entries
}

// Trim forgets all but the newest entries.
func (l *SlowLog) Trim(keep int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = slices.Clone(l.entries[max(0, len(l.entries)-keep):])
}
