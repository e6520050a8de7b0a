package engine

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"
)

const (
	// A reply up to smallReply is always kept, and one up to maxKeptReply while receipts take under half their limit.
	smallReply   = 128
	maxKeptReply = 1 << 20

	// The receipts of sessions may take a share of maxmemory, within bounds, and
	// those of idempotency keys as much again. The least holds 70,000 writes in flight.
	receiptShare    = 16
	minReceiptBytes = 4 << 20
	maxReceiptBytes = 1 << 30
	// A small node gives them a larger share, up to ampleReceiptBytes. Both kinds
	// together still fit the memory that the default maxmemory leaves free.
	smallReceiptShare = 8
	ampleReceiptBytes = 16 << 20

	// accountBytes and receiptBytes are what each occupies besides its text.
	accountBytes = 224
	receiptBytes = 56

	// Users are hashed to userShares counters. Two that meet are held to the share of one.
	userShares = 1024

	// ledgerSweep is how often the janitor looks through a ledger.
	ledgerSweep = 10 * time.Second
)

func (e *Engine) receiptLimit() int64 {
	limit := e.budgets[0].limit.Load()
	return min(max(limit/receiptShare, min(limit/smallReceiptShare, ampleReceiptBytes), minReceiptBytes), maxReceiptBytes)
}

// ReceiptMemory returns how many bytes the receipts of writes take.
func (e *Engine) ReceiptMemory() int {
	return int(e.receipts.sessionBytes.Load() + e.receipts.keyBytes.Load())
}

func (all *receipts) charge(p payer, bytes int64) {
	if !p.chosen {
		all.sessionBytes.Add(bytes)
		return
	}
	if all.keyBytes.Add(bytes); p.limited() {
		all.userKeyBytes[p.share()].Add(bytes)
	}
}

// taken returns how much of the limit is closed to a payer. A user's own keys count twice,
// so none can take more than it leaves free for the others.
func (all *receipts) taken(p payer) int64 {
	switch {
	case !p.chosen:
		return all.sessionBytes.Load()
	case p.limited():
		return all.keyBytes.Load() + all.userKeyBytes[p.share()].Load()
	}
	return all.keyBytes.Load()
}

// A ledger holds the receipts of one shard, under its lock.
type ledger map[payer]*account

// A payer is a session, and the user that it belongs to.
type payer struct {
	user, rules, session string
	chosen               bool // the session is an idempotency key
}

func (p payer) size() int64 { return int64(accountBytes + len(p.user) + len(p.rules) + len(p.session)) }

func (p payer) limited() bool { return p.user != "" || p.rules != "" }

var shareSeed = maphash.MakeSeed()

func (p payer) share() uint64 {
	return maphash.Comparable(shareSeed, [2]string{p.user, p.rules}) % userShares
}

// An account is what a shard knows of a payer.
type account struct {
	floor    uint64
	digest   uint64
	expires  int64     // in Unix milliseconds
	marks    []Mark    // the latest of each term that its writes have named
	receipts []receipt // by sequence, none below the floor
}

type receipt struct {
	sequence uint64
	slot     Slot
	reply    string // an encoded Tape, or empty if it was not kept
}

// voided, as the reply of a filing, takes a receipt back. No Tape is encoded so.
const voided = "-"

// A filing adds to an account. Filings may be repeated, and all but those of
// one sequence reordered, so a Copy need not know which it has already seen.
type filing struct {
	receipt // with the sequence zero, only its slot counts
	floor   uint64
	digest  uint64
	mark    Mark
	expires int64
}

// open returns a payer's account, or nil. An idempotency key ends on time, and a session when the janitor comes.
func (l ledger) open(tx *Tx, p payer) *account {
	a := l[p]
	if a != nil && p.chosen && a.expires <= tx.NowMilli() {
		l.close(&tx.engine.receipts, p, a)
		return nil
	}
	return a
}

func (l ledger) close(all *receipts, p payer, a *account) {
	for _, mark := range a.marks {
		all.forget(mark)
	}
	all.charge(p, -p.size()-sizeOf(a.receipts))
	delete(l, p)
}

func sizeOf(receipts []receipt) (size int64) {
	for i := range receipts {
		size += int64(receiptBytes + len(receipts[i].reply))
	}
	return size
}

func (a *account) search(sequence uint64) (int, bool) {
	if n := len(a.receipts); n == 0 || a.receipts[n-1].sequence < sequence {
		return n, false
	}
	return slices.BinarySearchFunc(a.receipts, sequence, func(r receipt, sequence uint64) int { return cmp.Compare(r.sequence, sequence) })
}

func (a *account) find(sequence uint64) *receipt {
	if i, found := a.search(sequence); found {
		return &a.receipts[i]
	}
	return nil
}

// file applies a filing under its slot's lock, and logs it if the space takes writes.
func (tx *Tx) file(space *Space, p payer, f *filing) {
	shard := &space.shards[f.slot.shard()]
	var growth int64
	a := shard.ledger.open(tx, p)
	if a == nil {
		if shard.ledger == nil {
			shard.ledger = ledger{}
		}
		a, growth = new(account), p.size()
		shard.ledger[p] = a
	}
	tx.engine.receipts.charge(p, growth+a.add(f))
	if tx.recording && tx.Writable() == nil {
		tx.effects = f.appendTo(tx.effects, tx, space.index, p)
	}
}

// add returns by how many bytes the account has grown.
func (a *account) add(f *filing) (growth int64) {
	a.digest, a.expires = f.digest, max(a.expires, f.expires)
	if i := slices.IndexFunc(a.marks, func(m Mark) bool { return m.Term == f.mark.Term }); i >= 0 {
		a.marks[i].Time = max(a.marks[i].Time, f.mark.Time)
	} else if f.mark.Term != 0 {
		a.marks = append(a.marks, f.mark)
	}
	if f.floor > a.floor {
		a.floor = f.floor
		growth -= a.dropBelowFloor()
	}
	if f.sequence == 0 || f.sequence < a.floor {
		return growth
	}
	i, found := a.search(f.sequence)
	if found {
		growth -= sizeOf(a.receipts[i : i+1])
		a.receipts = slices.Delete(a.receipts, i, i+1)
	}
	if f.reply != voided {
		a.receipts = slices.Insert(a.receipts, i, f.receipt)
		growth += sizeOf(a.receipts[i : i+1])
	}
	return growth
}

func (a *account) dropBelowFloor() (freed int64) {
	const keptReceipts = 16
	below, _ := a.search(a.floor)
	freed = sizeOf(a.receipts[:below])
	switch left := len(a.receipts) - below; {
	case left == 0 && below > keptReceipts:
		a.receipts = nil
	case left <= below:
		a.receipts = slices.Delete(a.receipts, 0, below)
	default:
		clear(a.receipts[:below])
		a.receipts = a.receipts[below:]
	}
	return freed
}

// drop removes the receipts of some slots. A session's floor stays, because it holds for every slot.
func (l ledger) drop(all *receipts, slots slotRange) {
	for p, a := range l {
		before := sizeOf(a.receipts)
		a.receipts = slices.DeleteFunc(a.receipts, func(r receipt) bool { return slots.has(r.slot) })
		if all.charge(p, sizeOf(a.receipts)-before); p.chosen && len(a.receipts) == 0 {
			l.close(all, p, a)
		}
	}
}

// sweepLedgers closes the accounts that have expired, and reports whether it has
// more to look through. Each node does so for itself, so nothing is logged.
func (j *Janitor) sweepLedgers() (more bool) {
	e := j.client.tx.engine
	now := e.clock()
	if j.ledger == 0 {
		if e.ReceiptMemory() == 0 || now.Sub(j.swept).Abs() < ledgerSweep {
			return false
		}
		j.swept = now
	}
	for work := stepWork; j.ledger < len(e.spaces)*shardCount; j.ledger++ {
		if work <= 0 {
			return true
		}
		shard := &e.spaces[j.ledger/shardCount].shards[j.ledger%shardCount]
		if !shard.mu.TryLock() {
			continue
		}
		work -= len(shard.ledger)
		for p, a := range shard.ledger {
			if a.expires <= now.UnixMilli() {
				shard.ledger.close(&e.receipts, p, a)
			}
		}
		if len(shard.ledger) == 0 {
			shard.ledger = nil
		}
		shard.mu.Unlock()
	}
	j.ledger = 0
	return false
}
