package lua

import (
	"github.com/brinkcache/brink/scripts/lua/core"
	"github.com/brinkcache/brink/scripts/lua/heap"
)

// Postponed reports whether the running Function's results are unused, and its call has waited until Go next had
// control. It must then push nothing and run no Lua code. Only code whose errors cannot be caught postpones calls, so
// no one can tell: meanwhile the script changes only its own heap, and if the call fails, the run ends and takes that along.
func (s *State) Postponed() bool { return s.frame.fp < heap.PostponedStart+heap.PostponedSize }

// catchUp runs the postponed calls. It comes before anything that could have an effect, raise an error or collect.
func (s *State) catchUp() {
	if s.heap.HasPostponed() {
		s.runPostponed()
	}
}

func (s *State) runPostponed() {
	current := s.frame
	for record, end := uint32(heap.PostponedStart), s.heap.TakePostponed(); record < end; record = s.argAddr(1 + s.frame.args) {
		s.frame = frame{record + core.PostponedFrame, int(s.heap.U32(record))}
		s.functions[s.heap.Handle(s.callee())](s)
	}
	s.frame = current
}
