package slab

import "iter"

// Live reports whether a Ref, however old, names a live item now.
func (h *Heap) Live(r Ref) bool {
	if r.Page() >= len(h.pages) {
		return false
	}
	p, start := &h.pages[r.Page()], r.offset()
	if p.size == 0 {
		return p.live > 0 && start == 0
	}
	return start < int(p.untouched) && start%int(p.size) == 0 && p.memory[start] != 0
}

// Around visits every live item once, from a place that the random number
// picks, but for those on the pages to skip. The loop must not allocate or free.
func (h *Heap) Around(random uint64, skip func(page int) bool) iter.Seq2[Ref, []byte] {
	return func(yield func(Ref, []byte) bool) {
		number := int(random >> 32 * uint64(len(h.pages)) >> 32)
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
			size, items := int(p.size), uint64(p.untouched/p.size)
			start := int(uint64(uint32(random))*items>>32) * size
			for range items {
				if p.memory[start] != 0 && !yield(makeRef(uint32(number), start), p.memory[start:start+size]) {
					return
				}
				if start += size; start == int(p.untouched) {
					start = 0
				}
			}
		}
	}
}
