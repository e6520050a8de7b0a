package operate

import (
	"context"
	"fmt"
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

// A Step is a move, as an operator would have it described.
type Step struct {
	topology.Move
	// Source and Target are the URLs of the primaries.
	Source, Target string
	Keys           int
}

func (s Step) String() string {
	return fmt.Sprintf("slots %s (%d keys) from %s to %s", s.Slots, s.Keys, s.Source, s.Target)
}

func stepsOf(m *topology.Map, w Weights, moves []topology.Move) (steps []Step) {
	for _, move := range moves {
		steps = append(steps, Step{move, primaryOf(m, move.From).URL, primaryOf(m, move.To).URL, sum(w.Keys[move.First:move.End])})
	}
	return steps
}

// PlanRebalance returns the steps that make the groups even by a measure. It reports the load that no step can spread.
func (o *Operator) PlanRebalance(ctx context.Context, measure Measure) ([]Step, error) {
	tolerance, known := tolerances[measure]
	if !known {
		return nil, fmt.Errorf("slots can be weighed by %s, %s or %s, but not by %q", BySlots, ByKeys, ByLoad, measure)
	}
	m, w, err := o.weigh(ctx)
	if err != nil {
		return nil, err
	}
	if measure == ByLoad && sum(w.Load) == 0 {
		o.report("no key has had a request in the last seconds, so there is no load to weigh")
		return nil, nil
	} else if measure == ByLoad {
		o.reportHotSpots(w, len(m.Groups))
	}
	return stepsOf(m, w, plan{weights: w.by(measure), tolerance: tolerance}.moves(m, w.Keys)), nil
}

// reportHotSpots names the slots that have more than one group's share of the load.
func (o *Operator) reportHotSpots(w Weights, groups int) {
	total := sum(w.Load)
	for i, load := range w.Load {
		slot := engine.Slot(i)
		if load <= total/float64(max(groups, 2)) {
			continue
		}
		if hot := slices.IndexFunc(w.Hot, func(key HotKey) bool { return key.Slot == slot && key.Load > load/2 }); hot >= 0 {
			o.report("%.0f%% of the load is one hot key, %q in slot %d, which no move can split: read it at edges, or divide it into several keys",
				100*min(w.Hot[hot].Load, load)/total, w.Hot[hot].Name, slot)
		} else {
			o.report("%.0f%% of the load is on slot %d, which no move can split: give its keys different hash tags", 100*load/total, slot)
		}
	}
}

// PlanMove returns the steps that give some slots, whoever has them, to the group of a node.
func (o *Operator) PlanMove(ctx context.Context, slots topology.Slots, to string) ([]Step, error) {
	m, w, err := o.weigh(ctx)
	if err != nil {
		return nil, err
	}
	target, err := o.find(ctx, m, to)
	if err != nil {
		return nil, err
	}
	owners := ownersOf(m)
	for slot := slots.First; slot < slots.End; slot++ {
		owners[slot] = target.Group
	}
	return stepsOf(m, w, movesTo(owners, m, w.Keys)), nil
}

// Take makes the moves, one at a time.
func (o *Operator) Take(ctx context.Context, steps []Step) error {
	for i, step := range steps {
		o.report("[%d/%d] moving %s", i+1, len(steps), step)
		if _, err := o.Move(ctx, step.Move); err != nil {
			return fmt.Errorf("slots %s: %w. The moves before it stand, and the same command goes on from there", step.Slots, err)
		}
	}
	return nil
}
