package linked

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	goclient "github.com/brinkcache/brink/edge/client"
	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/edge/ratelimit"
	"github.com/brinkcache/brink/test/proxy"
)

// dialGo returns a Go client, and the proxy between it and the node.
func (n *node) dialGo(space int) (*goclient.Client, *proxy.Proxy) {
	link := must(proxy.Start(n.HTTPAddr(), 0))(n.t)
	n.t.Cleanup(link.Close)
	c := must(goclient.Dial(n.t.Context(), "ws://"+link.Addr(), goclient.Options{Token: token, Space: space}))(n.t)
	n.t.Cleanup(c.Close)
	return c, link
}

func expectText(t *testing.T, got any, want string) {
	t.Helper()
	if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".*") + "$").MatchString(fmt.Sprint(got)) {
		t.Errorf("got %.300v, want %s", got, want)
	}
}

func TestGoClientCommands(t *testing.T) {
	onOwnerAndEdge(t, func(t *testing.T, n *node) {
		c, _ := n.dialGo(3)
		ctx := t.Context()
		expectText(t, c.Do(ctx, "SET", "k", []byte{'a', 0xff}), "OK")
		if got := must(must(n.Space(3))(t).Do(ctx, "GET", "k").Text())(t); got != "a\xff" {
			t.Errorf("got %q", got)
		}
		expectText(t, c.Pipeline(ctx, []any{"ZADD", "z", 1.5, "m"}, []any{"INCR", "z"}, []any{"ZSCORE", "z", "m"}, []any{"GET", "no"}), "[1 (error) WRONGTYPE ... 1.5 (nil)]")
		expectText(t, c.Multi(ctx, []any{"HSET", "h", "f", 1}, []any{"INCR", "h"}, []any{"HGETALL", "h"}), "[1 (error) WRONGTYPE ... [f 1]]")
		expectText(t, c.Multi(ctx, []any{"DEL", "h"}, []any{"GET"}), "(error) EXECABORT ... for 'get' command")
		expectText(t, must(c.Do(ctx, "HGETALL", "h").Map())(t), "map[f:1]")
		expectText(t, c.Do(ctx, "SELECT", 0), "(error) ERR SELECT needs ...")
		nested := command.NewScript("local t = {ARGV[1]} for i = 1, 11 do t = {t} end return t")
		expectText(t, nested.Run(ctx, c, nil, 7), "[[[[[[[[[[[[7]]]]]]]]]]]]")
		c.Close()
		expectText(t, c.Do(ctx, "PING"), "(error) the client is closed")
	})
}

func TestGoClientDialNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	n := startOwner(t)
	for want, options := range map[string]goclient.Options{"WRONGPASS ...": {Token: "wrong"}, "ERR DB index is out of range": {Token: token, Space: 99}} {
		_, err := goclient.Dial(t.Context(), n.WebSocketURL(), options)
		expectText(t, err, want)
	}
	_, dead := n.dialGo(0)
	dead.Cut()
	must(goclient.Dial(t.Context(), "ws://"+dead.Addr()+","+n.WebSocketURL(), goclient.Options{Token: token}))(t).Close()
}

func TestGoClientKnowsEveryBlockingCommand(t *testing.T) {
	t.Parallel()
	for _, row := range must(startOwner(t).Do(t.Context(), "COMMAND").List())(t) {
		parts := must(row.List())(t)
		if strings.Contains(parts[2].String(), "blocking") && !command.MayWait([][]byte{[]byte(parts[0].String()), []byte("BLOCK")}) {
			t.Errorf("%v would hold up the shared socket", parts[0])
		}
	}
}

func TestGoClientRunsEachCommandOnceAcrossBrokenSockets(t *testing.T) {
	t.Parallel()
	n := startOwner(t)
	c, link := n.dialGo(1)
	var callers sync.WaitGroup
	var count atomic.Int64
	var stop atomic.Bool
	for range 20 {
		callers.Go(func() {
			for ; !stop.Load(); count.Add(1) {
				if err := c.Do(t.Context(), "INCR", "n").Err(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for range 3 {
		before := count.Load()
		eventually(t, "calls are answered", func() bool { return count.Load() > before+100 })
		link.LoseReplies()
		time.Sleep(5 * time.Millisecond)
		link.Mend()
	}
	stop.Store(true)
	callers.Wait()
	expectText(t, c.Do(t.Context(), "GET", "n"), fmt.Sprint(count.Load()))
}

func TestGoClientSaysWhatItKnowsOfALostCommand(t *testing.T) {
	t.Parallel()
	n := startOwner(t)
	c, link := n.dialGo(0)
	link.LoseReplies()
	expectText(t, c.Do(t.Context(), "INCR", "n"), "(error) UNKNOWN ...")
	expectText(t, c.Do(t.Context(), "INCR", "n"), "(error) TRYAGAIN ...")
	link.Mend()
	eventually(t, "it is connected again", func() bool { return c.Do(t.Context(), "GET", "n").String() == "1" })
}

func TestGoClientBlockingCommandsHoldUpNoOne(t *testing.T) {
	onOwnerAndEdge(t, func(t *testing.T, n *node) {
		c, _ := n.dialGo(0)
		ctx, cancel := context.WithCancel(t.Context())
		replies := make(chan command.Value)
		for range 2 {
			go func() { replies <- c.Do(ctx, "BLPOP", "jobs", 0) }()
		}
		n.awaitFigure("blocked_clients", 2)
		c.Do(ctx, "RPUSH", "jobs", "first")
		expectText(t, <-replies, "[jobs first]")
		cancel()
		expectText(t, <-replies, "(error) context canceled")
		expectText(t, c.Pipeline(t.Context(), []any{"RPUSH", "jobs", "second"}, []any{"BLPOP", "jobs", 0}), "[1 [jobs second]]")
	})
}

func TestGoClientFeedsCarryOnAtANewNode(t *testing.T) {
	t.Parallel()
	first, second, ctx := startOwner(t), startOwner(t), t.Context()
	c, link := first.dialGo(0)
	entries, stopEntries := iter.Pull2(c.Follow(ctx, "s", "0"))
	defer stopEntries()
	lengths, stopLengths := iter.Pull(c.Watch(ctx, "XLEN", "s"))
	defer stopLengths()
	news := must(c.PSubscribe(ctx, "n*"))(t)
	expectNext := func(entry, length string) {
		t.Helper()
		got, err, _ := entries()
		expectText(t, must(got, err)(t), entry)
		value, _ := lengths()
		expectText(t, value, length)
	}

	first.Do(ctx, "XADD", "s", "5-1", "f", "a")
	expectNext("{5-1 [f a] false false}", "1")
	link.Cut()
	first.Do(ctx, "XADD", "s", "6-1", "f", "b")
	first.Do(ctx, "PUBLISH", "news", "kept")
	link.Mend()
	expectNext("{6-1 [f b] false false}", "2")
	expectText(t, must(news.Next(ctx))(t), "{n* news kept}")

	second.Do(ctx, "XADD", "s", "1-1", "f", "c")
	link.Retarget(second.HTTPAddr())
	link.Mend()
	expectNext("{1-1 [f c] true true}", "(error) STALE ...")
	value, _ := lengths()
	expectText(t, value, "1")
	if _, err := news.Next(ctx); !errors.Is(err, goclient.ErrMissed) {
		t.Errorf("got %v", err)
	}
	second.Do(ctx, "PUBLISH", "news", "again")
	expectText(t, must(news.Next(ctx))(t), "{n* news again}")
	news.Close()
	if _, err := news.Next(ctx); !errors.Is(err, goclient.ErrClosed) {
		t.Errorf("got %v", err)
	}
	for value := range c.Watch(ctx, "INCR", "n") {
		expectText(t, value, "(error) ERR only a command that reads ...")
	}
}

func TestGoClientSlowFollowerMissesNothing(t *testing.T) {
	t.Parallel()
	const count = 400
	n, ctx := startOwner(t), t.Context()
	c, _ := n.dialGo(0)
	for i := range count {
		n.Do(ctx, "XADD", "s", i+1, "f", strings.Repeat("x", 64<<10))
	}
	seen := 0
	for entry, err := range c.Follow(ctx, "s", "0") {
		if seen++; seen == 1 {
			n.awaitFigure("followed_streams", 0) // The client has stopped what it had no room for.
		}
		expectText(t, must(entry.ID, err)(t), fmt.Sprint(seen, "-0"))
		if seen == count {
			break
		}
	}
}

func TestRememberLoadsOnceAmongAllNodes(t *testing.T) {
	owner, edge := startPair(t)
	c, _ := edge.dialGo(0)
	ctx, caches := t.Context(), []*command.Cache{command.NewCache(owner), command.NewCache(edge), command.NewCache(c)}
	_, err := caches[2].Remember(ctx, "k", time.Hour, func(context.Context) (string, error) { return "", errors.New("no origin") })
	expectText(t, err, "no origin")

	var loads atomic.Int64
	var callers sync.WaitGroup
	for i := range 30 {
		callers.Go(func() {
			value, err := caches[i%3].Remember(ctx, "k", time.Hour, func(context.Context) (string, error) {
				time.Sleep(20 * time.Millisecond)
				return fmt.Sprint("load ", loads.Add(1)), nil
			})
			expectText(t, fmt.Sprint(value, " ", err), "load 1 <nil>")
		})
	}
	callers.Wait()

	value := must(caches[0].Remember(ctx, "changed", time.Hour, func(context.Context) (string, error) {
		return "old", edge.Do(ctx, "DEL", "changed").Err()
	}))(t)
	expectText(t, fmt.Sprint(value, " ", owner.Do(ctx, "GET", "changed")), "old (nil)")
}

func TestEveryPolicyLimits(t *testing.T) {
	_, edge := startPair(t)
	const day = 24 * time.Hour
	for i, policy := range []ratelimit.Policy{
		ratelimit.Quota(3, day), ratelimit.FixedWindow(3, 1000*day), ratelimit.SlidingWindow(3, 1000*day),
		ratelimit.SlidingLog(3, day), ratelimit.TokenBucket(3, 1, day), ratelimit.GCRA(3, 1, day),
	} {
		limiter, got := ratelimit.New(edge, fmt.Sprint("api", i), policy), ""
		for _, cost := range []int64{2, 2, 4, 1} {
			d := must(limiter.AllowN(t.Context(), "ann", cost))(t)
			got += fmt.Sprint(d.Allowed, d.Remaining, min(max(int(d.RetryAfter), -1), 1), d.Reset > 0, "; ")
		}
		expectText(t, got, "true 1 0 true; false 1 1 true; false 1 -1 true; true 0 0 true; ")
	}
}

func TestMiddlewareSetsTheStandardHeaders(t *testing.T) {
	t.Parallel()
	c, _ := startOwner(t).dialGo(0)
	handler := ratelimit.New(c, "api", ratelimit.Quota(1, time.Hour)).Middleware(ratelimit.ByAddress, http.NotFoundHandler())
	serve := func(address string) string {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
		r.RemoteAddr = address
		handler.ServeHTTP(w, r)
		return fmt.Sprint(w.Code, w.Header().Values("RateLimit-Policy"), w.Header().Values("RateLimit"), w.Header().Values("Retry-After"))
	}
	expectText(t, serve("[2001:db8::1]:1"), `404 ["api";q=1;w=3600] ["api";r=0;t=3600] []`)
	expectText(t, serve("[2001:db8::2]:2"), `429 ["api";q=1;w=3600] ["api";r=0;t=3...] [3...]`)
	expectText(t, serve("192.0.2.1:1"), "404 ...")
	c.Close()
	expectText(t, serve("192.0.2.2:1"), "503 [] [] []")
}
