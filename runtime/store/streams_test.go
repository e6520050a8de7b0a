package store_test

import (
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
	"github.com/brinkcache/brink/runtime/disk/disktest"
)

func (n *node) epoch(space int, name string) (epoch uint64) {
	n.client.WithKey(space, []byte(name), func(k *engine.Key) {
		r, _ := stream.Read(k)
		epoch = r.Epoch()
	})
	return epoch
}

func TestStreamsThatMayHaveLostEntriesStartANewHistory(t *testing.T) {
	for mode, want := range map[string]struct{ afterCrash, afterClose bool }{
		"appendfsync always":   {},
		"appendfsync everysec": {afterCrash: true},
		"appendfsync no":       {afterCrash: true},
		"appendonly no":        {afterCrash: true, afterClose: true},
	} {
		dir := disktest.New()
		n := open(t, dir, mode)
		n.expect("xadd saved 1-1 f v", `"1-1"`)
		n.expect("save", "+OK")
		n.expect("swapdb 0 1", "+OK")
		space := int(engine.OneIf(mode != "appendonly no")) // Without a log, a crash loses the swap.
		before := n.epoch(1, "saved")

		dir = dir.Kill()
		n = open(t, dir, mode)
		crashed := n.epoch(space, "saved")
		n.expect("set k v", "+OK")
		must(t, n.close())
		closed := open(t, dir, mode).epoch(space, "saved")
		if (crashed != before) != want.afterCrash || (closed != crashed) != want.afterClose {
			t.Errorf("with %s the history was %d, then %d after a crash, and %d after a close", mode, before, crashed, closed)
		}
	}
}
