package admin

import (
	"math"
	"slices"
	"strings"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

func (a *Admin) latencyCommands() []engine.Spec {
	const flags = engine.Local | engine.Admin | engine.Dangerous
	return []engine.Spec{
		{Name: "slowlog|get", Usage: "[count]", Arity: -2, Flags: flags, Run: a.slowCommands},
		{Name: "slowlog|len", Arity: 2, Flags: flags, Run: func(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
			out.Int(int64(len(a.node.Hub.SlowLog().Entries())))
			return nil
		}},
		{Name: "slowlog|reset", Arity: 2, Flags: flags, Run: func(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
			a.node.Hub.SlowLog().Trim(0)
			out.Status("OK")
			return nil
		}},
		{Name: "latency|histogram", Usage: "[command ...]", Arity: -2, Flags: controls, Run: histograms},
	}
}

func (a *Admin) slowCommands(_ *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	count := int64(10)
	if len(args) > 3 {
		return engine.ArityError("slowlog|get")
	} else if len(args) == 3 {
		if count, err = arg.IntInOr(args[2], -1, math.MaxInt64, engine.Error("ERR count should be greater than or equal to -1")); err != nil {
			return err
		}
	}
	entries := a.node.Hub.SlowLog().Entries()
	if count >= 0 {
		entries = entries[:min(int64(len(entries)), count)]
	}
	out.Array(len(entries))
	for _, entry := range entries {
		out.Array(6)
		out.Int(entry.ID)
		out.Int(entry.At.Unix())
		out.Int(entry.Spent.Microseconds())
		out.Array(len(entry.Args))
		for _, text := range entry.Args {
			out.BulkString(text)
		}
		out.BulkString(entry.Address)
		out.BulkString(entry.Client)
	}
	return nil
}

func histograms(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	type row struct {
		name   string
		counts engine.Histogram
	}
	var rows []row
	for _, spec := range allRows(tx.Engine()) {
		parent, _, _ := strings.Cut(spec.Name, "|")
		asked := len(args) == 2 || slices.ContainsFunc(args[2:], func(name []byte) bool { return arg.Is(name, spec.Name) || arg.Is(name, parent) })
		if counts := spec.Histogram(); asked && counts != (engine.Histogram{}) {
			rows = append(rows, row{spec.Name, counts})
		}
	}
	out.Map(len(rows))
	for _, row := range rows {
		var buckets [][2]int64
		var calls int64
		for i, count := range row.counts {
			if calls += count; count > 0 {
				buckets = append(buckets, [2]int64{1 << i, calls})
			}
		}
		out.BulkString(row.name)
		out.Map(2)
		replyFigures(out, []figure{{"calls", calls}})
		out.BulkString("histogram_usec")
		out.Map(len(buckets))
		for _, bucket := range buckets {
			out.Int(bucket[0])
			out.Int(bucket[1])
		}
	}
	return nil
}
