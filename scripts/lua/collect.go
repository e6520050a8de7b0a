package lua

import (
	"encoding/binary"

	"github.com/brinkcache/brink/scripts/lua/heap"
)

// heapOwner is the State as its heap sees it.
type heapOwner struct{ *State }

// safepoint collects if it is time to. Every live value must be on the stack, below the top.
func (s *State) safepoint() {
	if s.heap.Due() {
		s.collect()
	}
}

func (s *State) collect() {
	// A frame does not initialise its slots, so none may be left pointing at what is about to be freed.
	clear(s.heap.Range(s.top, s.cleared))
	s.heap.Collect(heapOwner{s})
}

func (s heapOwner) Grow(size int) []byte {
	memory := s.sandbox.Memory(size)
	if memory == nil {
		s.Stop(ErrMemory)
	}
	return memory
}

func (s heapOwner) MarkRoots() {
	s.heap.MarkRange(s.stackBase, s.top)
	for t := s.thread; t != nil; t = t.resumer {
		s.markSaved(t.resumerStack)
	}
	for _, addr := range s.globals.addrs {
		s.heap.Mark(s.heap.Load(addr))
	}
	for v := range s.pinned {
		s.heap.Mark(v)
	}
}

func (s heapOwner) MarkHandle(handle int) {
	if t := s.handles[handle-len(s.functions)].thread; t.status == suspended {
		s.markSaved(t.stack)
	}
}

func (s heapOwner) markSaved(stack savedStack) {
	for rest := stack.bytes; len(rest) > 0; rest = rest[heap.Word:] {
		s.heap.Mark(Value(binary.LittleEndian.Uint64(rest)))
	}
}

func (s heapOwner) SweepHandles() {
	for i, h := range s.handles {
		if !s.heap.Live(h.object) {
			s.freeHandle(i)
		}
	}
}

func (s *State) freeHandle(i int) {
	h := s.handles[i]
	if h.object == Nil {
		return
	}
	if h.thread != nil {
		s.endThread(h.thread)
	}
	s.heap.Hold(-handleCost)
	s.handles[i], s.freeHandles = handle{object: Nil}, append(s.freeHandles, i)
}
