package list

import (
	"bytes"
	"slices"
	"sort"
	"unsafe"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/packed"
)

// A chain is the large form of a list: a deque of chunks, none of them empty.
// An end costs constant time, and finding an index logarithmic time.
type chain struct {
	buffer []chunk
	chunks []chunk // the part of buffer that is in use; its capacity runs to buffer's end
	length int
	bytes  int

	// tail has the offsets of the last chunk's elements, up to the rank tailKnown.
	// An element says only where the next one is, so each pop would otherwise walk the chunk.
	tail      [maxChunkElements]uint16
	tailKnown int
}

// Size implements engine.Object.
func (c *chain) Size() int {
	return int(unsafe.Sizeof(*c)) + len(c.buffer)*int(unsafe.Sizeof(chunk{})) + c.bytes
}

// locate returns the chunk that holds an index, or the last if none does, and the index's rank in it.
func (c *chain) locate(index int) (i, rank int) {
	number, last := c.chunks[0].first+index, len(c.chunks)-1
	switch {
	case number >= c.chunks[last].first:
		i = last
	case index >= c.chunks[0].len():
		i = sort.Search(last, func(i int) bool { return c.chunks[i+1].first > number })
	}
	return i, number - c.chunks[i].first
}

// offset returns where the element with a rank lies in a chunk that is not frozen.
func (c *chain) offset(i, rank int) int {
	ch := &c.chunks[i]
	switch {
	case rank == ch.len():
		return len(ch.data)
	case i < len(c.chunks)-1:
		return ch.data.Skip(0, rank)
	}
	for ; c.tailKnown < rank; c.tailKnown++ {
		c.tail[c.tailKnown+1] = uint16(ch.data.Skip(int(c.tail[c.tailKnown]), 1))
	}
	return int(c.tail[rank])
}

// splice replaces the elements from first up to end, and has a rollback of k put them back.
func (c *chain) splice(k *engine.Key, first, end int, elements [][]byte) {
	var removed []chunk
	undoable := k.Undoable()
	if undoable {
		removed = c.copyOf(first, end)
	}
	if !c.edit(first, end, elements) {
		c.replace(first, end, chunksOf(make([]chunk, 0, 1), elements))
	}
	if undoable {
		saved, end := removed, first+len(elements)
		k.OnRollback(bytesOf(saved), func() { c.replace(first, end, saved) })
	}
}

func bytesOf(chunks []chunk) (total int) {
	for i := range chunks {
		total += cap(chunks[i].data)
	}
	return total
}

// copyOf returns the elements from first up to end. It shares the chunks that
// it covers whole, so they must be about to leave the chain.
func (c *chain) copyOf(first, end int) (chunks []chunk) {
	for first < end {
		i, rank := c.locate(first)
		part := c.chunks[i]
		if count := min(part.len()-rank, end-first); count < part.len() {
			c.thaw(&c.chunks[i])
			part = c.chunks[i]
			start := c.offset(i, rank)
			stop := part.data.Skip(start, count)
			part.data, part.count = bytes.Clone(part.data[start:stop]), int32(count)
		}
		chunks, first = append(chunks, part), first+part.len()
	}
	return chunks
}

// edit makes a change inside one chunk, if it can, and if some of the chunk stays.
func (c *chain) edit(first, end int, elements [][]byte) bool {
	i, rank := c.locate(first)
	ch, drop := &c.chunks[i], end-first
	if ch.bare || rank+drop > ch.len() || drop == ch.len() {
		return false
	}
	c.thaw(ch)
	start := c.offset(i, rank)
	stop := ch.data.Skip(start, drop)
	insert, count := packed.Size(elements...), ch.len()-drop+len(elements)
	size := len(ch.data) - (stop - start) + insert
	// A chunk at an end will soon fill or go. One between them is mended instead of left sparse.
	roomy := fits(count, size) || count <= maxChunkElements && size <= min(cap(ch.data), maxChunkBytes)
	if !roomy || size < cap(ch.data)/2 && i > 0 && i < len(c.chunks)-1 {
		return false
	}
	old := ch.data
	if size > cap(old) {
		whenFull := min(maxChunkBytes, size*chunkElements/count, size+c.bytes/4)
		c.setData(ch, append(slices.Grow([]byte(nil), whenFull), old[:start]...))
	}
	ch.data, ch.count = ch.data[:size], int32(count)
	copy(ch.data[start+insert:], old[stop:])
	put(ch.data[start:], elements)
	if i == len(c.chunks)-1 {
		c.tailKnown = min(c.tailKnown, rank)
	}
	c.renumber(i, i+1, len(elements)-drop)
	return true
}

func (c *chain) setData(ch *chunk, data []byte) {
	c.bytes += cap(data) - cap(ch.data)
	ch.data = data
}

// renumber follows a change in the number of elements in the chunks from i up to j.
func (c *chain) renumber(i, j, change int) {
	c.length += change
	if change != 0 && i < len(c.chunks)-j {
		for n := range j {
			c.chunks[n].first -= change
		}
	} else if change != 0 {
		for n := j; n < len(c.chunks); n++ {
			c.chunks[n].first += change
		}
	}
}

// replace puts chunks in the place of the elements from first up to end. Some element must remain.
func (c *chain) replace(first, end int, with []chunk) {
	c.tailKnown = 0
	number := first
	if len(c.chunks) > 0 {
		number += c.chunks[0].first
	}
	i := c.cut(first)
	j := c.cut(end)
	c.bytes += bytesOf(with) - bytesOf(c.chunks[i:j])
	added := 0
	for n := range with {
		with[n].first = number + added
		added += with[n].len()
	}
	c.swap(i, j, with)
	c.renumber(i, i+len(with), added-(end-first))
	for n := i + len(with) + 1; n >= i-1; n-- {
		c.mend(n)
	}
	for n := i; n < i+len(with); n++ {
		c.shareStem(n - stemDepth)
		c.shareStem(n + stemDepth)
	}
}

// cut makes a chunk start at an index, and returns its place.
func (c *chain) cut(index int) int {
	if index == c.length {
		return len(c.chunks)
	}
	i, rank := c.locate(index)
	if rank == 0 {
		return i
	}
	left := &c.chunks[i]
	c.thaw(left)
	offset := left.data.Skip(0, rank)
	right := chunk{data: bytes.Clone(left.data[offset:]), count: left.count - int32(rank), first: left.first + rank}
	left.data, left.count = left.data[:offset], int32(rank)
	c.bytes += cap(right.data)
	c.swap(i+1, i+1, []chunk{right})
	return i + 1
}

// mend joins a chunk with the next if they fit in one, and shrinks one that is not at an end.
func (c *chain) mend(i int) {
	if i < 0 || i+1 >= len(c.chunks) {
		return
	}
	ch, next := &c.chunks[i], &c.chunks[i+1]
	if ch.len()+next.len() <= chunkElements {
		c.thaw(ch)
		c.thaw(next)
	}
	if !ch.bare && !next.bare && fits(ch.len()+next.len(), len(ch.data)+len(next.data)) {
		c.setData(ch, slices.Concat(ch.data, next.data))
		ch.count += next.count
		c.bytes -= cap(next.data)
		c.swap(i+1, i+2, nil)
		return
	}
	if i == 0 {
		return
	}
	if data := ch.freeze(); data != nil {
		c.setData(ch, data)
		ch.frozen = true
	}
	const rounding = 16 // Go's allocator adds up to this, or an eighth.
	if !ch.bare && cap(ch.data) > len(ch.data)+len(ch.data)/8+rounding {
		c.setData(ch, bytes.Clone(ch.data))
	}
}

// swap replaces the chunks from i up to j, moving those on the shorter side.
func (c *chain) swap(i, j int, with []chunk) {
	old, change := c.chunks, len(with)-(j-i)
	head, count := len(c.buffer)-cap(old), len(old)+change
	start := head
	if i < len(old)-j {
		start -= change
	}
	switch {
	case start < 0 || start+count > len(c.buffer) || count < len(c.buffer)/4:
		spare := count/4 + 1
		c.buffer = make([]chunk, count+2*spare)
		c.chunks = c.buffer[spare : spare+count]
		copy(c.chunks, old[:i])
		copy(c.chunks[j+change:], old[j:])
	case start != head:
		c.chunks = c.buffer[start : start+count]
		copy(c.chunks, old[:i])
		clear(old[:max(0, -change)])
	default:
		c.chunks = old[:count]
		copy(c.chunks[j+change:], old[j:])
		clear(old[min(count, len(old)):])
	}
	copy(c.chunks[i:], with)
}
