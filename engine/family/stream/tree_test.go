package stream

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// shape returns how many levels and leaves a tree has.
func (n *node[V]) shape() (levels, leaves int) {
	if n.children == nil {
		return 1, 1
	}
	for _, child := range n.children {
		below, more := child.shape()
		levels, leaves = max(levels, below+1), leaves+more
	}
	return levels, leaves
}

func TestTreeAgreesWithMap(t *testing.T) {
	const span = 30_000
	random := rand.New(rand.NewPCG(1, 2))
	var tr tree[int]
	model := map[uint64]int{}
	for round, putsIn10 := range []int{9, 5, 0, 0, 8, 1, 0} {
		for step := range 2 * span {
			n := random.Uint64N(span)
			want, present := model[n]
			var got int
			var found bool
			if random.IntN(10) < putsIn10 {
				got, found = tr.put(ID{n, 1}, step)
				model[n] = step
			} else {
				got, found = tr.remove(ID{n, 1})
				delete(model, n)
			}
			if got != want || found != present || tr.len != len(model) {
				t.Fatalf("round %d, key %d: got %d %t, want %d %t", round, n, got, found, want, present)
			}
		}
		sorted := slices.Sorted(maps.Keys(model))
		for i, n := range sorted {
			floor, _ := tr.floor(ID{n, 0})
			lowest, value := tr.lowest(interval{ID{n, 0}, maxID})
			if lowest.Millis != n || *value != model[n] || *tr.get(lowest) != *value || i > 0 && floor.Millis != sorted[i-1] {
				t.Fatalf("round %d: around key %d are %v and %v", round, n, floor, lowest)
			}
		}
		var walked []uint64
		for id := range tr.within(everything) {
			walked = append(walked, id.Millis)
		}
		if !slices.Equal(walked, sorted) {
			t.Fatalf("round %d: walked %d keys, want %d in order", round, len(walked), len(sorted))
		}
		if _, leaves := tr.root.shape(); leaves > 1+tr.len/(fanout/8) {
			t.Errorf("round %d: %d keys are spread over %d leaves", round, tr.len, leaves)
		}
	}
}

func TestTreeOfAMillionIsShallowAndFull(t *testing.T) {
	const million = 1_000_000
	var tr tree[struct{}]
	for n := range uint64(million) {
		tr.put(ID{n, 0}, struct{}{})
	}
	if levels, leaves := tr.root.shape(); levels > 4 || leaves > 1+million/(fanout-1) {
		t.Errorf("%d levels and %d leaves", levels, leaves)
	}
	for n := range uint64(million) {
		if first, _ := tr.first(); first.Millis != n {
			t.Fatalf("the first key is %v, want %d", first, n)
		}
		tr.remove(ID{n, 0})
	}
	if _, value := tr.last(); value != nil {
		t.Error("an emptied tree has a last item")
	}
}
