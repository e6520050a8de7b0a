package operate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

// testMap has groups that share the slots evenly, and then some without any.
func testMap(full, empty int) *topology.Map {
	m := new(topology.Map)
	for i := range full + empty {
		id := fmt.Sprint(i)
		m.Nodes = append(m.Nodes, topology.Node{ID: id, Group: id})
		m.Groups = append(m.Groups, topology.Group{ID: id, InSync: []topology.Member{{ID: id}}})
		if i < full {
			slots := topology.Slots{First: engine.Slot(i * engine.Slots / full), End: engine.Slot((i + 1) * engine.Slots / full)}
			m.Ranges = append(m.Ranges, topology.Range{Slots: slots, Group: id})
		}
	}
	return m
}

// after returns the map that Raft makes of some moves, and the part of the weight that each group then has.
func after(t *testing.T, m *topology.Map, moves []topology.Move, weights []float64) (*topology.Map, map[string]float64) {
	state := topology.State{Map: m}
	for _, move := range moves {
		var err error
		if state, err = state.Apply(topology.Change{Begin: &move}, 1); err == nil {
			state, err = state.Apply(topology.Change{Flip: 1}, 2)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	shares := map[string]float64{}
	for _, r := range state.Map.Ranges {
		shares[r.Group] += sum(weights[r.First:r.End]) / sum(weights)
	}
	return state.Map, shares
}

func TestPlansAreEvenAndThenHaveNothingToDo(t *testing.T) {
	keys, load := make([]int, engine.Slots), make([]float64, engine.Slots)
	for slot := range keys {
		keys[slot], load[slot] = 100+slot/20, float64(slot%7*(slot/3000))
	}
	w := Weights{Keys: keys, Load: load}
	for measure, tolerance := range tolerances {
		for _, groups := range [][2]int{{1, 1}, {3, 0}, {3, 1}, {2, 5}, {10, 1}} {
			m, p, count := testMap(groups[0], groups[1]), plan{weights: w.by(measure), tolerance: tolerance}, groups[0]+groups[1]
			moves := p.moves(m, keys)
			m, shares := after(t, m, moves, p.weights)
			for group, share := range shares {
				if share*float64(count) > 1.005+tolerance {
					t.Errorf("%v by %s: group %s has %.3f", groups, measure, group, share)
				}
			}
			if again := p.moves(m, keys); len(again) > 0 || len(m.Ranges) > 3*count {
				t.Errorf("%v by %s: %d ranges, and still to move: %v", groups, measure, len(m.Ranges), again)
			}
			for _, move := range moves {
				if move.Len() > maxMoveSlots || sum(keys[move.First:move.End]) > maxMoveKeys {
					t.Errorf("%v by %s: slots %s are too much for one move", groups, measure, move.Slots)
				}
			}
		}
	}
}

func TestALeavingGroupGivesAllAndNoOtherGivesAny(t *testing.T) {
	for groups := 2; groups < 8; groups++ {
		m, weights := testMap(groups, 0), Weights{}.by(BySlots)
		moves := plan{weights: weights, leaving: "1"}.moves(m, make([]int, engine.Slots))
		_, shares := after(t, m, moves, weights)
		if len(shares) != groups-1 || shares["0"]*float64(groups-1) > 1.001 || slices.ContainsFunc(moves, func(move topology.Move) bool { return move.From != "1" }) {
			t.Errorf("%d groups: %v after %v", groups, shares, moves)
		}
	}
}

func TestHotSlotsArePartedButNotChased(t *testing.T) {
	m, keys := testMap(3, 0), make([]int, engine.Slots)
	w := Weights{Load: slices.Repeat([]float64{1}, engine.Slots)}
	w.Load[5] = 10 * engine.Slots
	if moves := (plan{weights: w.by(ByLoad), tolerance: tolerances[ByLoad]}).moves(m, keys); len(moves) > 0 {
		t.Errorf("for one hot slot: %v", moves)
	}
	w.Load[6] = w.Load[5]
	m, _ = after(t, m, plan{weights: w.by(ByLoad), tolerance: tolerances[ByLoad]}.moves(m, keys), w.Load)
	if m.Owner(5) == m.Owner(6) {
		t.Error("two hot slots stay in one group")
	}
}

func TestReplicasGoToOtherHosts(t *testing.T) {
	for hosts, groups := range map[string]int{"a a b b c c": 3, "a b c a b c": 3, "a a a b b b": 3, "a a a b b b c c c": 3, "a a b c": 2} {
		var recruits []recruit
		for i, host := range strings.Fields(hosts) {
			recruits = append(recruits, recruit{Status: topology.Status{Member: topology.Member{ID: fmt.Sprint(i)}, URL: fmt.Sprint("ws://", host, ":", i)}})
		}
		seen := map[[2]string]bool{}
		for _, n := range layOut("", recruits, groups).Nodes {
			place := [2]string{n.Group, hostOf(n.URL)}
			if seen[place] {
				t.Errorf("%s: a group has two nodes on %s", hosts, place[1])
			}
			seen[place] = true
		}
	}
}
