package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

// A copyTest writes to one engine while it is copied to another.
type copyTest struct {
	*testing.T
	from, to *enginetest.Harness
	random   *rand.Rand
}

func newCopyTest(t *testing.T, seed uint64) *copyTest {
	return &copyTest{t, enginetest.New(t), enginetest.New(t), rand.New(rand.NewPCG(seed, 0))}
}

// run replaces each # in a command with a random number below limit.
func (c *copyTest) run(command string, limit int) {
	for strings.Contains(command, "#") {
		command = strings.Replace(command, "#", fmt.Sprint(c.random.IntN(limit)), 1)
	}
	c.from.Client.Run(c.from.Call(command), engine.Discard)
}

// copy calls write after each piece, and returns the size of the largest.
func (c *copyTest) copy(selection engine.Selection, write func()) (largest int) {
	c.Helper()
	copying := c.from.Engine.NewCopy(selection)
	defer copying.Close()
	replay := func(piece engine.Effects, err error) {
		c.Helper()
		if err == nil {
			err = c.to.Client.Replay(piece)
		}
		if err != nil {
			c.Fatal(err)
		}
		largest = max(largest, len(piece))
	}
	for complete := false; !complete; write() {
		piece, done, err := copying.Next()
		replay(piece, err)
		complete = done
	}
	replay(copying.Cut(func(position engine.Position) {
		if position == 0 {
			c.Error("the copy has no position")
		}
	}))
	c.to.Now = c.from.Now
	return largest
}

func (c *copyTest) expectSame() {
	c.Helper()
	enginetest.Agree(c, "the copy differs", enginetest.Contents(c.to.Engine), enginetest.Contents(c.from.Engine))
}

var twoSpaces = engine.Selection{Spaces: []int{0, 1}, End: engine.Slots}

const padding = "-abcdefghijklmnopqrstuvwxyz-abcdefghijklmnopqrstuvwxyz"

func TestCopyOfLargeKeyUnderWrites(t *testing.T) {
	const size = 8000
	cases := map[string]struct{ fill, writes string }{
		"string": {"append k #" + padding, "setrange k #0 x; append k tail; setbit k #00 1"},
		"hash": {"hset k f# " + padding, "hset k f# #; hdel k f#; hpexpire k # fields 2 f# f#; hpersist k fields 1 f#; " +
			"hincrby k f# 1; hsetex k px # fields 1 f# v"},
		"set": {"sadd k #" + padding, "sadd k #; srem k #" + padding + "; spop k 3"},
		"zset": {"zadd k # #" + padding, "zincrby k -# #" + padding + "; zincrby k # #" + padding + "; zrem k #" + padding +
			"; zpopmin k 3; zpopmax k; zremrangebyscore k # 40; zadd k -inf #; zadd k inf #"},
		"list": {"rpush k #" + padding, "lpush k # #; rpush k #; lpop k 3; rpop k 2; lset k # x; ltrim k 2 -3; " +
			"lrem k -1 #" + padding + "; linsert k before #" + padding + " y; lmove k k left right"},
		"list with scattered removals": {"rpush k #" + padding, "lrem k 0 #" + padding},
		"stream": {"xadd k 1-* f #" + padding, "xadd k 1-* f v; xdel k 1-#; xtrim k minid 1-40; xgroup create k g 0; " +
			"xreadgroup group g c# count 2 streams k >; xack k g 1-#; xadd k maxlen 7900 1-* a b"},
	}
	for name, test := range cases {
		for seed, rare := range []string{"pexpire k 9999999", "swapdb 0 1", "del k", "rename k other", "flushdb"} {
			t.Run(name+"/"+rare, func(t *testing.T) {
				c, writes, pieces := newCopyTest(t, uint64(seed)), strings.Split(test.writes, ";"), 0
				for range size {
					c.run(test.fill, size)
				}
				largest := c.copy(twoSpaces, func() {
					if pieces++; pieces == 3 {
						c.run(rare, 0)
					}
					for range 40 {
						c.run(writes[c.random.IntN(len(writes))], size)
						c.from.Advance(time.Millisecond)
					}
				})
				c.expectSame()
				if seed == 0 && len(writes) > 1 && largest > 100<<10 {
					t.Errorf("one of %d pieces has %d bytes", pieces, largest)
				}
			})
		}
	}
}

func TestCopyOfManyKeysUnderWrites(t *testing.T) {
	const keys = 6000
	for _, tag := range []string{"", "{one}"} {
		writes := strings.Split(strings.ReplaceAll("set @s# "+padding+" px #0; incr @n#; append @s# x; del @n#; rpush @l# #; lpop @l#; "+
			"hincrby @h# f 1; rename @l# @l#; move @n# 1; zincrby @z# 1 m; pexpire @h# #", "@", tag), ";")
		for _, rare := range []string{"ping", "swapdb 0 1", "flushdb"} {
			t.Run(tag+rare, func(t *testing.T) {
				c, pieces := newCopyTest(t, 1), 0
				write := func(count int) {
					for range count {
						c.run(writes[c.random.IntN(len(writes))], keys)
					}
				}
				write(5 * keys)
				c.copy(twoSpaces, func() {
					if pieces++; pieces == 3 {
						c.run(rare, 0)
					}
					write(100)
					c.from.Advance(10 * time.Millisecond)
					c.from.Sweep()
				})
				c.expectSame()
			})
		}
	}
}

func TestCopyOfOneSlot(t *testing.T) {
	c, slot := newCopyTest(t, 1), engine.SlotOf([]byte("a"))
	c.copy(engine.Selection{Spaces: []int{0}, First: slot, End: slot + 1}, func() { c.run("mset {a}1 1 {b}1 1 {d}1 1", 0) })
	c.to.Expect("keys *", c.from.Do("keys {a}*"))
	c.to.Expect("dbsize", "1")
}

// A recordSize adds up the effects in the log.
type recordSize int

func (s *recordSize) Committed(batch engine.Batch) { *s += recordSize(len(batch.Effects)) }

func TestALongNameIsNotRepeatedForEveryFewElements(t *testing.T) {
	const elements, limit = 20_000, 1 << 20 // The name once for every 128 would be 10 MB.
	name := strings.Repeat("n", 64<<10)
	for _, c := range []struct{ add, store string }{
		{"rpush k #", "sort k by nosort store NAME"},
		{"sadd k m#", "sunionstore NAME k"},
		{"zadd k # m#", "zunionstore NAME 1 k"},
		{"hset k f# v", "renamenx k NAME"},
	} {
		for _, move := range []string{"rename k NAME", "copy k NAME", c.store} {
			test := newCopyTest(t, 0)
			for i := range elements {
				test.run(strings.ReplaceAll(c.add, "#", fmt.Sprint(i)), 0)
			}
			var recorded recordSize
			test.from.Engine.Log().Subscribe(&recorded)
			test.run(strings.Replace(move, "NAME", name, 1), 0)
			if recorded < elements || recorded > limit {
				t.Errorf("%s, then %s: the records have %d bytes", c.add, move, recorded)
			}

			test.run("del k", 0)
			pieces := 0
			test.copy(engine.Selection{Spaces: []int{0}, End: engine.Slots}, func() { pieces++ })
			if pieces*len(name) > limit || enginetest.Contents(test.to.Engine) != enginetest.Contents(test.from.Engine) {
				t.Errorf("%s, then %s: the copy, in %d pieces, is too long or differs", c.add, move, pieces)
			}
		}
	}
}
