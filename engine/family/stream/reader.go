package stream

import (
	"iter"
	"math"

	"github.com/brinkcache/brink/engine"
)

// unlimited is a count that no stream reaches.
const unlimited = math.MaxInt

// A Reader is a view of a stream, for as long as its key's lock is held.
type Reader struct{ s *stream }

// Read returns a view of the stream at k, and false if k holds no stream.
func Read(k *engine.Key) (Reader, bool) {
	s, ok := k.Object().(*stream)
	return Reader{s}, ok
}

// Epoch names a history in which IDs only rise. It is never zero, is the same
// on every node, and changes when the stream is created again, is restored or
// copied, or has its last ID lowered: IDs of two epochs cannot be compared.
func (r Reader) Epoch() uint64 { return r.s.epoch }

// FirstID returns the ID of the oldest entry, or zero if there is none.
func (r Reader) FirstID() ID { return r.s.firstID() }

// LastID returns the ID that any new entry will exceed. Its entry may be gone.
func (r Reader) LastID() ID { return r.s.last }

// TrimmedID returns the highest ID that was trimmed away, or zero. A follower
// whose cursor is below it has missed an entry. XDEL does not count.
func (r Reader) TrimmedID() ID { return r.s.trimmed }

// After iterates over the entries above id, oldest first.
func (r Reader) After(id ID) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for run := range r.s.runs(after(id), oldestFirst) {
			for i := run.first; i < run.end; i++ {
				var e Entry
				if e.load(run.at(i)); !yield(e) {
					return
				}
			}
		}
	}
}

// A run is some consecutive entries of one block.
type run struct {
	*block
	base       ID
	first, end int
}

func (r run) len() int { return r.end - r.first }

func (r *run) at(i int) position { return position{r.block, r.base, r.starts[i]} }

type direction bool

const (
	oldestFirst direction = false
	newestFirst direction = true
)

// runs iterates over the entries in an interval, a block at a time. The
// stream may be written between turns.
func (s *stream) runs(in interval, order direction) iter.Seq[run] {
	return func(yield func(run) bool) {
		for more := true; more; {
			var r run
			if r, in, more = s.cutRun(in, order); r.len() > 0 && !yield(r) {
				return
			}
		}
	}
}

// cutRun returns the run at one end of an interval, and the rest of the
// interval. Only the last run can be empty.
func (s *stream) cutRun(in interval, order direction) (r run, rest interval, more bool) {
	if order == newestFirst {
		if r = s.runAt(in.high, in); r.block == nil {
			return r, in, false
		}
		if in.high, more = r.base.previous(); r.len() == 0 && in.low.Less(r.base) {
			return s.cutRun(in, order)
		}
		return r, in, more && in.low.Less(r.base)
	}
	if r = s.runAt(in.low, in); r.len() == 0 {
		if r.base, r.block = s.blocks.lowest(after(in.low)); r.block == nil {
			return run{}, in, false
		}
		r.first, r.end = r.span(r.base, in)
	}
	if r.len() == 0 || r.end < len(r.starts) {
		return r, in, false
	}
	last := r.id(r.base, r.end-1)
	return r, interval{after(last).low, in.high}, last.Less(in.high) && last.Less(s.last)
}

// runAt returns the part of an interval that is in the block where id belongs.
func (s *stream) runAt(id ID, in interval) (r run) {
	if r.base, r.block = s.blocks.floor(id); r.block != nil {
		r.first, r.end = r.span(r.base, in)
	}
	return r
}

// find returns the run of the one entry with this ID, or an empty run.
func (s *stream) find(id ID) run { return s.runAt(id, interval{id, id}) }

func (s *stream) has(id ID) bool { return s.find(id).len() > 0 }

func (s *stream) firstID() (id ID) {
	if base, b := s.blocks.first(); b != nil {
		id = b.id(base, 0)
	}
	return id
}

// topID returns the ID of the newest entry, or zero if there is none.
func (s *stream) topID() (id ID) {
	if base, b := s.blocks.last(); b != nil {
		id = b.id(base, len(b.starts)-1)
	}
	return id
}

// A selection is up to some number of entries from one end of an interval. It
// is counted before it is read, because a reply starts with its length.
type selection struct {
	stream *stream
	order  direction
	count  int
	head   run // kept, so that a short read seeks once
	rest   interval
}

func (s *stream) choose(in interval, order direction, limit int) selection {
	head, rest, more := s.cutRun(in, order)
	count := head.len()
	if more && count < limit {
		for r := range s.runs(rest, order) {
			if count += r.len(); count >= limit {
				break
			}
		}
	}
	return selection{s, order, min(count, limit), head, rest}
}

// all iterates over the selected entries.
func (sel *selection) all(yield func(position) bool) {
	r, rest := sel.head, sel.rest
	for range sel.count {
		if r.first == r.end {
			r, rest, _ = sel.stream.cutRun(rest, sel.order)
		}
		i := r.first
		if sel.order == newestFirst {
			r.end--
			i = r.end
		} else {
			r.first++
		}
		if !yield(r.at(i)) {
			return
		}
	}
}
