package router

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// merge writes the reply that one node with all the keys would give.
func (g *gather) merge(out engine.Reply) {
	var replies []collected
	var texts [][]byte
	for _, q := range g.parts {
		reply := collect(&q.reply)
		replies, texts = append(replies, reply), append(texts, reply.texts...)
	}
	switch call := g.pending.Calls[0]; call.Spec.Name {
	case "del", "unlink", "exists", "touch", "dbsize":
		out.Int(sum(replies, 0))
	case "wait":
		out.Int(least(replies, 0))
	case "waitaof":
		out.Array(2)
		out.Int(least(replies, 0))
		out.Int(least(replies, 1))
	case "script|exists":
		out.Array(len(call.Args) - 2)
		for i := range call.Args[2:] {
			out.Int(least(replies, i))
		}
	case "mget":
		g.mergeValues(replies, out)
	case "keys":
		frame.Texts(out, texts)
	case "randomkey":
		if texts = slices.DeleteFunc(texts, func(key []byte) bool { return key == nil }); len(texts) > 0 {
			out.Bulk(texts[rand.IntN(len(texts))])
		} else {
			out.Null()
		}
	case "scan":
		g.finishScan(texts, out)
	default:
		g.parts[0].reply.Play(out)
	}
}

func sum(replies []collected, i int) (total int64) {
	for _, reply := range replies {
		if i < len(reply.ints) {
			total += reply.ints[i]
		}
	}
	return total
}

func least(replies []collected, i int) int64 {
	fewest := sum(replies[:1], i)
	for at := range replies {
		fewest = min(fewest, sum(replies[at:at+1], i))
	}
	return fewest
}

func (g *gather) mergeValues(replies []collected, out engine.Reply) {
	values := make([][]byte, len(g.pending.Calls[0].Args)-1)
	for i, q := range g.parts {
		for j, at := range q.keys[:min(len(q.keys), len(replies[i].texts))] {
			values[at-1] = replies[i].texts[j]
		}
	}
	out.Array(len(values))
	for _, value := range values {
		if value == nil {
			out.Null()
		} else {
			out.Bulk(value)
		}
	}
}

// A node's cursor is a slot, above a position that means something only to that node. A cluster's
// has a stamp of the node above those, and still fits the 53 bits of a JavaScript number.
const (
	positionBits = 32
	cursorBits   = positionBits + 14
	stamps       = 1 << 7
)

// run returns the run of one owner's slots that has a slot, and the owner's stamp.
func (g *gather) run(slot engine.Slot) (run topology.Slots, stamp uint64) {
	const spacing = 37 // Terms are often close together.
	for i, group := range g.table.Chart.Groups {
		if at := slices.IndexFunc(group.Slots, func(slots topology.Slots) bool { return slots.Has(slot) }); at >= 0 {
			run, stamp = group.Slots[at], (group.Term+spacing*uint64(i))%stamps
		}
	}
	return run, stamp
}

// startScan asks the owner of the cursor's slot, from the slot's start if that has changed hands.
func (g *gather) startScan(args [][]byte) {
	cursor, err := strconv.ParseUint(string(args[1]), 10, 64)
	if err != nil { // The owner has the words for that.
		g.add(0, args)
		return
	}
	slot, stamped := engine.Slot(cursor>>positionBits%engine.Slots), cursor>>cursorBits
	if _, stamp := g.run(slot); stamp != stamped {
		cursor = uint64(slot) << positionBits
	}
	args = slices.Clone(args)
	args[1] = strconv.AppendUint(nil, cursor%(1<<cursorBits), 10)
	g.add(slot, args)
}

// finishScan stops at the end of the run: past that, the owner has skipped the slots of others.
func (g *gather) finishScan(texts [][]byte, out engine.Reply) {
	run, stamp := g.run(g.parts[0].slot)
	var cursor uint64
	if len(texts) > 0 {
		cursor, _ = strconv.ParseUint(string(texts[0]), 10, 64)
		texts = slices.DeleteFunc(texts[1:], func(key []byte) bool { return !run.Has(engine.SlotOf(key)) })
	}
	if cursor == 0 || !run.Has(engine.Slot(cursor>>positionBits)) {
		cursor = uint64(run.End) % engine.Slots << positionBits
	} else {
		cursor |= stamp << cursorBits
	}
	out.Array(2)
	out.BulkString(strconv.FormatUint(cursor, 10))
	frame.Texts(out, texts)
}
