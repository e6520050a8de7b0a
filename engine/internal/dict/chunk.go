package dict

import (
	"slices"
	"unsafe"
)

// A Ref is one more than a chunk's number, above an offset in grains.
const (
	offsetBits = 11
	chunkSize  = grain << offsetBits
	maxChunks  = 1<<(32-offsetBits) - 1

	// spareChunks (2 GiB) are for the command that finds a Dict not yet Full.
	spareChunks = 1 << 18
)

type chunk struct {
	bytes   []byte
	garbage int
}

func refTo(chunk uint32, offset int) Ref { return Ref((chunk+1)<<offsetBits | uint32(offset/grain)) }

func (r Ref) chunk() uint32 { return uint32(r>>offsetBits) - 1 }

func (r Ref) offset() int { return int(r%(1<<offsetBits)) * grain }

func (d *Dict) record(ref Ref) record {
	return d.chunks.items[ref.chunk()].bytes[ref.offset():]
}

// Full reports whether the Dict is near the 16 GiB that refs can address, not
// counting outsized records. Nothing more should be added then.
func (d *Dict) Full() bool { return len(d.chunks.items)-len(d.chunks.vacant) > maxChunks-spareChunks }

func (c *chunk) skipDead(offset int) int {
	for offset < len(c.bytes) && record(c.bytes[offset:]).is(dead) {
		offset += record(c.bytes[offset:]).size()
	}
	return offset
}

// holes are the latest dead records, the newest first. Where names come and go
// at one rate, as in a queue, filling them spares nearly all the moving.
type holes [8]Ref

// fillHole returns a dead record of a size for use, or zero.
func (d *Dict) fillHole(size int) (Ref, record) {
	for i, ref := range &d.holes {
		if ref == 0 {
			break
		}
		if r := d.record(ref); r.size() == size {
			copy(d.holes[i:], d.holes[i+1:])
			d.holes[len(d.holes)-1] = 0
			d.chunks.items[ref.chunk()].garbage -= size
			return ref, r
		}
	}
	return 0, nil
}

// allocate makes room for a record. It leaves refs as they are, and the views of live records readable.
func (d *Dict) allocate(size int) (Ref, record) {
	if d.holes[0] != 0 {
		if ref, r := d.fillHole(size); ref != 0 {
			return ref, r[:size]
		}
	}
	if len(d.chunks.items[d.newest].bytes)+size > chunkSize {
		d.newest = d.chunks.add(chunk{})
	}
	c := &d.chunks.items[d.newest]
	offset := len(c.bytes)
	if offset+size > cap(c.bytes) {
		// The room to spare is in proportion to the whole, so small dicts stay small.
		grown := append(slices.Grow([]byte(nil), min(chunkSize, offset+size+d.bytes/4)), c.bytes...)
		d.bytes += cap(grown) - cap(c.bytes)
		c.bytes = grown
	}
	c.bytes = c.bytes[:offset+size]
	return refTo(d.newest, offset), c.bytes[offset:]
}

// minGarbage spares a tiny chunk from being compacted on every other write.
const minGarbage = 128

// discard frees a record that the index no longer knows, and reports whether
// that moved the others in its chunk.
func (d *Dict) discard(ref Ref) (compacted bool) {
	d.bury(ref)
	return d.tidy(ref.chunk())
}

func (d *Dict) bury(ref Ref) {
	r, c := d.record(ref), &d.chunks.items[ref.chunk()]
	r[0] |= dead
	if r.size() == len(r) { // Nothing follows it.
		c.bytes = c.bytes[:len(c.bytes)-len(r)]
	} else {
		c.garbage += r.size()
		copy(d.holes[1:], d.holes[:])
		d.holes[0] = ref
	}
}

func (d *Dict) tidy(number uint32) (compacted bool) {
	c := &d.chunks.items[number]
	emptied := c.garbage == len(c.bytes) && number != d.newest
	if compacted = emptied || c.garbage > max(minGarbage, len(c.bytes)/3); compacted {
		d.evacuate(number)
	}
	return compacted
}

// evacuate moves a chunk's live records to the newest chunk, and frees it.
func (d *Dict) evacuate(number uint32) {
	old := d.chunks.items[number]
	d.bytes, d.holes = d.bytes-cap(old.bytes), holes{}
	if number == d.newest {
		d.newest = d.chunks.add(chunk{})
	}
	for offset := old.skipDead(0); offset < len(old.bytes); {
		r := record(old.bytes[offset:])
		moved, to := d.allocate(r.size())
		copy(to, r)
		d.repoint(d.Hash(uint32(moved)), refTo(number, offset), moved)
		offset = old.skipDead(offset + r.size())
	}
	d.chunks.remove(number)
}

// A pool numbers its items, and reuses the numbers of removed ones.
type pool[T any] struct {
	items  []T
	vacant []uint32
}

func (p *pool[T]) add(item T) uint32 {
	last := len(p.vacant) - 1
	if last < 0 {
		p.items = append(p.items, item)
		return uint32(len(p.items) - 1)
	}
	number := p.vacant[last]
	p.items[number], p.vacant = item, p.vacant[:last]
	return number
}

func (p *pool[T]) remove(number uint32) {
	var none T
	p.items[number], p.vacant = none, append(p.vacant, number)
}

func (p *pool[T]) size() int {
	if p == nil {
		return 0
	}
	return cap(p.items)*int(unsafe.Sizeof(p.items[0])) + cap(p.vacant)*numberSize
}
