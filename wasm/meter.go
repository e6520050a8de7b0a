package wasm

import (
	"errors"
	"time"
)

const (
	// FuelSlice is the fuel that guest code burns between two calls to the host. A unit is about
	// a nanosecond of work, so those calls cost well under 1% and still come many times a time slice.
	FuelSlice = 1 << 15

	// timeSlice is how long a run keeps its core before it steps aside.
	timeSlice = 500 * time.Microsecond
)

// ErrTimeout stops a run that has passed its time limit.
var ErrTimeout = errors.New("script exceeded its time limit")

// A Meter keeps one run within its time and lets other goroutines share its core.
// A run that ends within one slice of fuel never reads the clock.
type Meter struct {
	// Fuel is what is left of the slice. The host takes from it for work that it does for the guest, and calls Check once it is negative.
	Fuel int

	courtesy *Courtesy
	timeout  time.Duration
	poll     func() error
	started  time.Time
	rested   time.Duration // Since started.
}

// Meter returns a meter for one worker.
func (r *Runtime[T]) Meter() Meter { return Meter{courtesy: r.courtesy} }

// Start begins a run. A zero timeout is no limit. If poll is not nil it is
// called about every 0.5 ms, and an error from it stops the run.
func (m *Meter) Start(timeout time.Duration, poll func() error) {
	m.timeout, m.poll, m.Fuel, m.started, m.rested = timeout, poll, FuelSlice, time.Time{}, 0
}

// Check is called when a slice of fuel is spent. It returns the reason to stop, if there is one.
func (m *Meter) Check() error {
	m.Fuel = FuelSlice
	if m.started.IsZero() {
		m.started = time.Now()
		return nil
	}
	elapsed := time.Since(m.started)
	if m.timeout > 0 && elapsed > m.timeout {
		return ErrTimeout
	}
	if elapsed-m.rested < timeSlice {
		return nil
	}
	m.courtesy.StepAside()
	m.rested = time.Since(m.started)
	if m.poll == nil {
		return nil
	}
	return m.poll()
}
