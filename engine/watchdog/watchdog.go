// Package watchdog notices a call that does not return, as one to a disk that hangs.
package watchdog

import (
	"sync"
	"time"
)

// A Watchdog times one call at a time. The zero value is ready, and any goroutine may ask it.
type Watchdog struct {
	mu    sync.Mutex
	began time.Time // zero between calls
}

// Do makes a call.
func (w *Watchdog) Do(call func() error) error {
	w.set(time.Now())
	defer w.set(time.Time{})
	return call()
}

func (w *Watchdog) set(began time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.began = began
}

// Overdue reports whether a call has been running for longer than a limit.
func (w *Watchdog) Overdue(limit time.Duration) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !w.began.IsZero() && time.Since(w.began) > limit
}
