package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

const askWeights mesh.Method[struct{}, Weights] = "weights"

// Weights say how much each slot weighs on the node that serves it.
type Weights struct {
	// Keys are those of all spaces, and Load is recent requests a second.
	Keys []int
	Load []float64
	// Hot are the keys with the most requests.
	Hot []HotKey
}

// A HotKey is one key's part of a load.
type HotKey struct {
	Name []byte
	Slot engine.Slot
	Load float64
}

// A Measure is what Rebalance makes even.
type Measure string

// The measures.
const (
	BySlots Measure = "slots"
	ByKeys  Measure = "keys"
	ByLoad  Measure = "load"
)

// tolerances leave alone what chance explains: keys hash unevenly, and load is sampled.
var tolerances = map[Measure]float64{BySlots: 0, ByKeys: 0.02, ByLoad: 0.1}

// weigh returns the present map, once no move is under way, and what its primaries say of their slots.
func (o *Operator) weigh(ctx context.Context) (*topology.Map, Weights, error) {
	all := Weights{Keys: make([]int, engine.Slots), Load: make([]float64, engine.Slots)}
	m, err := o.latest(ctx) // Without a majority, poll would wait for one.
	if err == nil && len(m.Moves) > 0 {
		m, err = o.poll(ctx, func(_ mesh.Peer, m *topology.Map) error {
			if len(m.Moves) > 0 {
				return fmt.Errorf("an earlier move, of slots %s, is under way", m.Moves[0].Slots)
			}
			return nil
		})
	}
	if err != nil {
		return nil, all, err
	}
	via, err := o.entry(ctx)
	if err != nil {
		return nil, all, err
	}
	for _, g := range m.Groups {
		primary := primaryOf(m, g.ID)
		w, err := ask(ctx, o, via, peerOf(primary), askWeights, struct{}{})
		if err == nil && (len(w.Keys) != engine.Slots || len(w.Load) != engine.Slots) {
			err = errors.New("its weights are malformed")
		}
		if err != nil {
			return nil, all, fmt.Errorf("slots move only while all primaries answer, and %s does not: %w", primary.URL, err)
		}
		for _, slots := range m.SlotsOf(g.ID) {
			copy(all.Keys[slots.First:slots.End], w.Keys[slots.First:])
			copy(all.Load[slots.First:slots.End], w.Load[slots.First:])
		}
		all.Hot = append(all.Hot, w.Hot...)
	}
	return m, all, nil
}

// by returns the weight of each slot. Even an empty or idle one has a little, so that those are spread too.
func (w Weights) by(measure Measure) []float64 {
	weights := make([]float64, engine.Slots)
	switch measure {
	case ByKeys:
		for slot, keys := range w.Keys {
			weights[slot] = float64(keys)
		}
	case ByLoad:
		copy(weights, w.Load)
	case BySlots:
	}
	total := sum(weights)
	if total == 0 {
		return slices.Repeat([]float64{1}, engine.Slots)
	}
	for slot := range weights {
		weights[slot] += total / 100 / engine.Slots
	}
	return weights
}
