package clusterhost

import (
	"cmp"
	"slices"
	"time"

	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/hotkeys"
)

// usualSlotStats is how many slots SLOT-STATS ORDERBY lists without a LIMIT.
const usualSlotStats = 16

func keySlot(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	out.Int(int64(engine.SlotOf(args[2])))
	return nil
}

// shows reports whether the keys that the node has of a slot are the cluster's, and not left over or still arriving.
func (h *Host) shows(slot engine.Slot) bool { return h.Engine.Mode(slot) < engine.Arriving }

func (h *Host) showsTo(tx *engine.Tx, slot engine.Slot) bool {
	return h.shows(slot) && tx.Client().Rights().Enters(tx.Space().Index())
}

func (h *Host) countKeysInSlot(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	number, err := arg.Int(args[2])
	if err != nil {
		return err
	} else if number < 0 || number >= engine.Slots {
		return engine.Error("ERR Invalid slot")
	}
	count := 0
	if slot := engine.Slot(number); h.showsTo(tx, slot) {
		count = tx.CountSlot(slot)
	}
	out.Int(int64(count))
	return nil
}

func (h *Host) getKeysInSlot(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	number, badSlot := arg.Int(args[2])
	limit, badLimit := arg.Int(args[3])
	if err := cmp.Or(badSlot, badLimit); err != nil {
		return err
	} else if number < 0 || number >= engine.Slots || limit < 0 {
		return engine.Error("ERR Invalid slot or number of keys")
	}
	var names []string
	if slot := engine.Slot(number); limit > 0 && h.showsTo(tx, slot) {
		tx.EachInSlot(slot, func(name []byte) bool {
			names = append(names, string(name))
			return int64(len(names)) < limit
		})
	}
	out.Array(len(names))
	texts(out, names...)
	return nil
}

// countKeys returns how many keys each of some slots has, in the spaces that some rights enter. It takes its own locks.
func (h *Host) countKeys(rights *engine.Rights, slots []engine.Slot) []int {
	counts, client := make([]int, engine.Slots), h.Engine.NewClient(nil)
	defer client.Close()
	for _, space := range h.Engine.AllSpaces() {
		if h.Engine.Space(space).Usage().Keys == 0 || !rights.Enters(space) {
			continue
		}
		client.Select(space)
		_ = client.Do(func(*engine.Plan) {}, func(tx *engine.Tx) error {
			for _, slot := range slots {
				counts[slot] += tx.CountSlot(slot)
			}
			return nil
		})
	}
	return counts
}

// shownSlots returns those from first to last that the node shows.
func (h *Host) shownSlots(first, last engine.Slot) (slots []engine.Slot) {
	for slot := first; slot <= last; slot++ {
		if h.shows(slot) {
			slots = append(slots, slot)
		}
	}
	return slots
}

// A slotQuery is the options of SLOT-STATS.
type slotQuery struct {
	first, last engine.Slot
	// order is 1 for the fewest keys first, -1 for the most, and 0 for the order of the slots.
	order, limit int
}

func readSlotRange(args [][]byte) (slotQuery, error) {
	first, badFirst := arg.IntIn(args[0], 0, engine.Slots-1)
	last, badLast := arg.IntIn(args[1], 0, engine.Slots-1)
	if badFirst != nil || badLast != nil {
		return slotQuery{}, engine.Error("ERR Invalid or out of range slot")
	} else if first > last {
		return slotQuery{}, engine.Errorf("ERR Start slot number %d is greater than end slot number %d", first, last)
	}
	return slotQuery{first: engine.Slot(first), last: engine.Slot(last), limit: engine.Slots}, nil
}

func readSlotOrder(args [][]byte) (slotQuery, error) {
	const errRepeated engine.Error = "ERR Multiple filters of the same type are disallowed."
	q := slotQuery{last: engine.Slots - 1}
	if !arg.Is(args[0], "key-count") {
		return q, engine.Error("ERR Unrecognized sort metric for ORDERBY. Slots have key-count, and HOTKEYS GET ranks them by load")
	}
	for i := 1; i < len(args); i++ {
		limits, ascends := arg.Is(args[i], "limit") && i+1 < len(args), arg.Is(args[i], "asc")
		switch {
		case !limits && !ascends && !arg.Is(args[i], "desc"):
			return q, engine.ErrSyntax
		case limits && q.limit != 0, !limits && q.order != 0:
			return q, errRepeated
		case limits:
			i++
			limit, err := arg.IntIn(args[i], 1, engine.Slots)
			if err != nil {
				return q, engine.Errorf("ERR Limit has to lie in between 1 and %d (maximum number of slots).", engine.Slots)
			}
			q.limit = int(limit)
		default:
			q.order = 2*int(engine.OneIf(ascends)) - 1
		}
	}
	q.order, q.limit = cmp.Or(q.order, -1), cmp.Or(q.limit, usualSlotStats)
	return q, nil
}

func (h *Host) slotStats(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	var q slotQuery
	switch {
	case arg.Is(args[2], "slotsrange") && len(args) == 5:
		q, err = readSlotRange(args[3:])
	case arg.Is(args[2], "orderby"):
		q, err = readSlotOrder(args[3:])
	default:
		err = engine.Error("ERR unknown subcommand or wrong number of arguments for 'slot-stats'. Try CLUSTER HELP.")
	}
	if err != nil {
		return err
	}
	slots := h.shownSlots(q.first, q.last)
	counts := h.countKeys(tx.Client().Rights(), slots)
	slices.SortStableFunc(slots, func(a, b engine.Slot) int { return q.order * cmp.Compare(counts[a], counts[b]) })
	slots = slots[:min(len(slots), q.limit)]
	out.Array(len(slots))
	for _, slot := range slots {
		out.Array(2)
		out.Int(int64(slot))
		out.Map(1)
		out.BulkString("key-count")
		out.Int(int64(counts[slot]))
	}
	return nil
}

// weigh gives the heaviest slots their own samples, and spreads the rest of each band over its other slots.
func (h *Host) weigh() operate.Weights {
	w := operate.Weights{Keys: h.countKeys(nil, h.shownSlots(0, engine.Slots-1)), Load: make([]float64, engine.Slots)}
	recent := h.Hub.HotKeys().Recent()
	seconds := max(time.Since(recent.From).Seconds(), 1)
	rate := func(load hotkeys.Load) float64 { return float64(load[hotkeys.Requests]) / seconds }
	for _, top := range recent.Slots.Top(hotkeys.Requests, hotkeys.MaxTop) {
		w.Load[top.Item] = rate(top.Load)
	}
	const bandSlots = engine.Slots / engine.Slot(len(recent.Bands))
	for i, band := range &recent.Bands {
		rest, first := rate(band), engine.Slot(i)*bandSlots
		others := slices.DeleteFunc(h.shownSlots(first, first+bandSlots-1), func(slot engine.Slot) bool { return w.Load[slot] > 0 })
		for _, load := range w.Load[first:][:bandSlots] {
			rest -= load
		}
		for _, slot := range others {
			w.Load[slot] = max(rest, 0) / float64(len(others))
		}
	}
	for _, top := range recent.Keys.Top(hotkeys.Requests, hotkeys.MaxTop) {
		name := []byte(top.Item.Name)
		w.Hot = append(w.Hot, operate.HotKey{Name: name, Slot: engine.SlotOf(name), Load: rate(top.Load)})
	}
	return w
}
