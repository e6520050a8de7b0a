package replica

import (
	"context"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// WritePiece writes the frame of one piece.
func WritePiece(out engine.Reply, piece engine.Effects) {
	frame.Begin(out, "piece", 0, 1)
	out.Bulk(piece)
}

// unsyncedBytes are applied before the disk is waited for, which bounds what its log gathers in memory.
const unsyncedBytes = 8 << 20

// An Intake applies what another node sends. One goroutine uses it.
type Intake struct {
	node     *Node
	client   *engine.Client
	unsynced int
}

// NewIntake returns one that writes through a client.
func (n *Node) NewIntake(client *engine.Client) *Intake { return &Intake{node: n, client: client} }

// Batch applies each set of effects as one transaction.
func (in *Intake) Batch(ctx context.Context, batches ...engine.Effects) error {
	if err := in.client.ReplayEach(batches); err != nil {
		return err
	}
	for _, effects := range batches {
		in.unsynced += len(effects)
	}
	if in.unsynced < unsyncedBytes {
		return nil
	}
	return in.Sync(ctx)
}

// pieceEffects of a piece are applied under one set of locks, so that the node's clients get their turn.
const pieceEffects = 16

// Piece applies a piece of a copy, which need not be one transaction. check, unless nil, may refuse an effect.
func (in *Intake) Piece(ctx context.Context, piece engine.Effects, check func(*engine.Effect) error) error {
	var effect engine.Effect
	for len(piece) > 0 {
		rest := piece
		for range pieceEffects {
			var first engine.Effects
			if first, rest = rest.Cut(&effect); first == nil {
				return errBadBatches
			}
			if check != nil {
				if err := check(&effect); err != nil {
					return err
				}
			}
			if len(rest) == 0 {
				break
			}
		}
		if err := in.Batch(ctx, piece[:len(piece)-len(rest)]); err != nil {
			return err
		}
		piece = rest
	}
	return nil
}

// Sync returns once all that was applied is on the node's disk, if it has one.
func (in *Intake) Sync(ctx context.Context) error {
	in.unsynced = 0
	in.client.PublishFigures()
	if err := in.node.gate.awaitDisk(ctx); err != nil {
		return err
	}
	return in.node.config.Fault() // A store that has failed holds nothing back.
}
