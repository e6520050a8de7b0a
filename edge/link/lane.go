package link

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
)

// astrayPatience is how long a request may stay with a node that has lost its slot.
// One that works answers it, or gives it back, within a round trip.
const astrayPatience = time.Second

// A Lane is a session at each upstream that its commands go to. Those of one
// slot take effect in order: an upstream that cannot run one stops the lane and
// gives back all the rest, and none is sent while an earlier one is not with its owner.
type Lane struct {
	number      int64
	ordered     bool
	first, last *Asked // its requests, oldest first
	held        bool   // new ones must wait
	links       []*Uplink
	watchedIn   *outbox.Outbox // of the link that has its WATCH
	closed      bool
	// While it is held, these are the orders of the latest writes that may have run: of all, and by slot.
	doubted int64
	doubts  map[engine.Slot]int64
}

// NewLane returns a lane. Unless it is ordered, its commands do not wait for one another's owners.
func (u *Upstream) NewLane(ordered bool) *Lane {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.lastLane++
	lane := &Lane{number: u.lastLane, ordered: ordered}
	u.lanes[lane.number] = lane
	return lane
}

// CloseLane ends a lane's sessions, behind its commands, which must all be over or cancelled.
func (u *Upstream) CloseLane(lane *Lane) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, l := range lane.links {
		l.tell("close", lane.number)
	}
	if lane.closed = true; lane.first == nil {
		delete(u.lanes, lane.number)
	}
}

func (lane *Lane) add(a *Asked) {
	if a.lane, a.prev = lane, lane.last; lane.last == nil {
		lane.first = a
	} else {
		lane.last.next = a
	}
	lane.last = a
}

func (lane *Lane) remove(a *Asked) {
	if a.prev == nil {
		lane.first = a.next
	} else {
		a.prev.next = a.next
	}
	if a.next == nil {
		lane.last = a.prev
	} else {
		a.next.prev = a.prev
	}
	a.lane, a.prev, a.next = nil, nil, nil
	lane.held = lane.held && lane.first != nil
}

// all yields the requests. The loop may remove the one that it is at.
func (lane *Lane) all(yield func(*Asked) bool) {
	for a := lane.first; a != nil; {
		next := a.next
		if !yield(a) {
			return
		}
		a = next
	}
}

// reach returns the one slot that a command concerns, or Anywhere.
func (a *Asked) reach() engine.Slot {
	if a.command.Crossed || a.command.Surveys {
		return Anywhere
	}
	return a.slot
}

func (lane *Lane) doubt(write *Asked) {
	if lane.doubts == nil {
		lane.doubts = map[engine.Slot]int64{}
	}
	lane.doubted, lane.doubts[write.reach()] = max(lane.doubted, write.order), max(lane.doubts[write.reach()], write.order)
}

var errOvertaken = errors.New("its reply was lost, and a later write of the same client may have changed what it read")

// overtaken reports whether a read that is sent again could see a write that came after it.
func (lane *Lane) overtaken(a *Asked) bool {
	return lane.ordered && a.kind == Read && lane.doubted > a.order &&
		(a.reach() == Anywhere || max(lane.doubts[a.slot], lane.doubts[Anywhere]) > a.order)
}

func (u *Upstream) trouble(lane *Lane) {
	lane.held, u.troubled[lane] = lane.ordered, struct{}{}
}

// dispatch sends what can be sent of the troubled lanes, and fails what has waited long enough.
func (u *Upstream) dispatch(now time.Time, retries bool) {
	if u.Table().unsettled {
		return
	}
	for _, lane := range slices.SortedFunc(maps.Keys(u.troubled), func(a, b *Lane) int { return cmp.Compare(a.number, b.number) }) {
		stuck := false
		for a := range lane.all {
			if retries && a.turns != nil {
				a.turns.by = nil
			}
			u.recallIfAstray(a, now)
		}
		for a := range lane.all {
			stuck = !u.place(a, stuck && lane.ordered, now) || stuck
		}
		if lane.held = stuck && lane.ordered; !stuck {
			lane.doubted, lane.doubts = 0, nil
			delete(u.troubled, lane)
		}
	}
	u.stirred = false
}

var errNodeGone = errors.New("the node has left the cluster")

// recallIfAstray takes a request back from a node that has lost its slot, unless that may still answer.
func (u *Upstream) recallIfAstray(a *Asked, now time.Time) {
	from := a.link
	if from == nil || from == u.target(a) {
		return
	}
	if a.command == nil || from.down != nil || from.silent || a.slot != Anywhere && now.Sub(u.chartedAt) > astrayPatience {
		u.recall(a, true, from.trouble())
	}
}

// place reports whether a request is now with its owner, or over.
func (u *Upstream) place(a *Asked, behind bool, now time.Time) bool {
	target := u.target(a)
	switch turned := a.turns != nil && a.turns.by == target; {
	case a.link != nil && a.link != target:
		return false
	case a.pinned != nil && !slices.Contains(u.Table().nodes, target):
		u.fail(a, errNodeGone)
	case target.refuses(a.kind):
		u.fail(a, target.trouble())
	case a.link != nil:
	case a.command != nil && a.command.Only != nil && !slices.Equal(a.command.Only, u.Table().slotsOf(target)):
		u.refuse(a, ErrRegrouped)
	case a.lane.overtaken(a):
		u.fail(a, errOvertaken)
	case a.kind == Live && a.turns != nil && now.Sub(a.turns.first) > target.Bound(),
		a.kind != Standing && turned && now.Sub(a.turns.first) > target.patience():
		u.fail(a, a.turns.cause)
	case behind || turned || !target.takes(), u.orphans[a] != nil && !target.Covers(a.slot, now): // An answer before the lease would be refused as stale.
		target.use(now)
		return false
	default:
		u.send(a, target)
	}
	return true
}

// refuses reports whether requests of a kind have waited long enough for the link.
func (l *Uplink) refuses(kind Kind) bool {
	switch kind {
	case Read:
		return l.lapsed || l.expired
	case Write, Once:
		return l.expired
	case probe:
		return l.silent && !l.up.tickedAt.Before(l.hopeEnd)
	default:
		return false
	}
}

// patience is how long a request is offered to an upstream that keeps giving it back.
func (l *Uplink) patience() time.Duration {
	if l == l.up.seed {
		return resumePatience
	}
	return failoverPatience
}
