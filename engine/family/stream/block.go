package stream

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/brinkcache/brink/engine/number"
)

// A block packs consecutive entries. Its base is the ID of the first one that it was given.
//
//	entry = uvarint(millis - base's) uvarint(sequence, less base's in base's millisecond)
//	        uvarint(offset of earlier names, or 0) [names] value...
//	names = uvarint(count) count*(uvarint(length) bytes)
//	value = uvarint(length<<1) bytes | uvarint(integer<<1 | 1)
//
// Data is only ever appended to. Deleting an entry takes it out of starts, and
// its bytes go when the block's last entry does.
type block struct {
	data   []byte
	starts []uint16 // where each entry is in data, in order
	added  uint16   // deleted entries included
	newest uint16   // where the latest of those is
	names  uint32   // where the latest names are
}

const (
	// blockBytes is where Redis ends a node. Only a block's first entry can be larger.
	blockBytes = 4096

	// firstNames is where the first entry's names are: after three zeros.
	firstNames = 3
)

func (b *block) size() int {
	return int(unsafe.Sizeof(*b)+unsafe.Sizeof(ID{})) + cap(b.data) + 2*cap(b.starts)
}

// takes reports whether there is room for an entry with this many bytes of text.
// With maxEntries zero, only bytes count.
func (b *block) takes(textBytes, maxEntries int) bool {
	return (maxEntries == 0 || int(b.added) < maxEntries) && len(b.data)+textBytes < blockBytes
}

// seal moves a full block to memory of its exact size, and returns an empty
// block in the memory that it left. So a growing stream makes no garbage.
func (b *block) seal() (next block) {
	if b.added == 1 && cap(b.data)-len(b.data) <= len(b.data)/8 {
		return next // One large entry, not worth copying.
	}
	if cap(b.data) <= 2*blockBytes {
		next = block{data: b.data[:0], starts: b.starts[:0]}
	}
	b.data, b.starts = slices.Clone(b.data), slices.Clone(b.starts)
	return next
}

func (b *block) add(base, id ID, fields [][]byte) {
	if id.Millis -= base.Millis; id.Millis == 0 {
		id.Sequence -= base.Sequence
	}
	b.newest = uint16(len(b.data))
	b.starts = append(b.starts, b.newest)
	data := binary.AppendUvarint(binary.AppendUvarint(b.data, id.Millis), id.Sequence)
	switch {
	case b.added > 0 && sameNames(data[firstNames:], fields):
		data = append(data, firstNames)
	case b.names > firstNames && sameNames(data[b.names:], fields):
		data = binary.AppendUvarint(data, uint64(b.names))
	default:
		b.names = uint32(len(data) + 1)
		data = binary.AppendUvarint(append(data, 0), uint64(len(fields)/2))
		for i := 0; i < len(fields); i += 2 {
			data = append(binary.AppendUvarint(data, uint64(len(fields[i]))), fields[i]...)
		}
	}
	for i := 1; i < len(fields); i += 2 {
		if n, ok := number.ParseInt(fields[i]); ok && n >= 0 {
			data = binary.AppendUvarint(data, uint64(n)<<1|1)
		} else {
			data = append(binary.AppendUvarint(data, uint64(len(fields[i]))<<1), fields[i]...)
		}
	}
	b.data = data
	b.added++
}

func sameNames(names []byte, fields [][]byte) bool {
	count, names := cutUvarint(names)
	same := count == uint64(len(fields)/2)
	for i := 0; same && i < len(fields); i += 2 {
		length, rest := cutUvarint(names)
		same, names = string(rest[:length]) == string(fields[i]), rest[length:]
	}
	return same
}

// cutUvarint is binary.Uvarint for bytes that we wrote, and small enough to be inlined.
func cutUvarint(data []byte) (n uint64, rest []byte) {
	for i := 0; ; i++ {
		if n |= uint64(data[i]&math.MaxInt8) << (7 * i & 63); data[i] <= math.MaxInt8 {
			return n, data[i+1:]
		}
	}
}

// id returns entry i's ID.
func (b *block) id(base ID, i int) ID {
	id, _ := b.idAt(base, b.starts[i])
	return id
}

// idAt returns the ID of the entry at an offset, and the bytes that follow it.
func (b *block) idAt(base ID, offset uint16) (ID, []byte) {
	millis, rest := cutUvarint(b.data[offset:])
	sequence, rest := cutUvarint(rest)
	if millis == 0 {
		sequence += base.Sequence
	}
	return ID{base.Millis + millis, sequence}, rest
}

// search returns the index of the entry with this ID, or of the next one.
func (b *block) search(base, id ID) (index int, found bool) {
	low, high := 0, len(b.starts)
	if id.Less(base) {
		return 0, false
	}
	for middle := high - 1; low < high; middle = (low + high) / 2 { // The last first: a range often passes it.
		switch at := b.id(base, middle); {
		case at == id:
			return middle, true
		case at.Less(id):
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}

// span returns the indexes of the entries in an interval.
func (b *block) span(base ID, in interval) (first, end int) {
	first, found := b.search(base, in.low)
	if end = first; in.high != in.low {
		end, found = b.search(base, in.high)
	}
	if found {
		end++
	}
	return first, max(first, end)
}

// An Entry is a view of one entry. It lasts until the next write to its stream,
// and no longer than the transaction that read it.
type Entry struct {
	ID ID

	pairs         int
	names, values []byte
}

// A position is where an entry is. Unlike an Entry, it is passed in registers.
type position struct {
	block  *block
	base   ID
	offset uint16
}

func (p position) id() ID {
	id, _ := p.block.idAt(p.base, p.offset)
	return id
}

func (e *Entry) load(p position) {
	id, rest := p.block.idAt(p.base, p.offset)
	shared, values := cutUvarint(rest)
	names := values
	if shared != 0 {
		names = p.block.data[shared:]
	}
	pairs, names := cutUvarint(names)
	if shared == 0 {
		values = names
		for range pairs {
			length, rest := cutUvarint(values)
			values = rest[length:]
		}
	}
	e.ID, e.pairs, e.names, e.values = id, int(pairs), names, values
}

// Len returns the number of fields.
func (e Entry) Len() int { return e.pairs }

// Fields iterates over the names and values. A value may be written in
// scratch, and then lasts only for its turn; MaxIDLength is room enough.
func (e Entry) Fields(scratch []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for range e.pairs {
			if !yield(e.cutName(), e.cutValue(scratch)) {
				return
			}
		}
	}
}

func (e *Entry) cutName() []byte {
	length, rest := cutUvarint(e.names)
	e.names = rest[length:]
	return rest[:length:length]
}

func (e *Entry) cutValue(scratch []byte) []byte {
	head, rest := cutUvarint(e.values)
	n := head >> 1
	if head&1 != 0 {
		e.values = rest
		return strconv.AppendUint(scratch[:0], n, 10)
	}
	e.values = rest[n:]
	return rest[:n:n]
}
