package zset

import (
	"slices"
	"unsafe"
)

// A buffer holds a flat set that has outgrown its key's entry. It can drop
// bytes from its front without moving the rest, as a sliding log does all the time.
type buffer struct {
	memory []byte
	flat   flat // a window on memory, with the capacity to reach its end
}

func newBuffer(f flat, room int) *buffer {
	b := &buffer{flat: f}
	b.reallocate(len(f) + room)
	return b
}

// Size implements engine.Object.
func (b *buffer) Size() int { return int(unsafe.Sizeof(*b)) + cap(b.memory) }

// reallocate moves the set to new memory that holds size bytes and a little more.
func (b *buffer) reallocate(size int) {
	b.memory = slices.Grow([]byte(nil), size+size/32)
	b.flat = append(b.memory, b.flat...)
}

// splice replaces drop bytes at an offset with items, after which the set has count members.
func (b *buffer) splice(at, drop int, items []byte, count int) {
	growth := len(items) - drop
	size := len(b.flat) + growth
	if growth < 0 && at < size-at {
		copy(b.flat[-growth:], b.flat[:at])
		b.flat = b.flat[-growth:]
	} else if growth != 0 {
		if size > cap(b.memory) {
			b.reallocate(size)
		} else if size > cap(b.flat) {
			b.flat = append(b.memory, b.flat...)
		}
		tail := b.flat[at+drop:]
		b.flat = b.flat[:size]
		copy(b.flat[at+len(items):], tail)
	}
	copy(b.flat[at:], items)
	b.flat[0] = byte(count)
	if size < cap(b.memory)/2 {
		b.reallocate(size)
	}
}
