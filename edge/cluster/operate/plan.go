package operate

import (
	"cmp"
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

// A move that is cancelled starts again from nothing, so none has more than a few seconds' worth of keys, or an eighth of all slots.
const (
	maxMoveKeys  = 250_000
	maxMoveSlots = engine.Slots / 8
)

// A plan works out which slots to move so that groups weigh the same.
type plan struct {
	weights []float64
	// tolerance is the part of a group's weight that is not worth a move.
	tolerance float64
	// leaving, unless empty, is a group that must give up all its slots. No other then gives any.
	leaving string

	owners []string // by slot, after the moves so far
	groups []string // that stay
	sums   map[string]float64
	pinned map[engine.Slot]bool // stay where they are now
}

// moves takes how many keys each slot has.
func (p plan) moves(m *topology.Map, keys []int) []topology.Move {
	p.owners, p.sums, p.pinned = ownersOf(m), map[string]float64{}, map[engine.Slot]bool{}
	for _, r := range m.Ranges {
		p.sums[r.Group] += sum(p.weights[r.First:r.End])
	}
	for _, g := range m.Groups {
		if g.ID != p.leaving {
			p.groups = append(p.groups, g.ID)
		}
	}
	level := p.isolateGiants()
	for _, g := range m.Groups {
		if p.leaving == "" || p.leaving == g.ID {
			p.shed(g.ID, level)
		}
	}
	return movesTo(p.owners, m, keys)
}

// ownersOf returns the group of each slot.
func ownersOf(m *topology.Map) (owners []string) {
	for _, r := range m.Ranges {
		owners = append(owners, slices.Repeat([]string{r.Group}, r.Len())...)
	}
	return owners
}

// movesTo returns the fewest moves, within the limits, after which the slots have these owners.
func movesTo(owners []string, m *topology.Map, keys []int) (moves []topology.Move) {
	moving := 0
	for i, to := range owners {
		slot, last := engine.Slot(i), len(moves)-1
		switch from := m.Owner(slot).ID; {
		case from == to:
		case last >= 0 && moves[last].End == slot && moves[last].From == from && moves[last].To == to &&
			moves[last].Len() < maxMoveSlots && moving+keys[slot] <= maxMoveKeys:
			moves[last].End, moving = slot+1, moving+keys[slot]
		default:
			moves, moving = append(moves, topology.Move{Slots: topology.Slots{First: slot, End: slot + 1}, From: from, To: to}), keys[slot]
		}
	}
	return moves
}

func sum[N int | float64](values []N) (total N) {
	for _, value := range values {
		total += value
	}
	return total
}

func (p *plan) give(slot engine.Slot, to string) {
	p.sums[p.owners[slot]] -= p.weights[slot]
	p.sums[to] += p.weights[slot]
	p.owners[slot] = to
}

func (p *plan) lightest() string {
	return slices.MinFunc(p.groups, func(a, b string) int { return cmp.Compare(p.sums[a], p.sums[b]) })
}

// isolateGiants leaves each slot that outweighs an even share to a group of its own, which then takes no other. It returns the share of the rest.
func (p *plan) isolateGiants() (level float64) {
	rest, weights := sum(p.weights), slices.Clone(p.weights)
	for {
		slot := engine.Slot(slices.Index(weights, slices.Max(weights)))
		if level = rest / float64(len(p.groups)); weights[slot] <= level || len(p.groups) == 1 {
			return level
		}
		if !slices.Contains(p.groups, p.owners[slot]) {
			p.give(slot, p.lightest())
		}
		p.groups = slices.DeleteFunc(p.groups, func(group string) bool { return group == p.owners[slot] })
		rest, weights[slot], p.pinned[slot] = rest-weights[slot], 0, true
	}
}

// shed hands what a group has too much of to the lightest groups.
func (p *plan) shed(from string, level float64) {
	kept := level
	if !slices.Contains(p.groups, from) {
		kept = 0
		for slot := range p.pinned {
			kept += p.weights[slot] * float64(engine.OneIf(p.owners[slot] == from))
		}
	}
	slack := p.tolerance * max(level, kept)
	for moved := true; moved && p.sums[from]-kept > slack; {
		to := p.lightest()
		moved = p.transfer(from, to, min(p.sums[from]-kept, level-p.sums[to]), slack/2)
	}
	for slot, owner := range p.owners {
		if owner == p.leaving { // What rounding has left.
			p.give(engine.Slot(slot), p.lightest())
		}
	}
}

// transfer gives slots of about some weight, in as few runs as it can. It starts beside the taker's own, if the two are neighbours.
func (p *plan) transfer(from, to string, amount, slack float64) (moved bool) {
	start, step := engine.Slots-1, -1
	for slot := 1; slot < engine.Slots; slot++ {
		if p.owners[slot-1] == to && p.owners[slot] == from {
			start, step = slot, 1
		} else if p.owners[slot-1] == from && p.owners[slot] == to {
			start, step = slot-1, -1
		}
	}
	for i := range engine.Slots {
		switch slot := engine.Slot((start + i*step + engine.Slots) % engine.Slots); {
		case p.owners[slot] != from || p.pinned[slot]:
		case p.weights[slot] < 2*amount:
			p.give(slot, to)
			amount, moved = amount-p.weights[slot], true
		case amount <= slack: // That is not worth another run.
			return moved
		}
	}
	return moved
}
