package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
)

func newUnlimited(t *testing.T) *cache {
	c := newCache(t, engine.NoEviction)
	c.limits.Shared = engine.NoLimit
	c.Engine.SetLimits(c.limits)
	return c
}

func TestKeysThatStartAlikeShareTheirStem(t *testing.T) {
	const keys = 20_000
	for _, format := range []string{"tenant:acme:session:%d", "tenant:acme:session:%012d", "tenant/acme/session/a%x"} {
		c := newUnlimited(t)
		for i := range keys {
			c.do("set "+format+" v", 100_000+i)
		}
		if each := c.Client.Space().Usage().Bytes / keys; each > 26 {
			t.Errorf("a key like %s takes %d bytes", format, each)
		}
	}
}

func TestStemmedKeysKeepTheirNames(t *testing.T) {
	const each = 100
	c := newUnlimited(t)
	var names []string
	for family := range 40 { // More than a store has stems for.
		for i := range each {
			names = append(names, fmt.Sprintf("{a}%s:%s", strings.Repeat("f", 3*family), strings.Repeat("7", i%25)+strings.Repeat("x", i/25)))
			c.do("set %s %d", names[len(names)-1], len(names)-1)
		}
	}
	expect(t, "a stem alone, less a byte", c.do("exists {a}fff"), "0")
	for i, name := range names {
		expect(t, name, c.do("get %s", name), fmt.Sprintf(`"%d"`, i))
		switch i % 4 { // Each moves the entry, or leaves a hole that another will be moved to.
		case 0:
			c.do("expire %s 10", name)
		case 1:
			c.do("append %s %s", name, strings.Repeat("v", 300))
		case 2:
			c.do("del %s", name)
		}
	}
	c.Advance(11 * time.Second)
	c.Sweep()
	c.Sweep()
	listed := c.do("keys *")
	for i, name := range names {
		expect(t, name+" is listed", strings.Contains(listed, `"`+name+`"`), i%2 == 1)
		expect(t, name+" exists", c.do("exists %s", name), fmt.Sprint(i%2))
	}
	c.Expect("set "+names[each+3]+" other", "+OK") // The harness undoes and replays it.
}

func TestAQuietStoreShelvesItsTables(t *testing.T) {
	const keys = 12_000
	c := newUnlimited(t)
	var tags []string // of slots in one shard
	for i := 0; len(tags) < 400; i++ {
		if tag := fmt.Sprintf("{%d}", i); engine.SlotOf([]byte(tag)) < 256 {
			tags = append(tags, tag)
		}
	}
	for i := range keys {
		c.do("set %s%d v", tags[i%len(tags)], i)
	}
	before := c.Client.Space().AstrayTableBytes(0)
	c.Sweep()
	c.Sweep()
	if after := c.Client.Space().AstrayTableBytes(0); before == 0 || after != 0 {
		t.Errorf("%d bytes of tables are astray, and %d were", after, before)
	}
	for i := range keys {
		expect(t, "a key", c.do("exists %s%d", tags[i%len(tags)], i), "1")
	}
}
