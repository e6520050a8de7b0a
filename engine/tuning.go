package engine

// DefaultStreamBlockEntries is Redis's, so that an approximate trim removes as much as there.
const DefaultStreamBlockEntries = 100

// SetStreamBlockEntries sets how many entries a stream's block takes from now
// on. With zero, only its bytes limit it.
func (e *Engine) SetStreamBlockEntries(count int) { e.streamBlockEntries.Store(int64(count)) }

// StreamBlockEntries returns what SetStreamBlockEntries set.
func (e *Engine) StreamBlockEntries() int { return int(e.streamBlockEntries.Load()) }
