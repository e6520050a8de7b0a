package router

import (
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// A flush cannot start over as a read does, because it would delete what was written since its first round. So an owner runs
// its part only if it has exactly the slots that the part was made for, and a later round is for the slots that are left.

const errHalfFlushed engine.Error = "UNKNOWN the flush has missed some slots, which moved to a node that it had already emptied"

func (g *gather) flushes() bool {
	return g.span == keyspace && g.pending.Calls[0].Spec.Flags&engine.Write != 0
}

func (g *gather) startFlush(args [][]byte) {
	for _, group := range g.table.Chart.Groups {
		switch emptied := overlap(group.Slots, g.emptied); {
		case emptied == overlap(group.Slots, group.Slots):
		case emptied == 0:
			g.add(group.Slots[0].First, args).Only = group.Slots
		default:
			g.parts = nil
			(*answerer)(&g.pending.request).Fail(errHalfFlushed)
			return
		}
	}
}

// noteEmptied ends a round. It drops the parts whose slots had moved before they could run, and reports whether there were any.
func (g *gather) noteEmptied() (regrouped bool) {
	sent := len(g.parts)
	g.parts = slices.DeleteFunc(g.parts, func(q *part) bool { return q.err == refusal{link.ErrRegrouped} }) //nolint:errorlint // It is never wrapped.
	for _, q := range g.parts {
		if q.err == nil {
			g.emptied = append(g.emptied, q.Only...)
		}
	}
	return len(g.parts) < sent
}

// overlap counts the slots that two sets have in common.
func overlap(these, those []topology.Slots) (count int) {
	for _, a := range these {
		for _, b := range those {
			count += max(0, topology.Slots{First: max(a.First, b.First), End: min(a.End, b.End)}.Len())
		}
	}
	return count
}
