package admin

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

func (a *Admin) memoryCommands() []engine.Spec {
	return []engine.Spec{
		{Name: "memory|usage", Usage: "key [SAMPLES count]", Arity: -3, Flags: engine.ReadOnly, Keys: engine.KeyRange{First: 2, Last: 2, Step: 1}, Run: keyMemory},
		{Name: "memory|stats", Arity: 2, Flags: engine.Local, Run: a.memoryStats},
	}
}

// keyMemory has no use for samples: every value knows its size.
func keyMemory(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if len(args) > 3 {
		if len(args) != 5 || !arg.Is(args[3], "samples") {
			return engine.ErrSyntax
		}
		if _, err := arg.IntInOr(args[4], 0, math.MaxInt64, engine.ErrSyntax); err != nil {
			return err
		}
	}
	if k := tx.Peek(args[2]); k.Exists() {
		out.Int(int64(k.Footprint()))
	} else {
		out.Null()
	}
	return nil
}

// A figure is a field of a reply.
type figure struct {
	name  string
	value int64
}

func replyFigures(out engine.Reply, figures []figure) {
	for _, f := range figures {
		out.BulkString(f.name)
		out.Int(f.value)
	}
}

func (a *Admin) dataset() (total engine.Usage) {
	for i := range a.node.Engine.Spaces() {
		usage := a.node.Engine.Space(i).Usage()
		total.Keys, total.Bytes = total.Keys+usage.Keys, total.Bytes+usage.Bytes
	}
	return total
}

func (a *Admin) memoryStats(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	data := a.dataset()
	used, peak := a.usedMemory()
	figures := []figure{
		{"peak.allocated", int64(peak)},
		{"total.allocated", int64(used)},
		{"startup.allocated", int64(a.node.Engine.BaseMemory())},
		{"clients.normal", a.node.Hub.BufferedBytes()},
		{"overhead.total", int64(a.node.Engine.BaseMemory())},
		{"keys.count", int64(data.Keys)},
		{"keys.bytes-per-key", int64(data.Bytes / max(data.Keys, 1))},
		{"dataset.bytes", int64(data.Bytes)},
		{"slabs.resident", int64(a.node.Engine.SlabMemory())},
	}
	ratios := map[string]float64{"dataset.percentage": percent(data.Bytes, used), "peak.percentage": percent(used, peak)}
	if resident := residentMemory(); resident > 0 {
		figures = append(figures, figure{"allocator.resident", int64(resident)}, figure{"fragmentation.bytes", int64(resident - used)})
		ratios["fragmentation"] = float64(resident) / float64(used)
	}
	out.Map(len(figures) + len(ratios))
	replyFigures(out, figures)
	for _, name := range slices.Sorted(maps.Keys(ratios)) {
		out.BulkString(name)
		out.Double(ratios[name])
	}
	return nil
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func (a *Admin) memory(r *Report) {
	s := a.node.Hub.Settings().Get()
	used, peak := a.usedMemory()
	r.AddBytes("used_memory", used)
	if resident := residentMemory(); resident > 0 {
		r.AddBytes("used_memory_rss", resident)
		r.Add("mem_fragmentation_ratio", fmt.Sprintf("%.2f", float64(resident)/float64(used)))
	}
	r.AddBytes("used_memory_peak", peak)
	r.Add("used_memory_startup", a.node.Engine.BaseMemory())
	r.Add("used_memory_dataset", a.dataset().Bytes)
	r.Add("used_memory_slabs", a.node.Engine.SlabMemory())
	r.AddBytes("maxmemory", s.MaxMemory)
	r.Add("maxmemory_policy", s.EvictionPolicy())
	r.Add("maxmemory_clients", s.MaxClientMemory)
	r.Add("mem_clients_normal", a.node.Hub.BufferedBytes())
	r.Add("mem_not_counted_for_evict", 0)
	r.Add("lazyfree_pending_objects", 0)
}

const (
	// warnAt is the percentage of its budget at which data that cannot be evicted is worth a warning.
	warnAt = 70
	// calmAt is that below which the warning is given again the next time.
	calmAt = 65
)

// pressure returns the percentage of its budget that a space cannot evict its way out of.
func pressure(space *engine.Space) float64 {
	if space.Unevictable() == 0 {
		return 0
	}
	fill := space.Fill()
	return percent(fill.Unevictable, fill.Limit)
}

// spaces lists those that are declared or have keys.
func (a *Admin) spaces(r *Report) {
	s := a.node.Hub.Settings().Get()
	for i := range a.node.Engine.Spaces() {
		space, declared := a.node.Engine.Space(i), s.Space(i)
		usage := space.Usage()
		if usage.Keys == 0 && !slices.Contains(s.Spaces, declared) {
			continue
		}
		fill, budget := space.Fill(), "shared"
		filled := percent(fill.Used, fill.Limit)
		if declared.MaxMemory > 0 {
			budget = "own"
		}
		if fill.Limit == engine.NoLimit {
			fill.Limit = 0
		}
		r.Add(fmt.Sprint("space", i), fmt.Sprintf("name=%s,keys=%d,used_memory=%d,budget=%s,maxmemory=%d,fill_percent=%.1f,policy=%s,warning=%d",
			declared.Name, usage.Keys, usage.Bytes, budget, fill.Limit, filled, space.Policy(), engine.OneIf(pressure(space) >= warnAt)))
	}
}

// WarnOfFullSpaces logs each space that has come close to refusing writes. Call it about once a second, from one goroutine.
func (a *Admin) WarnOfFullSpaces(log *slog.Logger) {
	for i := range a.node.Engine.Spaces() {
		space := a.node.Engine.Space(i)
		switch p := pressure(space); {
		case p < calmAt:
			delete(a.warned, i)
		case p >= warnAt && !a.warned[i]:
			a.warned[i] = true
			log.Warn("a space that cannot evict is filling up, and will refuse writes when it is full",
				"space", cmp.Or(a.node.Hub.Settings().Get().Space(i).Name, fmt.Sprint(i)), "percent", int(p), "policy", space.Policy())
		}
	}
}
