package engine

import (
	"context"
	"time"
)

const (
	// stint is how long a copy works before it rests.
	stint = 400 * time.Microsecond
	// Breath is the rest between the pieces of such background work. A goroutine that wakes runs ahead
	// of all that are ready, so after a much shorter one the work would come between every two clients.
	Breath = 400 * time.Microsecond
)

// Drain gives add the pieces of the copy until it is complete, or add has had enough.
// With rests, it leaves half the time to those whom the node serves. It repeats their writes
// for as long as it lasts, so while they write more than it copies, it works as long as they did.
func (c *Copy) Drain(ctx context.Context, rests bool, add func(Effects) (more bool, err error)) (complete bool, err error) {
	var (
		lead int // of the bytes that it has copied since it rested, over those that were written
		away time.Duration
	)
	for more, rested := true, time.Now(); more && !complete; {
		var piece Effects
		if piece, complete, err = c.Next(); err == nil {
			more, err = add(piece)
		}
		if err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return false, err
		}
		lead += 2*len(c.piece) - len(piece)
		if worked := time.Since(rested); rests && worked > stint && (lead >= 0 || worked > away) {
			time.Sleep(Breath)
			rested, lead, away = time.Now(), 0, time.Since(rested)-worked
		}
	}
	return complete, nil
}

// AllSpaces returns the number of each space, for a Selection.
func (e *Engine) AllSpaces() []int {
	spaces := make([]int, len(e.spaces))
	for i := range spaces {
		spaces[i] = i
	}
	return spaces
}
