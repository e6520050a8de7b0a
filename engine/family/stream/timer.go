package stream

import (
	"cmp"
	"math"

	"github.com/brinkcache/brink/engine"
)

// NextDeadline implements engine.Expirer.
func (s *stream) NextDeadline() int64 {
	lapse := s.dedup.deadline()
	if lapse == engine.NoDeadline || s.wake == engine.NoDeadline {
		return cmp.Or(lapse, s.wake)
	}
	return min(lapse, s.wake)
}

// Expire implements engine.Expirer. No entry expires: receipts lapse, and waiters wake.
func (s *stream) Expire(k *engine.Key, now int64, _ int) {
	due := func(deadline int64) bool { return deadline != engine.NoDeadline && deadline < now }
	if due(s.dedup.deadline()) {
		storeAt(k).forget(ID{uint64(now - s.dedup.seconds*1000 - 1), math.MaxUint64})
	}
	if due(s.wake) {
		storeAt(k).setWake(engine.NoDeadline)
	}
}

// wakeAfter has the key's waiters tried again once a time has passed, if not sooner.
func (s store) wakeAfter(deadline int64) {
	if s.wake == engine.NoDeadline || deadline < s.wake {
		s.setWake(deadline)
	}
}

// setWake has no effect to record, because waiters belong to this node. It
// counts as a change so that the engine takes note of the deadline, or tries them.
func (s store) setWake(deadline int64) {
	save(s.key, &s.wake)
	s.wake = deadline
	s.key.Changed()
}
