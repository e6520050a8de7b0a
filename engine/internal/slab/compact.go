package slab

import "math/bits"

const (
	// A class is sparse once its holes would fill a page, and this part of its other pages too.
	sparseShare = 16
	// compared is how many pages Compact picks the emptiest of.
	compared = 8
)

// sparse leaves aside the end of a page, which is too short for an item.
func (c *class) sparse() bool {
	return int(c.slots-c.live-c.live/sparseShare+1)*int(c.size) > PageSize
}

// Sparse reports whether Compact may be able to free a page.
func (h *Heap) Sparse() bool { return h.sparse != 0 }

// Holes returns the bytes of the heap's pages that hold no item.
func (h *Heap) Holes() int { return h.held - h.used }

// Compact empties a page of a sparse class into the others, and returns how
// many items that moved. It calls moved after each.
func (h *Heap) Compact(moved func(from, to Ref, item []byte)) (count int) {
	if h.sparse == 0 {
		return 0
	}
	class := uint8(bits.TrailingZeros64(h.sparse))
	c := &h.classes[class]
	if !c.sparse() {
		h.sparse &^= 1 << class
		return 0
	}
	emptiest := c.open
	for number, n := emptiest, 0; number != 0 && n < compared; number, n = h.pages[number].next, n+1 {
		if h.pages[number].live < h.pages[emptiest].live {
			emptiest = number
		}
	}
	h.unlink(emptiest)
	for from, item := range h.Items(int(emptiest)) { // The other pages have room, so none is added.
		to, copied := h.allocIn(class)
		copy(copied, item)
		moved(from, to, copied)
		count++
	}
	h.used -= count * int(c.size)
	h.version += uint64(count)
	c.live -= int32(count)
	h.dropPage(emptiest)
	return count
}
