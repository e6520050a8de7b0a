package list

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/packed"
	"github.com/brinkcache/brink/engine/number"
)

// A chunk between the ends whose elements are all integers is frozen, until it is edited:
//
//	+-------------+------------------------------------------------+
//	| the lowest  | how far each is above it, in bytes of one width |
//	|      8      |                count * 0 to 8                  |
//	+-------------+------------------------------------------------+
const (
	lowestSize = 8
	maxDigits  = len("-9223372036854775808")
)

// freeze returns the frozen form of a chunk's data, or nil if it has none that is smaller.
func (c *chunk) freeze() []byte {
	if c.bare || c.frozen || c.len() > maxChunkElements {
		return nil
	}
	integers := make([]int64, 0, maxChunkElements)
	for element := range c.data.All() {
		n, canonical := number.ParseInt(element)
		if !canonical {
			return nil
		}
		integers = append(integers, n)
	}
	lowest := slices.Min(integers)
	width := (bits.Len64(uint64(slices.Max(integers)-lowest)) + 7) / 8
	if lowestSize+width*c.len() >= len(c.data) {
		return nil
	}
	data := binary.LittleEndian.AppendUint64(make([]byte, 0, lowestSize+8*maxChunkElements), uint64(lowest))
	for _, n := range integers {
		data = binary.LittleEndian.AppendUint64(data, uint64(n-lowest))[:len(data)+width]
	}
	return bytes.Clone(data)
}

// A chunk far from both ends whose elements start alike is frozen too. Its
// data is a packed sequence of that stem, and then the rest of each element.
const (
	// stemDepth keeps the work on a queue's ends, and on a feed's first pages, clear of such chunks.
	stemDepth = 16
	// stemShare is the least part of a chunk that its stem must save.
	stemShare = 4
)

// shareStem freezes the chunk in a place, if there is one and that is worth it.
func (c *chain) shareStem(i int) {
	if i < stemDepth || i >= len(c.chunks)-stemDepth || c.chunks[i].bare || c.chunks[i].frozen {
		return
	}
	ch := &c.chunks[i]
	stem, _ := ch.data.At(0)
	for element := range ch.data.All() {
		if !bytes.HasPrefix(element, stem) {
			shared := 0
			for shared < len(element) && element[shared] == stem[shared] {
				shared++
			}
			stem = stem[:shared]
		}
		if len(stem)*(ch.len()-1) < len(ch.data)/stemShare+1 {
			return
		}
	}
	data := make([]byte, len(ch.data)+packed.Size(stem)-len(stem)*ch.len())
	room := packed.Put(data, stem)
	for element := range ch.data.All() {
		room = packed.Put(room, element[len(stem):])
	}
	c.setData(ch, data[:len(data)-len(room)])
	ch.frozen, ch.stemmed = true, true
}

// withStem returns the element of a stemmed chunk that has a rank.
func (c *chunk) withStem(tx *engine.Tx, rank int) []byte {
	stem, first := c.data.At(0)
	rest, _ := c.data.At(c.data.Skip(first, rank))
	return append(append(tx.Scratch(len(stem) + len(rest))[:0], stem...), rest...)
}

func (c *chunk) speltWithStem(alloc func(size int) []byte) chunk {
	stem, first := c.data.At(0)
	data := alloc(len(c.data) - first + (1+len(stem))*c.len()) // A length may take one more byte.
	room := data
	for rest := range c.data[first:].All() {
		room = packed.PutJoined(room, stem, rest)
	}
	return chunk{data: data[:len(data)-len(room)], count: c.count, first: c.first}
}

// integer returns the element of a frozen chunk that has a rank.
func (c *chunk) integer(rank int) int64 {
	width := (len(c.data) - lowestSize) / c.len()
	var above [8]byte
	copy(above[:width], c.data[lowestSize+rank*width:])
	return int64(binary.LittleEndian.Uint64(c.data) + binary.LittleEndian.Uint64(above[:]))
}

// spelt returns a frozen chunk as an ordinary one, whose data alloc provides.
func (c *chunk) spelt(alloc func(size int) []byte) chunk {
	if c.stemmed {
		return c.speltWithStem(alloc)
	}
	var text [maxChunkElements * (1 + maxDigits)]byte
	var digits [maxDigits]byte
	room := text[:]
	for rank := range c.len() {
		room = packed.Put(room, strconv.AppendInt(digits[:0], c.integer(rank), 10))
	}
	data := alloc(len(text) - len(room))
	copy(data, text[:])
	return chunk{data: data, count: c.count, first: c.first}
}

// replyFrozen writes count elements of a frozen chunk from a rank on, spelling each in room.
func (c *chunk) replyFrozen(rank, count int, room []byte, out engine.Reply) {
	if !c.stemmed {
		for i := range count {
			out.Bulk(strconv.AppendInt(room[:0], c.integer(rank+i), 10))
		}
		return
	}
	stem, at := c.data.At(0)
	copy(room, stem)
	for at = c.data.Skip(at, rank); count > 0; count-- {
		var rest []byte
		rest, at = c.data.At(at)
		out.Bulk(append(room[:len(stem)], rest...))
	}
}

// readable returns the chunk, or if it is frozen a copy that lasts until the handler returns.
func (c *chunk) readable(tx *engine.Tx) chunk {
	if c.frozen {
		return c.spelt(tx.Scratch)
	}
	return *c
}

// thaw readies a chunk for an edit.
func (c *chain) thaw(ch *chunk) {
	if ch.frozen {
		c.setData(ch, ch.spelt(func(size int) []byte { return slices.Grow([]byte(nil), size)[:size] }).data)
		ch.frozen, ch.stemmed = false, false
	}
}
