package stream

import (
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/brinkcache/brink/engine"
)

// A stream is the Object under a key. Handlers write to it only through a store.
type stream struct {
	header
	blocks tree[block] // by base; none is empty
	groups map[string]*group
	dedup  *dedup // nil until it is used
	wake   int64  // when a waiter with CLAIM has something to claim, or NoDeadline
	bytes  int    // of all that it points to
}

// A header is what a stream knows besides its entries.
type header struct {
	epoch      uint64
	last       ID
	maxDeleted ID // by XDEL
	trimmed    ID
	added      int64 // entries ever
	length     int
}

// Size implements engine.Object.
func (s *stream) Size() int { return int(unsafe.Sizeof(*s)) + s.bytes }

// A store is a stream and its key. Every write goes through it, to be made
// undoable and recorded. The stream is nil while the key is missing.
type store struct {
	*stream
	key *engine.Key
	tx  *engine.Tx
}

func open(tx *engine.Tx, name []byte) (store, error) {
	k, err := tx.OpenAs(name, engine.TypeStream)
	if err != nil {
		return store{}, err
	}
	return storeAt(k), nil
}

func storeAt(k *engine.Key) store {
	s, _ := k.Object().(*stream)
	return store{s, k, k.Tx()}
}

func (s store) missing() bool { return s.stream == nil }

func (s store) notify(event string) { s.key.Notify(engine.EventStream, event) }

func newEpoch() uint64 { return 1 + rand.Uint64N(math.MaxInt64) }

// orNew returns the stream, made empty first if it is missing.
func (s store) orNew() store {
	if s.missing() {
		s = s.withHeader(header{epoch: newEpoch()})
	}
	return s
}

// Renew gives the stream at k, if it holds one, a new epoch. It must follow
// any command that makes a stream out of another's past, such as RESTORE.
func Renew(k *engine.Key) {
	if s := storeAt(k); !s.missing() {
		h := s.header
		h.epoch = newEpoch()
		s.withHeader(h)
	}
}

// withHeader replaces the header, of a new stream if the key is missing.
func (s store) withHeader(h header) store {
	if s.missing() {
		s.stream = new(stream)
		s.key.Box(engine.TypeStream, s.stream)
	}
	save(s.key, &s.header)
	if s.header = h; s.key.Changed() {
		s.emitHeader(s.key.Record, h)
	}
	return s
}

// text returns a name in scratch memory.
func (s store) text(name string) []byte { return append(s.tx.Scratch(len(name))[:0], name...) }

// saveBlock makes the next change to a block, or its creation, undoable. The
// change must leave alone the elements that the block's slices hold now.
func (s store) saveBlock(base ID, b *block, retained int) {
	if !s.key.Undoable() {
		return
	}
	st := s.stream
	if b == nil {
		s.key.OnRollback(0, func() { st.removeBlock(base) })
		return
	}
	saved := *b
	s.key.OnRollback(retained, func() { st.putBlock(base, saved) })
}

func (s *stream) putBlock(base ID, b block) {
	if old, replaced := s.blocks.put(base, b); replaced {
		s.bytes -= old.size()
	}
	s.bytes += b.size()
}

func (s *stream) removeBlock(base ID) {
	old, _ := s.blocks.remove(base)
	s.bytes -= old.size()
}

// add appends an entry. entry is its ID as text, followed by its names and values.
func (s store) add(id ID, entry [][]byte) {
	fields, textBytes := entry[1:], 0
	for _, field := range fields {
		textBytes += len(field)
	}
	save(s.key, &s.header)
	base, tail := s.blocks.last()
	if tail != nil && tail.takes(textBytes, s.tx.Engine().StreamBlockEntries()) {
		s.saveBlock(base, tail, 0)
		s.bytes -= tail.size()
		tail.add(base, id, fields)
		s.bytes += tail.size()
	} else {
		var fresh block
		if tail != nil {
			s.bytes -= tail.size()
			if vacated := tail.seal(); !s.key.Undoable() { // A saved block may still be in that memory.
				fresh = vacated
			}
			s.bytes += tail.size()
		}
		fresh.add(id, id, fields)
		s.saveBlock(id, nil, 0)
		s.putBlock(id, fresh)
	}
	s.last = id
	s.added++
	s.length++
	s.key.Record("xadd", entry...)
}

// cut takes a run's entries out of their block.
func (s store) cut(r run) {
	save(s.key, &s.header)
	s.length -= r.len()
	if r.len() == len(r.starts) {
		s.saveBlock(r.base, r.block, r.size())
		s.removeBlock(r.base)
		return
	}
	s.saveBlock(r.base, r.block, 2*cap(r.starts))
	s.bytes -= r.size()
	switch {
	case r.first == 0:
		r.starts = r.starts[r.end:]
	case s.key.Undoable():
		r.starts = slices.Concat(r.starts[:r.first], r.starts[r.end:])
	default:
		r.starts = slices.Delete(r.starts, r.first, r.end)
	}
	s.bytes += r.size()
}

// delete removes an entry, and reports whether it was there.
func (s store) delete(id ID) bool {
	r := s.find(id)
	if r.len() == 0 {
		return false
	}
	s.cut(r)
	if s.maxDeleted = later(s.maxDeleted, id); s.key.Changed() {
		s.key.Record("xdel", id.text(s.tx))
	}
	return true
}

// trimRun removes a run's entries as a trim does.
func (s store) trimRun(r run) {
	first := r.id(r.base, r.first)
	last := r.id(r.base, r.end-1)
	s.cut(r)
	if s.trimmed = later(s.trimmed, last); s.key.Changed() {
		s.key.Record(effectTrim, first.text(s.tx), last.text(s.tx))
	}
}
