package link

import "time"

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

// A view says how fresh a node's knowledge of the owner is.
type view struct {
	bound time.Duration // the smallest max-staleness on the path
	age   time.Duration // at most this long ago, it lacked no change
	time  time.Time     // at or after the owner's
}

// A lease is the upstream's view, as it was at some moment after the edge asked.
type lease struct {
	view
	asked time.Time
}

// at returns the edge's view.
func (l *lease) at(now time.Time) view {
	since := Since(l.asked, now)
	return view{bound: l.bound, age: l.age + since, time: l.time.Add(since)}
}

func (v view) fresh() bool { return v.age < v.bound }
