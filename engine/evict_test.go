package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

const (
	room = 256 << 10
	full = "OOM command not allowed when used memory > 'maxmemory'."
)

var hundredBytes = strings.Repeat("v", 100)

// A cache is a harness with a limit, which all its spaces share.
type cache struct {
	*enginetest.Harness
	t      *testing.T
	limits engine.Limits
}

func newCache(t *testing.T, policy engine.Policy) *cache {
	c := &cache{Harness: enginetest.New(t, probes), t: t}
	c.limits = engine.Limits{Shared: c.Engine.UsedMemory() + room, Samples: 5, LogFactor: 10, DecayMinutes: 1}
	for range enginetest.Spaces {
		c.limits.Spaces = append(c.limits.Spaces, engine.SpaceLimits{Policy: policy})
	}
	c.Engine.SetLimits(c.limits)
	return c
}

func (c *cache) do(format string, args ...any) string {
	return run(c.t, c.Harness, c.Client, fmt.Sprintf(format, args...))
}

// fill sets count keys, and returns the last reply.
func (c *cache) fill(prefix string, count int, options string) (reply string) {
	for i := range count {
		reply = c.do("set %s%d %s %s", prefix, i, hundredBytes, options)
	}
	return reply
}

func (c *cache) present(prefix string, count int) (found int) {
	for i := range count {
		found += number([]byte(c.do("exists %s%d", prefix, i)))
	}
	return found
}

func TestEveryPolicyKeepsTheLimitAndWhatWasJustWritten(t *testing.T) {
	for policy := engine.AllKeysLFU; policy <= engine.VolatileTTL; policy++ {
		for _, tag := range []string{"", "{one}"} {
			c := newCache(t, policy)
			c.fill("lasting", 100, "")
			for i := range 3500 {
				c.do("set %s%d %s ex %d", tag, i, hundredBytes, 100_000-i)
				if i >= 8 && c.do("exists %s%d", tag, i-8) != "1" {
					t.Fatalf("%v lost key %d of %d", policy, i-8, i)
				}
			}
			if over := c.Engine.UsedMemory() - c.limits.Shared; over > 512 || over < -room/50 {
				t.Errorf("%v ended %d bytes over its limit", policy, over)
			}
			expect(t, policy.String()+" keys", int(c.Engine.Counter(engine.Evicted))+c.Client.Space().Usage().Keys, 3600)
			expect(t, policy.String()+" kept those without a TTL", c.present("lasting", 100) == 100, policy >= engine.VolatileLFU)
		}
	}
}

func TestVolatileTTLEvictsTheSoonestDue(t *testing.T) {
	c := newCache(t, engine.VolatileTTL)
	c.fill("late", 500, "ex 10001")
	c.fill("soon", 4000, "ex 10000")
	if kept := c.present("late", 500); kept < 490 {
		t.Errorf("kept %d of 500", kept)
	}
}

func TestFullSpaceRefusesWrites(t *testing.T) {
	for policy, reason := range map[engine.Policy]string{
		engine.NoEviction:  "",
		engine.VolatileLRU: " The policy evicts only keys with a TTL, and none is left.",
	} {
		c := newCache(t, policy)
		expect(t, "set", c.fill("k", 3000, ""), "-"+full+reason)
		expect(t, "multi", multi(t, c.Harness, c.Client, "del k0;set a b"), "-EXECABORT Transaction discarded because of: "+full+reason)
		expect(t, "read", c.do("strlen k0"), "100")
		expect(t, "delete", c.do("del k0 k1 k2 k3 k4 k5 k6 k7 k8 k9"), "10")
		expect(t, "set after it", c.do("set a b"), "+OK")
	}
}

func TestOversizedWriteEvictsNothing(t *testing.T) {
	c := newCache(t, engine.AllKeysLFU)
	c.fill("k", 100, "")
	expect(t, "reply", c.do("set big %s", strings.Repeat("x", c.limits.Shared)), "-"+full+" This write alone is larger than the limit.")
	c.Sweep()
	expect(t, "keys", c.present("k", 100), 100)
}

func TestSpaceThatNeverEvictsTakesRoomFromOneThatDoes(t *testing.T) {
	c := newCache(t, engine.AllKeysLFU)
	c.limits.Spaces[1].Policy = engine.NoEviction
	c.Engine.SetLimits(c.limits)
	for round := range 3 {
		c.Client.Select(0)
		c.fill("page", 3000, "")
		c.Client.Select(1)
		expect(t, "set", c.fill(fmt.Sprint("session", round, ":"), 400, ""), "+OK")
	}
	expect(t, "sessions", c.Client.Space().Usage().Keys, 1200)
}

func TestJanitorEvictsDownToALowerLimitAndLogsIt(t *testing.T) {
	c := newCache(t, engine.AllKeysLRU)
	events := 0
	c.Engine.Listen(engine.EventEvicted, func(engine.Event) { events++ })
	c.fill("k", 1500, "")
	log := &effectCounter{}
	c.Engine.Log().Subscribe(log)
	c.limits.Shared -= room * 3 / 4
	c.Engine.SetLimits(c.limits)
	c.Sweep()
	if over := c.Engine.UsedMemory() - c.limits.Shared; over > 0 || over < -1024 {
		t.Errorf("%d bytes over the limit", over)
	}
	gone := 1500 - c.present("k", 1500)
	expect(t, "events", events, gone)
	expect(t, "effects", log.effects, gone)
}

type effectCounter struct{ effects int }

func (e *effectCounter) Committed(batch engine.Batch) {
	_ = batch.Effects.Each(func(*engine.Effect) error {
		e.effects++
		return nil
	})
}

// hitRate reads keys through the cache, and counts the second half of the reads that are not for a crawl.
func hitRate(t *testing.T, policy engine.Policy, next func(r *rand.Rand, i int) (key int, crawl bool)) float64 {
	const reads = 60_000
	c, r := newCache(t, policy), rand.New(rand.NewPCG(1, 2))
	get, set := c.Call("get k"), c.Call("set k "+hundredBytes)
	var hits, counted int64
	for i := range reads {
		key, crawl := next(r, i)
		get.Args[1] = fmt.Append(nil, key)
		set.Args[1] = get.Args[1]
		before := c.Engine.Counter(engine.Hits)
		c.Client.Run(&engine.Call{Spec: get.Spec, Args: get.Args}, engine.Discard)
		c.Client.PublishFigures()
		hit := c.Engine.Counter(engine.Hits) - before
		if hit == 0 {
			c.Client.Run(&engine.Call{Spec: set.Spec, Args: set.Args}, engine.Discard)
		}
		if i > reads/2 && !crawl {
			hits, counted = hits+hit, counted+1
		}
	}
	return float64(hits) / float64(counted)
}

func TestLFUResistsACrawlAndFollowsRecency(t *testing.T) {
	skewed := func(crawlEvery int) func(*rand.Rand, int) (int, bool) {
		zipf := rand.NewZipf(rand.New(rand.NewPCG(3, 4)), 1.1, 1, 20_000)
		return func(_ *rand.Rand, i int) (int, bool) {
			if key := int(zipf.Uint64()); i < 30_000 || i%crawlEvery != 0 {
				return key, false
			}
			return -i, true
		}
	}
	recent := func(r *rand.Rand, i int) (int, bool) { return i/5 - int(r.ExpFloat64()*800), false }
	loss := func(policy engine.Policy) float64 {
		return hitRate(t, policy, skewed(1e9)) - hitRate(t, policy, skewed(2))
	}
	// Hashes are seeded at random, so each bound is over seven standard deviations from its figure.
	// LFU loses 0.016 to the crawl, and LRU 0.11.
	if lfu, lru := loss(engine.AllKeysLFU), loss(engine.AllKeysLRU); lfu > 0.022 || lru < 0.1 {
		t.Errorf("a crawl cost LFU %.3f of its hit rate, and LRU %.3f", lfu, lru)
	}
	// LFU trails by 0.02 here, mostly because it has yet to finish learning, and would by 0.25 if it never did.
	if lfu, lru := hitRate(t, engine.AllKeysLFU, recent), hitRate(t, engine.AllKeysLRU, recent); lfu < lru-0.04 {
		t.Errorf("where recent keys are favoured LFU hit %.3f, and LRU %.3f", lfu, lru)
	}
}

func TestFrequencyGrowsAndDecays(t *testing.T) {
	c := newCache(t, engine.AllKeysLFU)
	c.do("set k v")
	expect(t, "a new key", c.do("object freq k"), "5")
	c.limits.LogFactor = 0
	c.Engine.SetLimits(c.limits)
	for range 300 {
		c.do("get k")
	}
	expect(t, "after many uses", c.do("object freq k"), "255")
	c.Advance(10 * time.Minute)
	c.Sweep()
	expect(t, "ten minutes later", c.do("object freq k"), "245")
}

func TestIdleTimeOutlastsTheTicks(t *testing.T) {
	c := newCache(t, engine.AllKeysLRU)
	c.do("set k v")
	for second := 1; second <= 40_000; second++ {
		c.Advance(time.Second)
		c.Sweep()
		if second == 5000 {
			expect(t, "idle", c.do("object idletime k"), "5000")
		}
	}
	if idle := number([]byte(c.do("object idletime k"))); idle < 39_400 || idle > 40_600 {
		t.Errorf("idle for %d s", idle)
	}
}

func TestClientsEvictConcurrently(t *testing.T) {
	c := newCache(t, engine.AllKeysLFU)
	var clients sync.WaitGroup
	for n := range 4 {
		client := c.Engine.NewClient(nil)
		clients.Go(func() {
			for i := range 3000 {
				line := fmt.Sprintf("mset a%d-%d %s b%d %s", n, i, strings.Repeat("x", 1+i), i, hundredBytes)
				expect(t, "mset", run(t, c.Harness, client, line), "+OK")
			}
		})
	}
	for range 100 {
		c.Sweep()
	}
	clients.Wait()
	c.Sweep()
	if over := c.Engine.UsedMemory() - c.limits.Shared; over > 0 {
		t.Errorf("%d bytes over the limit", over)
	}
}

func TestTheNodesOwnCommandsEvictNothing(t *testing.T) {
	c := newCache(t, engine.AllKeysLFU)
	c.fill("k", 100, "")
	c.limits.Shared = 1
	c.Engine.SetLimits(c.limits)
	configure := &engine.Spec{Name: "configure", Flags: engine.Local}
	if err := c.Client.Space().Accommodate(&engine.Call{Spec: configure}); err != nil || c.present("k", 100) != 100 {
		t.Errorf("%d of 100 keys are left, error %v", c.present("k", 100), err)
	}
}

func TestKeyWithTheLastPossibleDeadlineIsEvicted(t *testing.T) {
	for policy := engine.VolatileLFU; policy <= engine.VolatileTTL; policy++ {
		c := newCache(t, policy)
		c.fill("volatile", 1, "pxat 9223372036854775807")
		if reply := c.fill("lasting", 5000, ""); !strings.Contains(reply, full) || c.present("volatile", 1) != 0 {
			t.Errorf("%v replied %s, with %d volatile keys left", policy, reply, c.present("volatile", 1))
		}
	}
}
