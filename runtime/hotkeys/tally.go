package hotkeys

import (
	"cmp"
	"slices"
	"time"

	"github.com/brinkcache/brink/engine"
)

// A Metric is one way of measuring load.
type Metric uint8

// The metrics.
const (
	Requests Metric = iota
	Bytes           // of requests and their replies
	Nanoseconds
	metrics
)

// A Load is an estimate for each metric.
type Load [metrics]int64

func (l Load) plus(more Load) Load {
	for metric := range l {
		l[metric] += more[metric]
	}
	return l
}

// A Key is a name in a space. A long one is cut to maxName bytes.
type Key struct {
	Space int
	Name  string
}

// Ranked is a key or a slot with its load.
type Ranked[T comparable] struct {
	Item T
	Load Load
}

// A Ranking holds the loads of the heaviest items.
type Ranking[T comparable] map[T]Load

const (
	// MaxTop is the longest list that can be asked for.
	MaxTop = 64
	// maxRanked is the size at which a ranking forgets all but its top items.
	maxRanked = 2048
	// bandSlots gives each band about twenty of the recent samples under an even load.
	bandSlots = 32
)

// Top returns the heaviest items by a metric, heaviest first.
func (r Ranking[T]) Top(metric Metric, count int) []Ranked[T] {
	top := make([]Ranked[T], 0, count+1)
	for item, load := range r {
		if len(top) < count || load[metric] > top[count-1].Load[metric] {
			i, _ := slices.BinarySearchFunc(top, load[metric], func(r Ranked[T], n int64) int { return cmp.Compare(n, r.Load[metric]) })
			top = slices.Insert(top, i, Ranked[T]{item, load})
			top = top[:min(len(top), count)]
		}
	}
	return top
}

func (r Ranking[T]) add(item T, load Load) {
	if r[item] = r[item].plus(load); len(r) >= maxRanked {
		top := r.pruned()
		clear(r)
		r.merge(top)
	}
}

func (r Ranking[T]) pruned() Ranking[T] {
	kept := Ranking[T]{}
	for metric := range metrics {
		for _, top := range r.Top(metric, MaxTop) {
			kept[top.Item] = top.Load
		}
	}
	return kept
}

func (r Ranking[T]) merge(other Ranking[T]) {
	for item, load := range other {
		r[item] = r[item].plus(load)
	}
}

// A Tally is the load of a span of time.
type Tally struct {
	From, Until time.Time
	Total       Load // of all commands, with keys or without
	Keys        Ranking[Key]
	Slots       Ranking[engine.Slot]
	Bands       [engine.Slots / bandSlots]Load // of every slot, with its neighbours
	Scripts     Ranking[Key]                   // by digest, or a function's name
}

func newTally(from time.Time) *Tally {
	return &Tally{From: from, Keys: Ranking[Key]{}, Slots: Ranking[engine.Slot]{}, Scripts: Ranking[Key]{}}
}

func (t *Tally) merge(other *Tally) {
	t.Total = t.Total.plus(other.Total)
	t.Keys.merge(other.Keys)
	t.Slots.merge(other.Slots)
	t.Scripts.merge(other.Scripts)
	for i, load := range &other.Bands {
		t.Bands[i] = t.Bands[i].plus(load)
	}
}
