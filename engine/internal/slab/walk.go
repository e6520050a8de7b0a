package slab

import (
	"iter"
	"math/bits"
)

// Live reports whether a Ref, however old, names a live item now.
func (h *Heap) Live(r Ref) bool {
	if r.Page() >= len(h.pages) {
		return false
	}
	p, place := &h.pages[r.Page()], r.place()
	if p.size == 0 {
		return p.live > 0 && place == 0
	}
	return place < int(p.untouched) && p.item(place)[0] != 0
}

// Around visits every live item once, from a fraction (of 1<<64) of the way
// through the pages, but for those on the pages to skip. The loop is expected
// to want about run of them, and must not allocate or free.
func (h *Heap) Around(fraction uint64, run int, skip func(page int) bool) iter.Seq2[Ref, []byte] {
	return func(yield func(Ref, []byte) bool) {
		first, within := bits.Mul64(fraction, uint64(len(h.pages)))
		number := int(first)
		for range h.pages {
			if number++; number == len(h.pages) {
				number = 0
			}
			p := &h.pages[number]
			if p.live == 0 || skip(number) {
				continue
			}
			if p.size == 0 {
				if !yield(makeRef(uint32(number), 0), p.memory) {
					return
				}
				continue
			}
			place := int(within >> 32 * uint64(p.untouched) >> 32)
			h.touch(p, place, run)
			for range p.untouched {
				if item := p.item(place); item[0] != 0 && !yield(makeRef(uint32(number), place), item) {
					return
				}
				if place++; place == int(p.untouched) {
					place = 0
				}
			}
		}
	}
}

// touch loads a run of items from a place on, so that their cache misses overlap.
func (h *Heap) touch(p *page, place, run int) {
	var sum byte
	size := int(p.size)
	items := p.memory[:int(p.untouched)*size]
	for at, left := place*size, min(run, int(p.untouched)); left > 0; left-- {
		sum += items[at]
		if at += size; at == len(items) {
			at = 0
		}
	}
	h.touched = sum
}
