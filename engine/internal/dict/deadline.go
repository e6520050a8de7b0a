package dict

import (
	"container/heap"
	"unsafe"
)

// timers is a heap of the records that have deadlines, earliest first. It is
// kept in pages, so that growing never copies much.
type timers struct {
	dict  *Dict
	pages [][]timer
	count int
	// latest is at or after every deadline.
	latest int64
}

type timer struct {
	deadline int64
	ref      Ref
}

const timersPerPage = 512

func (t *timers) at(place int) *timer { return &t.pages[place/timersPerPage][place%timersPerPage] }

func (t *timers) set(place int, to timer) {
	*t.at(place), t.latest = to, max(t.latest, to.deadline)
	heap.Fix(t, place)
}

func (t *timers) size() int {
	if t == nil {
		return 0
	}
	return int(unsafe.Sizeof(*t)) + t.count*int(unsafe.Sizeof(timer{}))
}

// These methods implement heap.Interface. Push adds a blank timer and Pop
// returns nothing, because passing one as an interface would allocate.

func (t *timers) Len() int           { return t.count }
func (t *timers) Less(i, j int) bool { return t.at(i).deadline < t.at(j).deadline }

func (t *timers) Swap(i, j int) {
	a, b := t.at(i), t.at(j)
	*a, *b = *b, *a
	t.dict.record(a.ref).setTimer(i)
	t.dict.record(b.ref).setTimer(j)
}

func (t *timers) Push(any) {
	page := t.count / timersPerPage
	if page == len(t.pages) {
		t.pages = append(t.pages, nil)
	}
	t.pages[page] = append(t.pages[page][:t.count%timersPerPage], timer{})
	t.count++
}

func (t *timers) Pop() any {
	t.count--
	if last := len(t.pages) - 1; last > t.count/timersPerPage {
		t.pages[last], t.pages = nil, t.pages[:last]
	}
	return nil
}

func (d *Dict) stopTimer(place int) {
	if heap.Remove(d.timers, place); d.timers.count == 0 {
		d.timers = nil
	}
}

// Deadline returns a record's deadline, or zero.
func (d *Dict) Deadline(ref Ref) int64 {
	if r := d.record(ref); r.is(timed) {
		return d.timers.at(r.timer()).deadline
	}
	return 0
}

// SetDeadline sets a record's deadline or, with zero, removes it.
func (d *Dict) SetDeadline(ref Ref, deadline int64) {
	r := d.record(ref)
	if r.is(timed) == (deadline != 0) {
		if deadline != 0 {
			d.timers.set(r.timer(), timer{deadline, ref})
		}
		return
	}
	if deadline == 0 {
		d.stopTimer(r.timer())
	}
	name, value := r.parts()
	moved, to := d.createInline(name, value, r.flags()^timed)
	if deadline != 0 {
		d.startTimer(moved, to, deadline)
	}
	d.supersede(d.Hash(uint32(moved)), ref, moved)
}

func (d *Dict) startTimer(ref Ref, r record, deadline int64) {
	if d.timers == nil {
		d.timers = &timers{dict: d}
	}
	place := d.timers.count
	d.timers.Push(nil)
	r.setTimer(place)
	d.timers.set(place, timer{deadline, ref})
}

// AllDue reports whether every record is known to have a deadline before now.
func (d *Dict) AllDue(now int64) bool {
	return d.timers != nil && d.timers.count == d.Len() && d.timers.latest < now
}

// Earliest returns the record with the first deadline, and that deadline, or zeros.
func (d *Dict) Earliest() (Ref, int64) {
	if d.timers == nil {
		return 0, 0
	}
	first := d.timers.at(0)
	return first.ref, first.deadline
}
