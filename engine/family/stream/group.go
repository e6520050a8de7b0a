package stream

import (
	"maps"
	"slices"
	"unsafe"

	"github.com/brinkcache/brink/engine"
)

// A group is a consumer group.
type group struct {
	name string
	progress
	pending  tree[delivery]
	byTime   *tree[ID] // pending again, by delivery.place; made for the first XREADGROUP with CLAIM
	released int       // pending entries that have no owner
	turns    uint64

	consumers     map[string]*consumer
	numbered      []*consumer // so that a delivery holds no pointer; nil at nobody
	spareNumbers  []uint32
	consumerBytes int
}

// progress is how far a group has read.
type progress struct {
	delivered ID
	read      int64 // how many entries that makes, or unknown
}

// unknown is a count or a time that has no value.
const unknown = -1

// A delivery is the state of an entry that has not been acknowledged.
type delivery struct {
	time  int64 // zero once released
	count int64
	turn  uint64 // orders the deliveries of one millisecond
	owner uint32
}

// nobody owns the entries that XNACK has released.
const nobody = 0

func (d *delivery) place() ID { return ID{uint64(d.time), d.turn} }

func (d *delivery) idle(now int64) int64 { return max(now-d.time, 0) }

// idleFor reports whether the entry may be claimed by one who asks for this much idle time.
func (d *delivery) idleFor(least, now int64) bool { return d.owner == nobody || d.idle(now) >= least }

type consumer struct {
	name   string
	number uint32
	activity
	pending tree[struct{}]
}

// activity is when a consumer last asked for entries, and last got any.
type activity struct{ seen, active int64 }

// What each of these occupies, with its share of trees and maps.
const (
	mapEntryBytes = 48
	groupBytes    = int(unsafe.Sizeof(group{})) + 8*mapEntryBytes
	consumerBytes = int(unsafe.Sizeof(consumer{})) + mapEntryBytes
	deliveryBytes = int(unsafe.Sizeof(delivery{})+2*unsafe.Sizeof(ID{})) * 9 / 8
	placeBytes    = int(2*unsafe.Sizeof(ID{})) * 9 / 8
)

func (g *group) size() int {
	size := groupBytes + len(g.name) + g.consumerBytes + g.pending.len*deliveryBytes
	if g.byTime != nil {
		size += g.byTime.len * placeBytes
	}
	return size
}

func inNameOrder[V any](named map[string]V) []V {
	values := make([]V, 0, len(named))
	for _, name := range slices.Sorted(maps.Keys(named)) {
		values = append(values, named[name])
	}
	return values
}

// group returns the group with this name, or nil. The stream may be missing.
func (s *stream) group(name []byte) *group {
	if s == nil {
		return nil
	}
	return s.groups[string(name)]
}

// The writes on *stream below keep the indexes and the size in step. Those on
// store call them, to change and to undo.

func (s *stream) attach(g *group) {
	if s.groups == nil {
		s.groups = map[string]*group{}
	}
	s.groups[g.name] = g
	s.bytes += g.size()
}

func (s *stream) detach(g *group) {
	delete(s.groups, g.name)
	s.bytes -= g.size()
}

// enrol takes the number that was freed last, so undoing an expel restores the consumer's own.
func (s *stream) enrol(g *group, c *consumer) {
	if last := len(g.spareNumbers) - 1; last >= 0 {
		c.number, g.spareNumbers = g.spareNumbers[last], g.spareNumbers[:last]
	} else {
		c.number, g.numbered = uint32(len(g.numbered)), append(g.numbered, nil)
	}
	g.consumers[c.name], g.numbered[c.number] = c, c
	g.consumerBytes += consumerBytes + len(c.name)
	s.bytes += consumerBytes + len(c.name)
}

func (s *stream) expel(g *group, c *consumer) {
	delete(g.consumers, c.name)
	g.numbered[c.number], g.spareNumbers = nil, append(g.spareNumbers, c.number)
	g.consumerBytes -= consumerBytes + len(c.name)
	s.bytes -= consumerBytes + len(c.name)
}

// setPending makes id pending as d or, if not wanted, no longer pending. It returns the former state.
func (s *stream) setPending(g *group, id ID, d delivery, wanted bool) (old delivery, was bool) {
	s.bytes -= g.size()
	if wanted {
		old, was = g.pending.put(id, d)
	} else {
		old, was = g.pending.remove(id)
	}
	if was {
		g.unindex(id, &old)
	}
	if wanted {
		g.index(id, &d)
	}
	s.bytes += g.size()
	return old, was
}

func (g *group) index(id ID, d *delivery) {
	if d.owner == nobody {
		g.released++
	} else {
		g.numbered[d.owner].pending.put(id, struct{}{})
	}
	if g.byTime != nil {
		g.byTime.put(d.place(), id)
	}
}

func (g *group) unindex(id ID, d *delivery) {
	if d.owner == nobody {
		g.released--
	} else {
		g.numbered[d.owner].pending.remove(id)
	}
	if g.byTime != nil {
		g.byTime.remove(d.place())
	}
}

// pendingByTime returns the group's pending IDs, longest idle first.
func (s *stream) pendingByTime(g *group) *tree[ID] {
	if g.byTime == nil {
		g.byTime = new(tree[ID])
		for id, d := range g.pending.within(everything) {
			g.byTime.put(d.place(), id)
		}
		s.bytes += g.byTime.len * placeBytes
	}
	return g.byTime
}

func (s store) createGroup(name []byte, p progress) {
	st, g := s.stream, &group{name: string(name), consumers: map[string]*consumer{}, numbered: []*consumer{nobody: nil}}
	st.attach(g)
	s.key.OnRollback(0, func() { st.detach(g) })
	s.setProgress(g, p)
}

func (s store) destroyGroup(g *group) {
	st := s.stream
	st.detach(g)
	s.key.OnRollback(g.size(), func() { st.attach(g) })
	s.key.Record(effectDropGroup, s.text(g.name))
}

func (s store) setProgress(g *group, p progress) {
	save(s.key, &g.progress)
	if g.progress = p; s.key.Changed() {
		s.emitGroup(s.key.Record, g)
	}
}

func (s store) createConsumer(g *group, name []byte, a activity) *consumer {
	st, c := s.stream, &consumer{name: string(name)}
	st.enrol(g, c)
	s.key.OnRollback(0, func() { st.expel(g, c) })
	s.setActivity(g, c, a)
	return c
}

func (s store) deleteConsumer(g *group, c *consumer) {
	for c.pending.len > 0 {
		id, _ := c.pending.last()
		s.changePending(g, id, delivery{}, false)
	}
	st := s.stream
	st.expel(g, c)
	s.key.OnRollback(consumerBytes+len(c.name), func() { st.enrol(g, c) })
	s.key.Record(effectDropConsumer, s.text(g.name), s.text(c.name))
}

func (s store) setActivity(g *group, c *consumer, a activity) {
	save(s.key, &c.activity)
	if c.activity = a; s.key.Changed() {
		s.emitConsumer(s.key.Record, g, c)
	}
}

// visit returns a consumer, new if need be, and notes that it was seen.
func (s store) visit(g *group, name []byte) *consumer {
	c, now := g.consumers[string(name)], s.tx.NowMilli()
	switch {
	case c == nil:
		c = s.createConsumer(g, name, activity{now, unknown})
		s.notify("xgroup-createconsumer")
	case c.seen != now:
		s.key.Quietly(func() { s.setActivity(g, c, activity{now, c.active}) })
	}
	return c
}

// activate notes that a consumer got entries.
func (s store) activate(g *group, c *consumer) {
	if now := s.tx.NowMilli(); c.active != now {
		s.setActivity(g, c, activity{now, now})
	}
}

func (s store) changePending(g *group, id ID, d delivery, wanted bool) bool {
	g.turns++
	d.turn = g.turns
	old, was := s.setPending(g, id, d, wanted)
	if st := s.stream; s.key.Undoable() && (was || wanted) {
		s.key.OnRollback(0, func() { st.setPending(g, id, old, was) })
	}
	return was
}

// deliver makes entries pending, whether they were or not.
func (s store) deliver(g *group, d delivery, ids ...ID) {
	for _, id := range ids {
		s.changePending(g, id, d, true)
	}
	if s.key.Changed() {
		s.emitPending(s.key.Record, g, d, ids...)
	}
}

// acknowledge ends an entry's delivery, and reports whether it was pending.
func (s store) acknowledge(g *group, id ID) bool {
	was := s.changePending(g, id, delivery{}, false)
	if was && s.key.Changed() {
		s.key.Record("xack", s.text(g.name), id.text(s.tx))
	}
	return was
}

// save makes the next change to a plain value undoable.
func save[T any](k *engine.Key, value *T) {
	if k.Undoable() {
		saved := *value
		k.OnRollback(0, func() { *value = saved })
	}
}
