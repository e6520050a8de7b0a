package engine

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
)

// A Mark is a moment in the life of an owner. A resend names one from before
// its first send, and the owner can tell whether it has lost a receipt since.
type Mark struct {
	// Term is a random number for each start of a node. It is never zero, and fits an int64.
	Term uint64
	// Time only grows within a term, whatever the clock does.
	Time int64
}

const (
	// maxTerms is how many earlier owners, or starts of one, a slot's history names.
	maxTerms = 8
	// maxForgotten is how many terms the node keeps a forgotten mark for, besides those in a history.
	maxForgotten = 1024
)

// receipts is what a node knows about its receipts as a whole.
type receipts struct {
	sessionBytes, keyBytes atomic.Int64
	userKeyBytes           [userShares]atomic.Int64 // the part of keyBytes that is each user's

	term     uint64
	lastTime atomic.Int64
	marked   atomic.Bool // a mark has been given out, so the term is in the log

	// forgotten has, for each term, the latest time that a closed account had named. The map is never changed.
	forgotten atomic.Pointer[map[uint64]int64]

	changing  sync.Mutex                  // taken before the log's lock, and after any shard's
	histories []atomic.Pointer[[]history] // by space; each covers all slots, in order
}

type slotRange struct{ first, end Slot }

func (r slotRange) has(slot Slot) bool { return r.first <= slot && slot < r.end }

func (r slotRange) within(other slotRange) slotRange {
	return slotRange{max(r.first, other.first), min(r.end, other.end)}
}

func (r slotRange) empty() bool { return r.first >= r.end }

// A history says since when some slots have lost no receipt.
type history struct {
	slotRange
	since   int64  // in this node's own term
	earlier []Mark // in those of the nodes that had the slots before, oldest first
}

func (all *receipts) start(spaces int) {
	all.term = 1 + rand.Uint64N(1<<63-1)
	all.forgotten.Store(new(map[uint64]int64))
	all.histories = make([]atomic.Pointer[[]history], spaces)
	whole := []history{{slotRange: slotRange{end: Slots}}}
	for i := range all.histories {
		all.histories[i].Store(&whole)
	}
}

// Mark returns the present moment, for senders to put in their tickets. It waits
// for no shard. The first call at a primary is logged, so that replicas and later starts know the term.
func (e *Engine) Mark() Mark {
	all := &e.receipts
	if !all.marked.Load() && !e.servesNone() {
		all.changing.Lock()
		defer all.changing.Unlock()
		if !all.marked.Swap(true) && e.log.recording.Load() {
			var effects Effects
			for space := range e.spaces {
				if s := &e.spaces[space]; !s.partial && s.durability.refusal.Load() == nil {
					effects = all.appendHistories(effects, space, slotRange{end: Slots})
				}
			}
			if effects != nil {
				e.log.append(effects, nil)
			}
		}
	}
	return Mark{all.term, e.tick()}
}

func (e *Engine) tick() int64 {
	for now := e.clock().UnixNano(); ; {
		last := e.receipts.lastTime.Load()
		if next := max(now, last+1); e.receipts.lastTime.CompareAndSwap(last, next) {
			return next
		}
	}
}

// continues reports whether a slot has lost no receipt since a mark, but for those that forgot knows of.
func (all *receipts) continues(space int, slot Slot, mark Mark) bool {
	histories := *all.histories[space].Load()
	h := histories[slices.IndexFunc(histories, func(h history) bool { return h.has(slot) })]
	return mark.Term == all.term && mark.Time > h.since ||
		slices.ContainsFunc(h.earlier, func(since Mark) bool { return mark.Term == since.Term && mark.Time > since.Time })
}

// forgot reports whether a write with this mark may have been in an account that is now closed.
func (all *receipts) forgot(mark Mark) bool {
	latest, found := (*all.forgotten.Load())[mark.Term]
	return found && mark.Time <= latest
}

func (all *receipts) forget(mark Mark) {
	for !all.forgot(mark) {
		old := all.forgotten.Load()
		next := map[uint64]int64{}
		if maps.Copy(next, *old); len(next) >= maxForgotten {
			maps.DeleteFunc(next, func(term uint64, _ int64) bool { return !all.knows(term) })
		}
		if latest, found := next[mark.Term]; !found || latest < mark.Time {
			next[mark.Term] = mark.Time
		}
		all.forgotten.CompareAndSwap(old, &next)
	}
}

// knows reports whether a term is in any slot's history.
func (all *receipts) knows(term uint64) bool {
	for space := range all.histories {
		for _, h := range *all.histories[space].Load() {
			if slices.ContainsFunc(h.earlier, func(m Mark) bool { return m.Term == term }) {
				return true
			}
		}
	}
	return term == all.term
}

// setHistory gives some slots, whose locks are held, a history that has this node's term from now on.
func (tx *Tx) setHistory(space int, slots slotRange, earlier []Mark) {
	all := &tx.engine.receipts
	all.changing.Lock()
	defer all.changing.Unlock()
	var next []history
	for _, h := range *all.histories[space].Load() {
		before, after := h, h
		before.end, after.first = min(h.end, slots.first), max(h.first, slots.end)
		if !before.empty() {
			next = append(next, before)
		}
		if h.has(slots.first) {
			next = append(next, history{slots, tx.engine.tick(), earlier})
		}
		if !after.empty() {
			next = append(next, after)
		}
	}
	all.histories[space].Store(&next)
	if tx.recording {
		tx.effects = all.appendHistory(tx.effects, space, next[slices.IndexFunc(next, func(h history) bool { return h.has(slots.first) })])
	}
}

// terms returns a history as another node must know it.
func (all *receipts) terms(h history) []Mark {
	if !all.marked.Load() || slices.ContainsFunc(h.earlier, func(m Mark) bool { return m.Term == all.term }) {
		return h.earlier
	}
	return append(slices.Clone(h.earlier[max(0, len(h.earlier)+1-maxTerms):]), Mark{all.term, h.since})
}

// ForgetReceipts drops the receipts of the slots from first up to end, in every
// space of the node's own, and is logged. A resend from before it gets UNKNOWN.
func (c *Client) ForgetReceipts(first, end Slot) {
	for space := range c.tx.engine.spaces {
		if slots := (slotRange{first, end}); !c.tx.engine.spaces[space].partial && !slots.empty() {
			_ = c.Do(func(plan *Plan) { plan.slots(space, slots) }, func(tx *Tx) error {
				tx.forgetReceipts(space, slots)
				return nil
			})
		}
	}
}

// MayHaveLostWritesIn says that a space may lack writes that an owner had run, and
// is logged. It must precede the space's next command. The receipts that it has
// still answer, and any other resend from before gets UNKNOWN.
func (c *Client) MayHaveLostWritesIn(space int) {
	all := &c.tx.engine.receipts
	if slices.ContainsFunc(*all.histories[space].Load(), func(h history) bool { return all.terms(h) != nil }) {
		_ = c.Do(func(plan *Plan) { plan.Space(space) }, func(tx *Tx) error {
			tx.setHistory(space, slotRange{end: Slots}, nil)
			return nil
		})
	}
}

func (p *Plan) slots(space int, slots slotRange) {
	for shard := slots.first.shard(); shard <= (slots.end - 1).shard(); shard++ {
		p.tx.held.add(space, 1<<shard)
	}
}

func (tx *Tx) forgetReceipts(space int, slots slotRange) {
	for shard := slots.first.shard(); shard <= (slots.end - 1).shard(); shard++ {
		tx.engine.spaces[space].shards[shard].ledger.drop(&tx.engine.receipts, slots)
	}
	if tx.recording {
		tx.effects = appendRange(tx.effects, space, effectUnfile, slots)
	}
	tx.setHistory(space, slots, nil)
}
