package engine

import "math"

// expireIfDue deletes the key, or its members, as an ordinary logged write.
func (k *Key) expireIfDue() {
	tx := k.tx
	next := k.shard.store.nextDeadline(k.entry)
	if next == never || tx.replaying || k.space.partial || next >= tx.NowMilli() || !k.mayExpire() {
		return
	}
	tx.expired = true
	if orNever(k.entry.deadline()) >= tx.NowMilli() {
		limit := math.MaxInt
		if tx.piecemeal {
			limit = stepWork / memberWork
		}
		k.Object().(Expirer).Expire(k, tx.NowMilli(), limit)
		return
	}
	k.ExpireNow()
}

// A sweep is a pass over a store's pages in search of due keys. It is done in pieces.
type sweep struct {
	page    int   // the next to look at; zero between passes
	soonest int64 // of the deadlines left behind so far
}

// sweep carries on a store's pass until it ends or the work is used up, and returns what is left.
func (j *Janitor) sweep(s *store, now int64, work int) int {
	if s.sweep.page == 0 {
		if s.soonest >= now {
			return work
		}
		s.sweep.soonest = never
	}
	for ; s.sweep.page < len(s.due); s.sweep.page++ {
		if work <= 0 {
			return work
		}
		if s.due[s.sweep.page] < now {
			if work -= pageWork + j.sweepPage(s, s.sweep.page, now); work <= 0 {
				return work // The page may have more.
			}
		}
		s.sweep.soonest = min(s.sweep.soonest, s.due[s.sweep.page])
	}
	s.soonest, s.sweep.page = s.sweep.soonest, 0
	return work
}

func (j *Janitor) sweepPage(s *store, page int, now int64) (expired int) {
	j.due, s.due[page] = j.due[:0], never
	for ref, item := range s.heap.Items(page) {
		if deadline := s.nextDeadline(item); deadline < now {
			j.due = append(j.due, ref)
		} else {
			s.due[page] = min(s.due[page], deadline)
		}
	}
	tx := &j.client.tx
	members := &j.client.tally.counters[ExpiredMembers]
	before := *members
	for _, ref := range j.due {
		if (*members-before)*memberWork >= stepWork {
			s.schedule(page, now-1)
			break
		}
		k := tx.Peek(s.name(s.heap.Bytes(ref)))
		k.settle() // If it has members left, it needs its place in the schedule again.
		tx.commit()
	}
	return len(j.due) + int(*members-before)*memberWork
}
