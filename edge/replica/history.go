package replica

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/wake"
)

// chunkBytes of batches make one message, which fits the buffer that an encoder keeps.
const chunkBytes = 48 << 10

// A history is the latest batches of a group, numbered by offsets that all its
// nodes share. A term is one primary's part of it. Each batch is its length as a
// uvarint, and its effects. The fields are guarded by the log's lock.
type history struct {
	log *engine.Log

	term        string // empty if the node's data is no copy of anything
	earlier     string // the term before, which ended at earlierEnd
	earlierEnd  uint64
	first, last *chunk
	subscribed  bool
	recording   bool
	asleep      []wake.Bell // of the cursors that are at the end
}

// A chunk only grows, so what it holds can be read without the lock. One that is trimmed lives on for the cursors that need it.
type chunk struct {
	data       []byte
	start, end uint64 // the offsets before its first batch, and of its last
	before     int64  // bytes of the history
	next       *chunk
}

func newHistory(log *engine.Log) *history {
	h := &history{log: log}
	h.restart("", 0)
	return h
}

func (h *history) locked(do func()) { h.log.Between(func(engine.Position) { do() }) }

// restart empties the history, for data that is as of a position.
func (h *history) restart(term string, offset uint64) {
	h.locked(func() {
		h.first = &chunk{start: offset, end: offset}
		h.last, h.term, h.earlier, h.recording = h.first, term, "", false
	})
}

// enter continues the history in another term.
func (h *history) enter(term string) {
	h.locked(func() {
		if term != h.term {
			h.term, h.earlier, h.earlierEnd = term, h.term, h.last.end
		}
	})
}

func (h *history) position() (term string, offset uint64) {
	h.locked(func() { term, offset = h.term, h.last.end })
	return term, offset
}

// subscribe makes the engine number its batches. Like unsubscribe, it has one caller at a time.
func (h *history) subscribe() {
	if !h.subscribed {
		h.log.Subscribe(h)
		h.subscribed = true
	}
}

func (h *history) unsubscribe() {
	if h.subscribed {
		h.log.Unsubscribe(h)
		h.subscribed = false
	}
}

// record starts a new term, whose batches are the node's own from now on. They follow the offset
// base, and the one at a position of the node's log has the offset position+shift.
func (h *history) record() (base, shift uint64) {
	h.subscribe()
	h.enter(topology.NewID())
	h.log.Between(func(last engine.Position) { h.recording, base, shift = true, h.last.end, h.last.end-uint64(last) })
	return base, shift
}

func (h *history) stopRecording() { h.locked(func() { h.recording = false }) }

// Committed implements engine.Consumer.
func (h *history) Committed(batch engine.Batch) {
	if !h.recording {
		return
	}
	if batch.By != nil && batch.By.Session == (private{}) {
		batch.Effects = nil // It keeps its offset.
	}
	c := h.room(binary.MaxVarintLen32 + len(batch.Effects))
	c.data = append(binary.AppendUvarint(c.data, uint64(len(batch.Effects))), batch.Effects...)
	c.end++
	if len(h.asleep) > 0 {
		for _, bell := range h.asleep {
			bell.Ring()
		}
		h.asleep = h.asleep[:0]
	}
}

func (h *history) room(size int) *chunk {
	if c := h.last; cap(c.data)-len(c.data) < size {
		c.next = &chunk{data: make([]byte, 0, max(size, chunkBytes)), start: c.end, end: c.end, before: c.before + int64(len(c.data))}
		h.last = c.next
	}
	return h.last
}

// add appends batches that a primary has sent, and returns the offset of the last.
func (h *history) add(batches []byte, count uint64) (offset uint64) {
	h.locked(func() {
		c := h.room(len(batches))
		c.data, c.end = append(c.data, batches...), c.end+count
		offset = c.end
	})
	return offset
}

func (h *history) trim(keep int) {
	h.locked(func() {
		for h.first != h.last && h.bytesFrom(h.first.next) >= int64(keep) {
			h.first = h.first.next
		}
	})
}

func (h *history) bytesFrom(c *chunk) int64 {
	return h.last.before + int64(len(h.last.data)) - c.before
}

var errBadBatches = errors.New("the primary's batches are malformed")

// cutBatch returns the first of some batches, and the rest.
func cutBatch(batches []byte) (first engine.Effects, rest []byte, err error) {
	length, size := binary.Uvarint(batches)
	if size <= 0 || length > uint64(len(batches)-size) {
		return nil, nil, errBadBatches
	}
	return batches[size:][:length], batches[size+int(length):], nil
}

// A cursor is a replica's place in the history. Its fields are guarded by the log's lock.
type cursor struct {
	chunk *chunk
	at    int // in its data
}

// end returns the place after the last batch. It needs the log's lock.
func (h *history) end() cursor { return cursor{h.last, len(h.last.data)} }

// find returns the place after a position, if that is in the history and all that follows it is still there.
func (h *history) find(term string, offset uint64) (place cursor, found bool) {
	h.locked(func() {
		known := term == h.term && offset <= h.last.end || term == h.earlier && offset <= h.earlierEnd
		if found = known && term != "" && offset >= h.first.start; !found {
			return
		}
		for place.chunk = h.first; place.chunk.end < offset; {
			place.chunk = place.chunk.next
		}
		rest := place.chunk.data
		for range offset - place.chunk.start {
			_, rest, _ = cutBatch(rest)
		}
		place.at = len(place.chunk.data) - len(rest)
	})
	return place, found
}

// take moves a cursor past up to a chunk of batches, and returns them with the offset of the
// last and whether more follow. If there are none, the bell rings at the next.
func (h *history) take(c *cursor, bell wake.Bell) (batches []byte, offset uint64, more bool) {
	h.locked(func() {
		for c.at == len(c.chunk.data) && c.chunk.next != nil {
			*c = cursor{chunk: c.chunk.next}
		}
		batches, offset, more = c.chunk.data[c.at:], c.chunk.end, c.chunk.next != nil
		if c.at = len(c.chunk.data); len(batches) == 0 && !slices.Contains(h.asleep, bell) {
			h.asleep = append(h.asleep, bell)
		}
	})
	return batches, offset, more
}

// behind returns how many bytes follow a cursor.
func (h *history) behind(c *cursor) (bytes int64) {
	h.locked(func() {
		if c.chunk != nil {
			bytes = h.bytesFrom(c.chunk) - int64(c.at)
		}
	})
	return bytes
}
