package linked

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	goclient "github.com/brinkcache/brink/edge/client"
	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/test/proxy"
)

// A nearClient is a Go client with a near cache, behind a proxy.
type nearClient struct {
	*goclient.Client
	node *node
	link *proxy.Proxy
}

func (n *node) dialNear(bytes int) nearClient {
	link := must(proxy.Start(n.HTTPAddr(), 0))(n.t)
	n.t.Cleanup(link.Close)
	c := must(goclient.Dial(n.t.Context(), "ws://"+link.Addr(), goclient.Options{Token: token, NearCacheBytes: bytes}))(n.t)
	n.t.Cleanup(c.Close)
	return nearClient{c, n, link}
}

func (c nearClient) get(key string) string { return c.Do(c.node.t.Context(), "GET", key).String() }

// isHit reports whether a GET replies want without reaching the node.
func (c nearClient) isHit(key, want string) bool {
	before := c.node.figure("cmdstat_get")
	return c.get(key) == want && c.node.figure("cmdstat_get") == before
}

func (c nearClient) awaitHit(key, want string) {
	c.node.t.Helper()
	eventually(c.node.t, key+" is cached as "+want, func() bool { return c.isHit(key, want) })
}

func TestNearCacheSeesOwnWritesAndThoseBeforeWaitEdges(t *testing.T) {
	owner, edge := startBriefPair(t)
	writer := owner.connect()
	for _, n := range []*node{owner, edge} {
		c, ctx := n.dialNear(1<<20), t.Context()
		writer.do("flushall")
		c.awaitHit("k", "(nil)")
		undeclared := command.NewScript("return redis.call('INCR', 'k')")
		for i := 0; i < 60; i += 2 {
			undeclared.Run(ctx, c, nil)
			expectText(t, c.get("k"), fmt.Sprint(i+1))
			c.awaitHit("k", fmt.Sprint(i+1))
			writer.do("incr k")
			writer.expect("waitedges 0", "+OK")
			expectText(t, c.get("k"), fmt.Sprint(i+2))

			c.Do(ctx, "RPUSH", "list", "a")
			must(c.Do(ctx, "LRANGE", "list", 0, -1).List())(t)[0] = command.Value{}
			expectText(t, c.Do(ctx, "LRANGE", "list", 0, -1), "[a]")
			c.Do(ctx, "BLPOP", "list", 0)
			expectText(t, c.Do(ctx, "LRANGE", "list", 0, -1), "[]")
		}
	}
}

func TestNearCacheStopsWithItsLease(t *testing.T) {
	t.Parallel()
	owner := startOwner(t, "max-staleness 500ms")
	writer, c := owner.connect("set k old"), owner.dialNear(1<<20)
	c.awaitHit("k", "old")
	c.link.BlackHole()
	writer.do("set k new")
	writer.expect("waitedges 0", "+OK")
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	expectText(t, c.Do(impatient, "GET", "k"), "(error) context deadline exceeded")
	c.link.Mend()
	c.awaitHit("k", "new")
}

func TestNearCacheHonoursTTLsAndEndsWithItsSession(t *testing.T) {
	t.Parallel()
	owner := startOwner(t)
	writer, c := owner.connect("set k old"), owner.dialNear(1<<20)
	c.awaitHit("k", "old")
	writer.do("client kill skipme yes")
	writer.do("set k new")
	c.awaitHit("k", "new")

	writer.do("set brief v px 700")
	c.get("brief")
	c.link.BlackHole()
	writer.await("exists brief", "0")
	expectText(t, c.get("k"), "new")
	impatient, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if c.Do(impatient, "GET", "brief").String() == "v" {
		t.Error("a key was served past its deadline")
	}
}

func TestNearCacheEvictsTheLeastRecentlyUsed(t *testing.T) {
	t.Parallel()
	owner, value := startOwner(t), strings.Repeat("x", 4000)
	owner.connect("mset a "+value+" b "+value+" c "+value, "set huge "+value+value+value)
	c := owner.dialNear(10_000)
	for _, key := range []string{"a", "b", "a", "c"} {
		c.awaitHit(key, value)
	}
	c.get("huge")
	if !c.isHit("a", value) || !c.isHit("c", value) || c.isHit("b", value) || c.isHit("huge", value+value+value) {
		t.Error("it should hold a and c, and no more")
	}
}

func TestNearCacheGivesUpAHashALeaseBeforeAFieldExpires(t *testing.T) {
	owner, edge := startPair(t)
	for _, n := range []*node{owner, edge} {
		c, ctx := n.dialNear(1<<20), t.Context()
		isHit := func(key string) bool {
			before := n.figure("cmdstat_hlen")
			return c.Do(ctx, "HLEN", key).Err() == nil && n.figure("cmdstat_hlen") == before
		}
		c.Do(ctx, "HSETEX", "lasting", "EX", 36000, "FIELDS", 1, "f", "v")
		eventually(t, "the lasting hash is cached", func() bool { return isHit("lasting") })

		c.Do(ctx, "HSET", "brief", "stays", "v")
		c.Do(ctx, "HSETEX", "brief", "PX", 200, "FIELDS", 1, "f", "v")
		for range 3 {
			hit := isHit("brief")
			if left, _ := c.Do(ctx, "HPTTL", "brief", "FIELDS", 1, "f").Ints(); hit && left[0] > 0 {
				t.Fatal("a hash was cached although a field was about to expire")
			}
		}
	}
}
