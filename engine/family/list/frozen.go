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

// integer returns the element of a frozen chunk that has a rank.
func (c *chunk) integer(rank int) int64 {
	width := (len(c.data) - lowestSize) / c.len()
	var above [8]byte
	copy(above[:width], c.data[lowestSize+rank*width:])
	return int64(binary.LittleEndian.Uint64(c.data) + binary.LittleEndian.Uint64(above[:]))
}

// spelt returns a frozen chunk as an ordinary one, whose data alloc provides.
func (c *chunk) spelt(alloc func(size int) []byte) chunk {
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
		ch.frozen = false
	}
}
