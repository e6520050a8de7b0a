package engine

import "sync"

// MinLoan is the shortest value that costs more to copy than to lend.
const MinLoan = 64 << 10

// A Loan is a view of a stored string that outlives its transaction, so that a door can send it
// without a copy. A write to the key meanwhile moves the entry, and leaves the view as it was. Deleting,
// evicting and compacting do too, because so large an entry is on Go's heap, and is never used again.
type Loan struct {
	Bytes []byte
	from  *loans
	entry *byte
}

// A Borrower is a Reply that can take a bulk string as a Loan, which it must Return once.
type Borrower interface {
	Borrow(loan Loan)
}

// ReplyLoan writes a loan as a bulk string, which is a copy unless out is a Borrower.
func ReplyLoan(out Reply, loan Loan) {
	if borrower, ok := out.(Borrower); ok {
		borrower.Borrow(loan)
		return
	}
	out.Bulk(loan.Bytes)
	loan.Return()
}

// ReplyString writes the value of a key that holds a string.
func (k *Key) ReplyString(out Reply) {
	// A rollback restores bytes in place.
	if value := k.entry.value(); len(value) < MinLoan || k.Undoable() {
		out.Bulk(value)
	} else {
		ReplyLoan(out, k.shard.store.loans.lend(k.entry))
	}
}

// Return lets the value be overwritten in place again. Any goroutine may call it.
func (l Loan) Return() {
	l.from.mu.Lock()
	defer l.from.mu.Unlock()
	if l.from.counts[l.entry]--; l.from.counts[l.entry] == 0 {
		delete(l.from.counts, l.entry)
	}
}

// loans count the views that are out of each of a store's entries.
type loans struct {
	mu     sync.Mutex
	counts map[*byte]int
}

func (l *loans) lend(e entry) Loan {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts == nil {
		l.counts = map[*byte]int{}
	}
	l.counts[&e[0]]++
	return Loan{Bytes: e.value(), from: l, entry: &e[0]}
}

func (l *loans) has(e entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts[&e[0]] > 0
}
