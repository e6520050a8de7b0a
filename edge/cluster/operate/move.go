package operate

import (
	"context"
	"errors"
	"fmt"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
)

// Move gives a run of one group's slots to another, and returns the map once that has them.
func (o *Operator) Move(ctx context.Context, move topology.Move) (*topology.Map, error) {
	if _, err := o.Propose(ctx, topology.Change{Begin: &move}); err != nil {
		return nil, err
	}
	var via mesh.Peer
	m, err := o.poll(ctx, func(entry mesh.Peer, m *topology.Map) error {
		if via = entry; m.MoveOf(move.From) != nil && m.MoveOf(move.From).Slots == move.Slots {
			return errors.New("the move is under way")
		}
		return nil
	})
	if err != nil || m.Owner(move.First).ID == move.To {
		return m, err
	}
	for _, group := range []string{move.To, move.From} {
		if m.Group(group) == nil {
			continue
		}
		if status, _ := o.statusVia(ctx, via, peerOf(primaryOf(m, group))); status.MoveFailure != "" {
			return m, fmt.Errorf("the move was cancelled: %s", status.MoveFailure)
		}
	}
	return m, errors.New("the move was cancelled, because one of its primaries was replaced")
}
