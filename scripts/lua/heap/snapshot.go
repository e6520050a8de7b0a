package heap

import "slices"

// A Snapshot is a run's heap at one moment, from which other runs in the same memory can start.
type Snapshot struct {
	constants *Image // With the run's additions to their intern table.
	objects   []byte
	window    span
	frontier  uint32
	used      int
}

// Size returns the bytes that s holds, or 0 if it is nil.
func (s *Snapshot) Size() int {
	if s == nil {
		return 0
	}
	return len(s.constants.bytes) + len(s.objects)
}

// Snapshot returns nil if the copy would be larger than most bytes, or if the run has collected.
func (h *Heap) Snapshot(most int) *Snapshot {
	if h.image == nil || len(h.image.bytes)+int(h.end()-h.start) > most {
		return nil
	}
	return &Snapshot{
		constants: h.imageOf(h.image.start, h.image.End()),
		objects:   slices.Clone(h.mem[h.start:h.end()]),
		window:    span{h.register(RegFree), h.register(RegWindowEnd)},
		frontier:  h.frontier,
		used:      h.used,
	}
}

// Restore is Reset for a run that starts from a snapshot.
func (h *Heap) Restore(s *Snapshot, limit int) {
	h.Reset(s.constants, limit)
	copy(h.mem[h.start:], s.objects)
	h.setWindow(s.window)
	h.frontier, h.used = s.frontier, s.used
}
