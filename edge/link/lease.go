package link

import (
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// Clocks may show any time, but their rates are within 1% of true. A holder
// therefore lengthens the time it has had a lease, and a grantor the lease, by driftPercent.
const driftPercent = 3

// Lengthened returns how long a grantor must allow for a lease.
func Lengthened(d time.Duration) time.Duration {
	return d + d.Abs()/100*driftPercent
}

// Since returns at least the time that has passed, by any node's clock, between
// two readings of this node's. The monotonic clock stands still while a machine
// is suspended, and the wall clock can be set back, so it believes the one that
// has moved further.
func Since(from, to time.Time) time.Duration {
	return Lengthened(max(to.Sub(from), time.Duration(to.UnixNano()-from.UnixNano())))
}

// A view says how fresh a node's knowledge of the owners is.
type view struct {
	bound time.Duration // the smallest max-staleness on the path
	age   time.Duration // at most this long ago, it lacked no change
	time  time.Time     // at or after the owner's

	// Unless lagging is nil, only its slots are as old as age, and all others are younger by lead.
	// So one owner that is out of reach does not cost the edges further down their whole lease.
	lagging *slotSet
	lead    time.Duration
}

// write sends the view as a lease.
func (v view) write(out engine.Reply, received int64, mark engine.Mark) {
	frame.Begin(out, "lease", received, 5+2*int(engine.OneIf(v.lagging != nil)))
	out.Int(int64(v.bound))
	out.Int(int64(v.age))
	out.Int(v.time.UnixNano())
	out.Int(int64(mark.Term))
	if out.Int(mark.Time); v.lagging != nil {
		out.Int(int64(v.lead))
		out.Bulk(v.lagging[:])
	}
}

// A slotSet has a bit for each slot.
type slotSet [engine.Slots / 8]byte

func (s *slotSet) has(slot engine.Slot) bool { return s[slot/8]&(1<<(slot%8)) != 0 }
func (s *slotSet) add(slot engine.Slot)      { s[slot/8] |= 1 << (slot % 8) }

func (s *slotSet) meets(other *slotSet) bool {
	for i := range s {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// A lease is the upstream's view, as it was at some moment after the edge asked.
type lease struct {
	view
	asked time.Time
}

// at returns the edge's view.
func (l *lease) at(now time.Time) view {
	v, since := l.view, Since(l.asked, now)
	v.age, v.time = v.age+since, v.time.Add(since)
	return v
}

// ageOf returns the age of one slot, or with Anywhere of all.
func (v view) ageOf(slot engine.Slot) time.Duration {
	if v.lagging == nil || slot == Anywhere || v.lagging.has(slot) {
		return v.age
	}
	return v.age - v.lead
}

// or returns the view, with its oldest slots no older than an earlier one has them: what was known stays known.
// So an owner that has only just taken over does not cost the edges further down their lease on its slots.
func (v view) or(earlier view) view {
	known := earlier.age
	if v.lagging != nil && earlier.lagging != nil && !v.lagging.meets(earlier.lagging) {
		known -= earlier.lead
	}
	if known >= v.age {
		return v
	}
	v.bound, v.time = min(v.bound, earlier.bound), later(v.time, earlier.time)
	if others := v.age - v.lead; v.lagging != nil {
		v.age = max(known, others)
		v.lead = v.age - others
	} else {
		v.age = known
	}
	return v
}

func (v view) fresh() bool                  { return v.age < v.bound }
func (v view) partlyFresh() bool            { return v.age-v.lead < v.bound }
func (v view) lags() bool                   { return v.age > v.bound/2 }
func (v view) covers(slot engine.Slot) bool { return v.ageOf(slot) < v.bound }

// loses reports whether it fails to cover a slot that an earlier view did.
func (v view) loses(earlier view) bool {
	switch {
	case v.fresh() || !earlier.partlyFresh():
		return false
	case earlier.fresh() || !v.partlyFresh():
		return true
	}
	for i, slots := range v.lagging {
		if slots&^earlier.lagging[i] != 0 {
			return true
		}
	}
	return false
}

// A sorter finds the slots that lag: those that have used up half their lease.
type sorter struct {
	bound   time.Duration
	lagging slotSet
	oldest  time.Duration // of the others
	others  bool
}

func (s *sorter) note(slot engine.Slot, age time.Duration) {
	if age > s.bound/2 {
		s.lagging.add(slot)
	} else {
		s.oldest, s.others = max(s.oldest, age), true
	}
}

func (s *sorter) noteAll(all []topology.Slots, v view) {
	for _, slots := range all {
		for slot := slots.First; slot < slots.End; slot++ {
			s.note(slot, v.ageOf(slot))
		}
	}
}
