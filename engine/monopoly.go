package engine

import "time"

// A Monopoly is a long transaction that holds every lock. The host can refuse
// commands while it lasts, in place of leaving them to wait.
type Monopoly struct {
	Since   time.Time
	Refusal error
}

// SetMonopoly declares one, or with nil its end. The transaction must hold every lock.
func (tx *Tx) SetMonopoly(m *Monopoly) { tx.engine.monopoly.Store(m) }

// Monopoly returns the present one, or nil.
func (e *Engine) Monopoly() *Monopoly { return e.monopoly.Load() }
