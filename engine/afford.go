package engine

import "github.com/brinkcache/brink/engine/internal/slab"

// Room for a command's arguments is made before its locks are taken. But
// SETRANGE, COPY or SUNIONSTORE can add far more than they were sent, and a
// MULTI or a script can run any number of them before its commit. So they ask first.

const (
	// trustedGrowth is how much a transaction may add between looks at its budget.
	trustedGrowth = 1 << 20
	// overdraftShare is the part of a limit by which such growth may pass it, until the commit.
	overdraftShare = 32

	// A MULTI's effects may outgrow its arguments by this part of the limit, or by minEffectsRoom.
	effectsShare   = 8
	minEffectsRoom = 64 << 20

	errLargeEffects = Error("OOM this transaction has changed more than can be logged at once; split it")
)

// ErrNoRoom is what Afford refuses with.
const ErrNoRoom = errFull + " This write would go far beyond the limit."

// ElementOverhead is about what a large collection adds to the bytes of an element.
const ElementOverhead = 12

// An advance is what a transaction has asked for through Afford.
type advance struct {
	asked     bool
	unchecked int   // bytes since the last look at a budget
	charged   int64 // to budgets, ahead of the commit
}

// Afford returns ErrNoRoom unless the key may hold about size bytes in
// the place of its value. It evicts from other shards if it must. What is replayed is never refused.
func (k *Key) Afford(size int) error {
	if growth := size - k.Size(); growth > 0 && !k.tx.replaying {
		return k.afford(growth)
	}
	return nil
}

// AffordSplice is Afford for a packed value that is about to be extended to a length.
func (k *Key) AffordSplice(length int) error {
	if k.entry == nil {
		return k.Afford(len(k.name) + length)
	}
	_, start, _ := k.entry.bounds()
	if start+length <= len(k.entry) {
		return nil
	}
	return k.Afford(withSpare(start + length))
}

// AffordTaking is Afford for a Take, which adds nothing within one budget.
func (k *Key) AffordTaking(from *Key) error {
	if k.shard.budget == from.shard.budget {
		return nil
	}
	return k.Afford(from.Size())
}

// AffordElements is Afford for a collection of these elements.
func (k *Key) AffordElements(elements [][]byte) error {
	size := len(elements) * ElementOverhead
	for _, element := range elements {
		size += len(element)
	}
	return k.Afford(size)
}

// withSpare leaves room at the end of a large entry, so that repeated appends
// take linear time. For a smaller one, the allocator's rounding does that.
func withSpare(size int) int {
	if size > slab.MaxRounded {
		return size + size/4
	}
	return size
}

func (k *Key) afford(growth int) error {
	tx, b := k.tx, k.shard.budget
	a := &tx.advance
	if a.asked = true; a.unchecked+growth <= trustedGrowth {
		a.unchecked += growth
		return nil
	}
	var own int64
	for s := range tx.lockedShards {
		if s.store != nil {
			a.charged += s.charge(int64(s.store.usage().Bytes))
		}
		if s.budget == b {
			own += s.charged.Load() - s.bytes.Load()
		}
	}
	// Nothing is evicted for what would not fit even so.
	if int64(growth) > b.limit.Load()-max(own, 0) || !b.reserve(growth, tx.client) {
		return ErrNoRoom
	}
	k.shard.charged.Add(int64(growth))
	a.unchecked, a.charged = 0, a.charged+int64(growth)
	return nil
}

// reserve charges bytes for a client that holds locks, if they fit or can be made to.
func (b *budget) reserve(bytes int, holder *Client) bool {
	for more := true; ; {
		charged, limit := b.charged.Load(), b.limit.Load()
		switch {
		case charged-b.waste.Load()+int64(bytes)-limit <= limit/overdraftShare:
			if b.charged.CompareAndSwap(charged, charged+int64(bytes)) {
				return true
			}
		case !more:
			return false
		default:
			more = b.evictBeside(holder, bytes)
		}
	}
}

// settleAdvance replaces what was charged ahead with what the shards hold at the commit.
func (tx *Tx) settleAdvance() {
	tx.advance = advance{}
	for s := range tx.lockedShards {
		s.account(s.bytes.Load())
	}
}

// invokeQueued runs a command of a MULTI whose arguments so far have this many bytes.
// RENAME or LMOVE adds no data, but logs the whole of what it moves.
func (tx *Tx) invokeQueued(call *Call, sent int, out Reply) error {
	if extra := len(tx.effects) - 2*sent; extra > minEffectsRoom && call.Spec.Flags&Write != 0 &&
		int64(extra) > tx.space.budget.limit.Load()/effectsShare {
		return errLargeEffects
	}
	return tx.invoke(call.Spec, call.Args, out)
}
