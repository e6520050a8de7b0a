package admin

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/hotkeys"
)

const (
	// usualTop is the length of HOTKEYS's lists unless a recording says otherwise, and infoTop that of INFO's.
	usualTop = 10
	infoTop  = 3
	// maxRecordingOption is Redis's bound on a recording's seconds, and is as good for its ratio.
	maxRecordingOption = 1_000_000
)

// A measure is a metric as replies name it.
type measure struct {
	metric    hotkeys.Metric
	list, tag string
	unit      int64
}

var measures = []measure{
	{hotkeys.Requests, "by-requests", "requests", 1},
	{hotkeys.Nanoseconds, "by-cpu-time-us", "usec", int64(time.Microsecond)},
	{hotkeys.Bytes, "by-net-bytes", "bytes", 1},
}

func (a *Admin) hotKeyCommands() []engine.Spec {
	return []engine.Spec{
		{Name: "hotkeys|get", Arity: 2, Flags: controls, Run: a.hotKeys},
		{Name: "hotkeys|recent", Arity: 2, Flags: controls, Run: a.recentLoad},
		{Name: "hotkeys|start", Usage: "METRICS count [CPU] [NET] [COUNT k] [DURATION seconds] [SAMPLE ratio]", Arity: -2, Flags: controls, Run: a.startRecording},
		{Name: "hotkeys|stop", Arity: 2, Flags: controls, Run: a.stopRecording},
		{Name: "hotkeys|reset", Arity: 2, Flags: controls, Run: a.resetHotKeys},
	}
}

// hotKeys replies with the recording if there is one, and otherwise with the recent load.
func (a *Admin) hotKeys(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	r := a.node.Hub.HotKeys().Recorded()
	if r == nil {
		r = a.node.Hub.HotKeys().Recent()
	}
	figures := []figure{
		{"tracking-active", engine.OneIf(r.Active())},
		{"sample-ratio", r.Interval},
		{"all-commands-all-slots-requests", r.Total[hotkeys.Requests]},
		{"all-commands-all-slots-us", r.Total[hotkeys.Nanoseconds] / int64(time.Microsecond)},
		{"net-bytes-all-commands-all-slots", r.Total[hotkeys.Bytes]},
		{"collection-start-time-unix-ms", r.From.UnixMilli()},
		{"collection-duration-ms", cmp.Or(r.Until, time.Now()).Sub(r.From).Milliseconds()},
	}
	out.Array(1)
	out.Map(len(figures) + 2*len(measures))
	replyFigures(out, figures)
	for _, m := range measures {
		out.BulkString(m.list)
		replyTop(out, r.Keys, m, cmp.Or(r.Count, usualTop), func(key hotkeys.Key) { out.BulkString(key.Name) })
	}
	for _, m := range measures {
		out.BulkString("slots-" + m.list)
		replyTop(out, r.Slots, m, cmp.Or(r.Count, usualTop), func(slot engine.Slot) { out.Int(int64(slot)) })
	}
	return nil
}

func replyTop[T comparable](out engine.Reply, ranking hotkeys.Ranking[T], m measure, count int, name func(T)) {
	top := ranking.Top(m.metric, count)
	out.Array(2 * len(top))
	for _, ranked := range top {
		name(ranked.Item)
		out.Int(ranked.Load[m.metric] / m.unit)
	}
}

func (a *Admin) startRecording(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	var count, seconds, ratio int64 = usualTop, 0, 1
	for rest := args[2:]; len(rest) > 0; rest = rest[2:] {
		var err error
		switch {
		case len(rest) < 2:
			err = engine.ErrSyntax
		case arg.Is(rest[0], "metrics"):
			rest, err = skipMetrics(rest)
		case arg.Is(rest[0], "count"):
			count, err = arg.IntIn(rest[1], 1, hotkeys.MaxTop)
		case arg.Is(rest[0], "duration"):
			seconds, err = arg.IntIn(rest[1], 0, maxRecordingOption)
		case arg.Is(rest[0], "sample"):
			ratio, err = arg.IntIn(rest[1], 1, maxRecordingOption)
		default:
			err = engine.ErrSyntax
		}
		if err != nil {
			return err
		}
	}
	if !a.node.Hub.HotKeys().Start(hotkeys.Recording{Interval: ratio, Duration: time.Duration(seconds) * time.Second, Count: int(count)}) {
		return engine.Error("ERR hotkey tracking session already in progress")
	}
	out.Status("OK")
	return nil
}

// skipMetrics checks the names after METRICS and its count. All are always measured.
func skipMetrics(args [][]byte) ([][]byte, error) {
	count, err := arg.IntIn(args[1], 1, 2)
	if err != nil || int(count) > len(args)-2 {
		return nil, cmp.Or(err, error(engine.ErrSyntax))
	}
	for _, name := range args[2:][:count] {
		if !arg.Is(name, "cpu") && !arg.Is(name, "net") {
			return nil, engine.Errorf("ERR the metrics are CPU and NET, not %s", engine.Quote(name))
		}
	}
	return args[count:], nil
}

func (a *Admin) stopRecording(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	if a.node.Hub.HotKeys().Stop() {
		out.Status("OK")
	} else {
		out.Null()
	}
	return nil
}

func (a *Admin) resetHotKeys(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	if !a.node.Hub.HotKeys().Reset() {
		return engine.Error("ERR hotkey tracking session in progress, stop tracking first")
	}
	out.Status("OK")
	return nil
}

func (a *Admin) reportHotKeys(r *Report) {
	recent := a.node.Hub.HotKeys().Recent()
	r.Add("hotkeys_window_ms", time.Since(recent.From).Milliseconds())
	for _, m := range measures {
		amount := func(load hotkeys.Load) string {
			return fmt.Sprintf("%s=%d,percent=%.1f", m.tag, load[m.metric]/m.unit, 100*float64(load[m.metric])/float64(max(recent.Total[m.metric], 1)))
		}
		for i, key := range recent.Keys.Top(m.metric, infoTop) {
			if !r.reader.Sees(key.Item.Space, []byte(key.Item.Name)) {
				continue
			}
			name := strings.ReplaceAll(url.PathEscape(key.Item.Name), "=", "%3D") // Parsers split at , and =.
			r.Add(fmt.Sprintf("hotkey_by_%s_%d", m.tag, i), fmt.Sprintf("key=%s,db=%d,%s", name, key.Item.Space, amount(key.Load)))
		}
		for i, slot := range recent.Slots.Top(m.metric, infoTop) {
			r.Add(fmt.Sprintf("hotslot_by_%s_%d", m.tag, i), fmt.Sprintf("slot=%d,%s", slot.Item, amount(slot.Load)))
		}
	}
}
