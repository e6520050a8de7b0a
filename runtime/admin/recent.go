package admin

import (
	"slices"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/hotkeys"
)

// recentTop keys by each measure, and as many scripts, fill a screen.
const recentTop = 16

// recentLoad implements HOTKEYS RECENT, which has all that the dashboard shows of the last ten seconds.
func (a *Admin) recentLoad(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	recent := a.node.Hub.HotKeys().Recent()
	out.Map(5)
	replyFigures(out, []figure{{"window-ms", time.Since(recent.From).Milliseconds()}})
	out.BulkString("total")
	replyLoad(out, recent.Total)
	out.BulkString("bands")
	out.Array(len(recent.Bands))
	for _, load := range recent.Bands {
		replyLoad(out, load)
	}
	out.BulkString("keys")
	replyHeaviest(out, recent.Keys)
	out.BulkString("scripts")
	replyHeaviest(out, recent.Scripts)
	return nil
}

func replyHeaviest(out engine.Reply, ranking hotkeys.Ranking[hotkeys.Key]) {
	var top []hotkeys.Ranked[hotkeys.Key]
	for _, m := range measures {
		for _, ranked := range ranking.Top(m.metric, recentTop) {
			if !slices.Contains(top, ranked) {
				top = append(top, ranked)
			}
		}
	}
	out.Array(len(top))
	for _, ranked := range top {
		out.Array(3)
		out.BulkString(ranked.Item.Name)
		out.Int(int64(ranked.Item.Space))
		replyLoad(out, ranked.Load)
	}
}

func replyLoad(out engine.Reply, load hotkeys.Load) {
	out.Array(len(measures))
	for _, m := range measures {
		out.Int(load[m.metric] / m.unit)
	}
}
