package engine

import (
	"bytes"
	"errors"
	"slices"

	"github.com/brinkcache/brink/engine/spare"
)

// A Selection says what a Copy covers.
type Selection struct {
	// Spaces are in ascending order. A space must not be swapped with one that is left out.
	Spaces []int
	// The slots are those from First up to End. Their receipts come with them.
	First, End Slot
	// Annex, unless nil, is copied too.
	Annex Annex
}

// An Annex is what a space holds besides keys, such as its functions. Its effects name no key.
type Annex interface {
	// Lock asks for a lock under which the annex of a space does not change.
	Lock(plan *Plan, space int)
	// Export adds the effects that rebuild the annex of a space.
	Export(effects Effects, space int) Effects
	// Clear adds the effects that empty it.
	Clear(effects Effects, space int) Effects
}

// Annexes are several as one.
type Annexes []Annex

// Lock implements Annex.
func (all Annexes) Lock(plan *Plan, space int) {
	for _, annex := range all {
		annex.Lock(plan, space)
	}
}

// Export implements Annex.
func (all Annexes) Export(effects Effects, space int) Effects {
	for _, annex := range all {
		effects = annex.Export(effects, space)
	}
	return effects
}

// Clear implements Annex.
func (all Annexes) Clear(effects Effects, space int) Effects {
	for _, annex := range all {
		effects = annex.Clear(effects, space)
	}
	return effects
}

// A Copy serialises slots a piece at a time while they are being written. Each
// piece has some more keys, and the writes since the last piece to those that
// were already copied. So the pieces, replayed in order on empty slots, build
// the slots as they are at one position of the log: that of the last piece.
//
// One goroutine uses it, outside any transaction.
type Copy struct {
	client    *Client
	selection Selection
	losses    *loss // as it was at the start
	keys      int
	ledgers   int     // how many shards' receipts are copied, across spaces
	piece     Effects // being made
	given     Effects // the caller's, until the next piece
	refs      []uint32

	// These are guarded by the log's lock.
	progress []*progress // by space; nil for one that is left out
	annexed  []bool
	backlog  Effects
	overrun  bool
	effect   Effect
}

// progress says how much of a space is copied. It changes only under the lock of a shard that it concerns.
type progress struct {
	cursor     uint64 // as in Scan; the keys before it are copied, but for the unfinished ones
	unfinished []*largeKey
}

// maxCopyBacklog bounds the writes that wait for a Copy's next piece.
const maxCopyBacklog = 256 << 20

var errCopyOverrun = errors.New("writes came faster than the copy was taken away")

// NewCopy starts a copy. Close it when done.
func (e *Engine) NewCopy(selection Selection) *Copy {
	c := &Copy{
		client: e.NewClient(nil), selection: selection, losses: e.log.lost.Load(),
		progress: make([]*progress, len(e.spaces)), annexed: make([]bool, len(e.spaces)),
	}
	for _, space := range selection.Spaces {
		c.progress[space] = &progress{cursor: uint64(selection.First) << 32}
	}
	e.log.Subscribe(c)
	if selection.Annex != nil {
		for _, space := range selection.Spaces {
			c.copyAnnex(space)
		}
	}
	return c
}

func (c *Copy) log() *Log { return &c.client.tx.engine.log }

func (c *Copy) copyAnnex(space int) {
	_ = c.client.Do(func(plan *Plan) { c.selection.Annex.Lock(plan, space) }, func(*Tx) error {
		annex := c.selection.Annex.Export(nil, space)
		c.log().Between(func(Position) { c.backlog, c.annexed[space] = append(c.backlog, annex...), true })
		return nil
	})
}

// Close stops following the log.
func (c *Copy) Close() {
	c.log().Unsubscribe(c)
	c.client.Close()
}

// Keys returns how many keys the copy has come across.
func (c *Copy) Keys() int { return c.keys }

// Next holds one shard's lock for a fraction of a millisecond, and returns a
// piece that is valid until the next call. Once it is complete, Cut ends the copy.
func (c *Copy) Next() (piece Effects, complete bool, err error) {
	c.piece = shrunk(c.piece, keptPiece)
	for work := 0; !complete && work < copyWork && len(c.piece) == 0; work += shardWork {
		complete = !c.advance() && !c.advanceReceipts()
	}
	piece, err = c.Cut(func(Position) {})
	return piece, complete, err
}

// Cut returns the writes since the last piece, and calls at with the position
// that they lead to, as Log.Between does. Nothing of the copy may be shown
// before that position is released.
func (c *Copy) Cut(at func(Position)) (piece Effects, err error) {
	c.log().Between(func(last Position) {
		switch {
		case c.overrun:
			err = errCopyOverrun
		case c.log().lost.Load() != c.losses:
			err = ErrUnknown
		default:
			c.given, c.backlog = c.backlog, spare.Empty(c.given, keptPiece)
			piece = c.given
			at(last)
		}
	})
	return piece, err
}

// Committed implements Consumer: it keeps the effects on what is already copied.
func (c *Copy) Committed(batch Batch) {
	if c.overrun = c.overrun || len(c.backlog) > maxCopyBacklog; c.overrun {
		c.backlog = nil
		return
	}
	for rest := batch.Effects; len(rest) > 0; {
		var encoded Effects
		if encoded, rest = rest.Cut(&c.effect); c.follow(&c.effect, len(encoded)) {
			c.backlog = append(spare.Grow(c.backlog, len(encoded)), encoded...)
		}
	}
}

// follow reports whether an effect belongs in the copy as it is.
func (c *Copy) follow(effect *Effect, size int) bool {
	p, command := c.progress[effect.Space], effect.Args[0]
	switch {
	case p == nil:
		return false
	case effect.Keyed:
		return c.followKey(p, effect, size)
	case effect.OnReceipts():
		return c.followReceipts(effect)
	case string(command) == effectFlush:
		p.cursor, p.unfinished = uint64(c.selection.End)<<32, nil
	case string(command) == EffectSwap:
		other, _ := swappedWith(effect.Args[1], len(c.progress))
		c.progress[effect.Space], c.progress[other] = c.progress[other], p
	default:
		return c.annexed[effect.Space]
	}
	return true
}

func (c *Copy) followKey(p *progress, effect *Effect, size int) bool {
	key := effect.Args[1]
	slot := SlotOf(key)
	if next := Slot(p.cursor >> 32); slot < c.selection.First || slot > next ||
		slot == next && c.client.tx.engine.hash(key)>>32 >= uint64(uint32(p.cursor)) {
		return false
	}
	i := slices.IndexFunc(p.unfinished, func(large *largeKey) bool { return bytes.Equal(large.name, key) })
	switch command := effect.Args[0]; {
	case i < 0:
	case string(command) == effectDelete || string(command) == EffectSet: // From here on, its effects say all.
		p.unfinished = slices.Delete(p.unfinished, i, i+1)
	default:
		c.backlog = p.unfinished[i].follow(c.backlog, effect, size)
		return false
	}
	return true
}
