// Package spare lends byte buffers, so that traffic makes no garbage and an idle
// connection holds no memory. The collector frees those that stay unused.
package spare

import (
	"math/bits"
	"sync"
	"unsafe"
)

// The sizes double from minBytes. Each is an eighth over a power of two, so
// that a value of a round size fits with what frames it. The last is 4.5 MiB.
const (
	minBytes = 72
	sizes    = 17
	// MaxBytes is the largest buffer that is used again.
	MaxBytes = minBytes << (sizes - 1)
)

// pools hold each buffer as its first byte's address, which unlike a slice needs no allocation.
var pools [sizes]sync.Pool

// Take returns an empty buffer with room for so many bytes. That room is not cleared.
func Take(room int) []byte {
	if room > MaxBytes {
		return make([]byte, 0, room)
	}
	size := bits.Len(uint(max(room, 1)-1) / minBytes)
	if first, found := pools[size].Get().(*byte); found {
		return unsafe.Slice(first, minBytes<<size)[:0]
	}
	return make([]byte, 0, minBytes<<size)
}

// Give takes a buffer, whatever made it, to its full capacity. No view of it may be used again.
func Give(buffer []byte) {
	if cap(buffer) >= minBytes && cap(buffer) <= MaxBytes {
		pools[bits.Len(uint(cap(buffer))/minBytes)-1].Put(unsafe.SliceData(buffer))
	}
}

// Grow makes room after data. If it must move them, it at least doubles their buffer, and Gives the old one.
func Grow(data []byte, room int) []byte {
	if cap(data)-len(data) >= room {
		return data
	}
	return move(data, room)
}

func move(data []byte, room int) []byte {
	moved := append(Take(len(data)+max(room, len(data))), data...)
	Give(data)
	return moved
}

// Empty returns buffer with no length. If it has room for more than kept bytes, Empty Gives it and returns nil.
func Empty(buffer []byte, kept int) []byte {
	if cap(buffer) > kept {
		Give(buffer)
		return nil
	}
	return buffer[:0]
}
