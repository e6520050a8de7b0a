package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
)

const (
	roomy  = 8 << 20
	noRoom = "-" + string(engine.ErrNoRoom)
)

func newRoomyCache(t *testing.T, policy engine.Policy) *cache {
	c := newCache(t, policy)
	c.limits.Shared = roomy
	c.Engine.SetLimits(c.limits)
	return c
}

// repeated returns the lines of a MULTI, with each # replaced by the line's number.
func repeated(line string, count int) string {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = strings.ReplaceAll(line, "#", fmt.Sprint(i))
	}
	return strings.Join(lines, ";")
}

func TestNoMultiGrowsFarBeyondTheLimit(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	for _, line := range []string{
		"setrange # 200000 x", "setrange # 5000000 x", "setbit # 1600000 1", "bitfield # set u8 1600000 1",
		"bitop not # string", "copy string #", "copy set #", "copy string # db 1",
		"sunionstore # set", "sinterstore # set set", "sdiffstore # set",
		"zunionstore # 1 zset", "zrangestore # zset 0 -1", "geosearchstore # zset fromlonlat 0 0 byradius 1 km",
		"sort set by nosort store #",
	} {
		t.Run(line, func(t *testing.T) {
			c := newRoomyCache(t, engine.NoEviction)
			c.do("set string %s", long)
			c.do("sadd set %s", long)
			c.do("geoadd zset 0 0 %s", long)
			reply := multi(t, c.Harness, c.Client, repeated(line, 100))
			if !strings.Contains(reply, noRoom) || strings.HasPrefix(reply, "["+noRoom) {
				t.Errorf("the first should run, and a later one be refused: %.200s", reply)
			}
			if used := c.Engine.UsedMemory(); used > roomy*5/4 {
				t.Errorf("%d bytes are in use", used)
			}
			c.do("flushall")
			expect(t, "once all is free again", c.do("setrange k 7000000 x"), "7000001")
		})
	}
}

func TestSpareRoomOfAppendsIsCounted(t *testing.T) {
	c := newRoomyCache(t, engine.NoEviction)
	c.do("setrange k 7500000 x")
	expect(t, "append", c.do("append k %s", strings.Repeat("x", 10_000)), noRoom)
	expect(t, "a write inside it", c.do("setbit k 5 1"), "0")
}

func TestWhatATransactionFreesIsRoomAgain(t *testing.T) {
	c := newRoomyCache(t, engine.NoEviction)
	c.do("sadd set %s", strings.Repeat("x", 2<<20))
	if reply := multi(t, c.Harness, c.Client, repeated("sunionstore # set;del #", 20)); strings.Contains(reply, "OOM") {
		t.Errorf("%.200s", reply)
	}
}

func TestGrowthEvictsBeforeItHappens(t *testing.T) {
	c := newRoomyCache(t, engine.AllKeysLRU)
	for i := range roomy / 1000 {
		c.do("setrange k%d 1000 x", i)
	}
	keys := c.Client.Space().Usage().Keys
	expect(t, "more than the limit", c.do("setrange big %d x", roomy), noRoom)
	expect(t, "keys stay after a refusal", c.Client.Space().Usage().Keys > keys-5, true)

	var before int
	c.Engine.Listen(engine.EventString, func(engine.Event) { before = c.Client.Space().Usage().Keys })
	expect(t, "half the limit", c.do("setrange big %d x", roomy/2-1), fmt.Sprint(roomy/2))
	if before == 0 || before > keys*6/10 {
		t.Errorf("%d of %d keys were left when it was written", before, keys)
	}
}

func TestMultiMakesRoomForAllItsArguments(t *testing.T) {
	c := newCache(t, engine.AllKeysLRU)
	c.fill("k", 3000, "")
	multi(t, c.Harness, c.Client, repeated("set # "+strings.Repeat("x", 1000), 100))
	if over := c.Engine.UsedMemory() - c.limits.Shared; over > room/10 {
		t.Errorf("%d bytes over the limit", over)
	}
}

func TestMultiLogsOnlySoMuch(t *testing.T) {
	c := newRoomyCache(t, engine.NoEviction)
	c.Expect("setrange 0 4000000 x", "4000001") // From here on the harness consumes effects.
	reply := multi(t, c.Harness, c.Client, repeated("rename 0 1;rename 1 0", 10))
	if !strings.Contains(reply, "-OOM this transaction has changed more than can be logged") {
		t.Errorf("%.400s", reply)
	}
}
