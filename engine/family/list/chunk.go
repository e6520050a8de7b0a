package list

import (
	"bytes"
	"slices"

	"github.com/brinkcache/brink/engine/internal/packed"
	"github.com/brinkcache/brink/engine/number"
)

// An edit moves a chunk's bytes and walks its elements, so both are bounded.
// A chunk is allocated for chunkElements, and takes more only to use up its rounding.
const (
	maxChunkBytes    = 4096
	chunkElements    = 64
	maxChunkElements = chunkElements * 5 / 4
)

// A chunk is a run of a list's elements.
type chunk struct {
	data  packed.Strings
	count int32
	// bare says that data is one element as it is, too long to share a chunk.
	bare bool
	// frozen says that data is in one of the forms that frozen.go describes, and stemmed which.
	frozen, stemmed bool
	// first numbers its first element. Numbers run on from chunk to chunk, but
	// start anywhere, so a change at either end renumbers no other chunk.
	first int
}

func (c *chunk) len() int { return int(c.count) }

func fits(count, size int) bool { return count <= chunkElements && size <= maxChunkBytes }

// at returns the element at an offset, and the offset of the next.
func (c *chunk) at(offset int) ([]byte, int) {
	if c.bare {
		return c.data, len(c.data)
	}
	return c.data.At(offset)
}

// matches visits in order the ranks of the elements that equal target, until visit returns false.
func (c *chunk) matches(target []byte, visit func(rank int) bool) {
	data := c.data
	switch {
	case c.bare:
		if string(data) == string(target) {
			visit(0)
		}
		return
	case c.stemmed:
		stem, first := data.At(0)
		if !bytes.HasPrefix(target, stem) {
			return
		}
		data, target = data[first:], target[len(stem):]
	case c.frozen:
		n, isInteger := number.ParseInt(target)
		for rank := 0; isInteger && rank < c.len(); rank++ {
			if c.integer(rank) == n && !visit(rank) {
				return
			}
		}
		return
	}
	for rank := 0; ; rank++ {
		at, passed := data.Find(target, 1)
		if rank += passed; at < 0 || !visit(rank) {
			return
		}
		data = data[data.Skip(at, 1):]
	}
}

func put(room []byte, elements [][]byte) {
	for _, element := range elements {
		room = packed.Put(room, element)
	}
}

// chunksOf appends chunks that hold copies of the elements.
func chunksOf(chunks []chunk, elements [][]byte) []chunk {
	for len(elements) > 0 {
		if packed.Size(elements[0]) > maxChunkBytes {
			chunks, elements = append(chunks, chunk{data: bytes.Clone(elements[0]), count: 1, bare: true}), elements[1:]
			continue
		}
		count, size := 1, packed.Size(elements[0])
		for count < len(elements) && fits(count+1, size+packed.Size(elements[count])) {
			count, size = count+1, size+packed.Size(elements[count])
		}
		data := slices.Grow([]byte(nil), size)[:size]
		put(data, elements[:count])
		chunks, elements = append(chunks, chunk{data: data, count: int32(count)}), elements[count:]
	}
	return chunks
}
