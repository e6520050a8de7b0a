package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

// purgeDelay lets the map reach the replicas first, which would otherwise show the moved keys as missing.
const purgeDelay = 250 * time.Millisecond

// tendPurge deletes, in the background, what the node has of slots that are not its own or on their way to it.
func (n *Node) tendPurge() {
	t := n.term
	if t == nil || t.purgedFor == n.placed.m || t.heir != "" {
		return
	}
	foreign := runs(func(slot engine.Slot) bool { return n.config.Engine.Mode(slot) == engine.Elsewhere })
	if t.purgedFor = n.placed.m; slices.Equal(foreign, t.foreign) {
		return
	}
	t.foreign = foreign
	n.running.Go(func() {
		select {
		case <-time.After(purgeDelay):
		case <-t.ctx.Done():
		}
		client := n.config.Engine.NewClient(nil)
		defer client.Close()
		for _, slots := range foreign {
			n.clear(t.ctx, client, slots, engine.Elsewhere)
		}
	})
}

// clear deletes the keys and receipts of those of some slots that are in a mode, for as long as the node's term lasts.
func (n *Node) clear(ctx context.Context, client *engine.Client, slots topology.Slots, mode engine.SlotMode) {
	e := n.config.Engine
	walk := &engine.SlotWalk{Spaces: e.AllSpaces(), First: slots.First, End: slots.End, Mode: mode, Visit: func(k *engine.Key) { k.Delete() }}
	for n.write(ctx, func() bool { return client.Walk(walk) }) {
		time.Sleep(engine.Breath)
	}
	n.write(ctx, func() bool {
		for _, run := range runs(func(slot engine.Slot) bool { return slots.Has(slot) && e.Mode(slot) == mode }) {
			client.ForgetReceipts(run.First, run.End)
		}
		return false
	})
}

// write runs a short write of the node's own, unless ctx is done. None overlaps another, or the end of a term.
func (n *Node) write(ctx context.Context, do func() (more bool)) (more bool) {
	n.writing.Lock()
	defer n.writing.Unlock()
	return ctx.Err() == nil && do()
}
