package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 3, "how many seeds to run")
)

const (
	storm = 30 * time.Second // of faults
	calm  = 8 * time.Second  // after which all must be well

	quotaLimit  = 2000
	quotaWindow = 900 * time.Millisecond
)

// A trial is a world with clients, each of which checks one promise.
type trial struct {
	*world
	owner   *node
	direct  *client
	clients []*client
	actors  []func()
	atEnd   []func()

	written   []time.Duration // when each version of the pair of keys was
	revoked   int64           // no edge may serve a version below this
	restarts  []time.Duration // of the owner, without its data
	reloads   int             // its other restarts
	published int64
	origin    origin
	entries   int64
	windows   []*window
	checked   map[string]int
}

func TestPromises(t *testing.T) {
	resends := 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tr := &trial{world: &world{t: t, random: rand.New(rand.NewPCG(seed, 0))}, checked: map[string]int{}}
			tr.origin.rights = map[int]int{}
			tr.owner = tr.addNode(nil)
			tr.direct = tr.client(tr.owner)
			tr.addNode(tr.addNode(tr.owner))
			tr.addNode(tr.owner)
			tr.actors = []func(){tr.write, tr.revoker(), tr.changeOrigin}
			for _, n := range tr.nodes[1:] {
				tr.actors = append(tr.actors, tr.reader(n), tr.sessionReader(n), tr.writer(n), tr.spender(n),
					tr.loader(n), tr.subscriber(n), tr.tracker(n), tr.watcher(n), tr.blockedReader(n))
				tr.follower(n)
			}
			tr.run()
			resends += tr.checked["resend to a restarted store"]
		})
	}
	if resends == 0 && *seeds > 1 {
		t.Error("no write was answered across a store's restart")
	}
}

func (tr *trial) client(n *node) *client {
	c := &client{node: n}
	tr.clients = append(tr.clients, c)
	return c
}

func (tr *trial) require(promise string, holds bool, details ...any) {
	if tr.checked[promise]++; !holds {
		tr.t.Fatalf("at %v, broken: %s: %v", tr.now, promise, details)
	}
}

func (tr *trial) run() {
	for ; tr.now < storm+calm; tr.now += step {
		if tr.now <= storm {
			tr.injectFaults()
		}
		for _, c := range tr.clients {
			c.connect()
		}
		for _, act := range tr.actors {
			if tr.now < storm+calm-time.Second {
				act()
			}
		}
		for _, n := range tr.nodes {
			n.advance()
		}
		for _, c := range tr.clients {
			c.poll()
		}
	}
	for _, check := range tr.atEnd {
		check()
	}
	tr.checkWindows()
	for _, promise := range []string{
		"staleness", "expiry", "own writes", "exactly once", "no silent gap", "xread", "quota", "revocation ends",
		"no stale fill", "one filler", "no lost message", "tracking", "watch",
	} {
		if tr.checked[promise] == 0 {
			tr.t.Errorf("%s was never put to the test", promise)
		}
	}
}

func (tr *trial) injectFaults() {
	for _, n := range tr.nodes {
		if n == tr.owner {
			tr.troubleOwner()
		} else if tr.chance(20 * time.Second) {
			n.restart()
		}
		switch {
		case n.cable == nil:
		case tr.now == storm:
			n.cable.delay = 20 * time.Millisecond
		case tr.chance(6 * time.Second):
			n.cable.fault()
		case tr.chance(2 * time.Second):
			n.cable.delay = []time.Duration{0, 20, 50, 200, 900}[tr.random.IntN(5)] * time.Millisecond
		}
	}
}

func (tr *trial) troubleOwner() {
	switch {
	case tr.chance(25 * time.Second):
		tr.owner.disk, tr.restarts = nil, append(tr.restarts, tr.now)
	case tr.chance(10 * time.Second):
		tr.reloads++
	case tr.chance(5 * time.Second):
		tr.owner.compact()
		return
	default:
		return
	}
	tr.origin.era++
	tr.owner.restart()
}

func (tr *trial) restartedSince(moment time.Duration) bool {
	return len(tr.restarts) > 0 && tr.restarts[len(tr.restarts)-1] >= moment
}

// write is the owner's own traffic.
func (tr *trial) write() {
	if len(tr.written) == 0 || tr.restartedSince(tr.now) || tr.chance(100*time.Millisecond) {
		tr.direct.now("mset", "a", len(tr.written), "b", len(tr.written))
		tr.written = append(tr.written, tr.now)
	}
	if tr.chance(400 * time.Millisecond) {
		deadline := tr.owner.clock().Add(tr.upTo(300*time.Millisecond) + step).UnixMilli()
		tr.direct.now("set", "session", deadline, "pxat", deadline)
	}
	if tr.chance(50 * time.Millisecond) {
		tr.entries++
		tr.direct.now("xadd", "events", "maxlen", 30, fmt.Sprint("1-", tr.entries), "n", tr.entries)
	}
	if tr.chance(50 * time.Millisecond) {
		tr.published++
		tr.direct.now("publish", "news", tr.published)
	}
	if tr.chance(10 * time.Second) {
		tr.direct.now("del", "events")
	}
	if rest := tr.direct.now("pttl", "quota").(float64); rest > 0 && (len(tr.windows) == 0 || tr.now >= tr.windows[len(tr.windows)-1].end) {
		tr.windows = append(tr.windows, &window{start: tr.now, end: tr.now + time.Duration(rest*float64(time.Millisecond)/tr.owner.rate)})
	}
}

func (tr *trial) revoker() func() {
	c := tr.client(tr.owner)
	return func() {
		if version, sent := int64(len(tr.written)-1), tr.now; c.idle() && tr.chance(time.Second) {
			c.call(func(any, string) {
				tr.revoked = version
				tr.require("revocation ends", tr.now-sent < maxStaleness*115/100)
			}, "waitedges", 0)
		}
	}
}

func (tr *trial) reader(n *node) func() {
	c := tr.client(n)
	var seen int64
	var servedAt time.Duration
	tr.atEnd = append(tr.atEnd, func() { tr.require("recovery", servedAt > storm+calm-2*time.Second && c.idle()) })
	return func() {
		sent, revoked := tr.now, tr.revoked
		if len(c.waiting) > 4 {
			return
		}
		c.call(func(reply any, code string) {
			if code != "" {
				return
			}
			pair := reply.([]any)
			version := number(pair[0])
			tr.require("whole transactions", pair[0] != nil && pair[0] == pair[1], pair)
			tr.require("staleness", tr.fresh(version, sent, maxStaleness), version, sent)
			tr.require("monotonic reads", version >= seen, version, seen)
			tr.require("revocation", version >= revoked, version, revoked)
			seen, servedAt = version, tr.now
		}, "mget", "a", "b")
	}
}

func (tr *trial) sessionReader(n *node) func() {
	c := tr.client(n)
	return func() {
		if sent := tr.owner.clock().UnixMilli(); c.idle() {
			c.call(func(deadline any, _ string) {
				if deadline != nil {
					tr.require("expiry", sent <= number(deadline), sent, deadline)
				}
			}, "get", "session")
		}
	}
}

func (tr *trial) writer(n *node) func() {
	c := tr.client(n)
	own, count := fmt.Sprint("own", len(tr.clients)), 0
	return func() {
		if !c.idle() || !tr.chance(50*time.Millisecond) {
			return
		}
		count++
		once, sent, value, stored := fmt.Sprint(own, ":", count), tr.now, fmt.Sprint(count), false
		reloads := tr.reloads
		c.call(func(reply any, code string) {
			switch code {
			case "":
				tr.require("exactly once", reply == 1.0 && (tr.restartedSince(sent) || tr.direct.now("get", once) == "1"), once, reply)
				tr.checked["resend to a restarted store"] += tr.reloads - reloads
			case "UNKNOWN":
				tr.atEnd = append(tr.atEnd, func() { tr.require("at most once", number(tr.direct.now("get", once)) <= 1, once) })
			case "TRYAGAIN":
				tr.atEnd = append(tr.atEnd, func() { tr.require("not run", tr.direct.now("get", once) == nil, once) })
			}
		}, "incr", once)
		c.call(func(_ any, code string) { stored = code == "" }, "set", own, value)
		c.call(func(reply any, code string) {
			if stored && code == "" && !tr.restartedSince(sent-time.Second) {
				tr.require("own writes", reply == value, reply, value)
			}
		}, "get", own)
	}
}

// follower resumes from its cursor when its node restarts.
func (tr *trial) follower(n *node) {
	c := tr.client(n)
	cursor, next := []any{"0"}, int64(1)
	c.onConnect = func() {
		c.request("follow", func(frame []any) {
			switch frame[0] {
			case "err":
				tr.t.Fatal(frame)
			case "gap":
				next = 0
			case "entry":
				got := number(frame[3].([]any)[1])
				// Until it has seen the stream, it cannot know of one that was deleted.
				tr.require("no silent gap", got == next || next == 0 || len(cursor) == 1, got, next)
				cursor, next = []any{frame[2], frame[4]}, got+1
			}
		}, append([]any{"events"}, cursor...)...)
	}
	tr.atEnd = append(tr.atEnd, func() {
		tr.require("followers catch up", next == tr.entries+1 || tr.direct.now("exists", "events") == 0.0, next, tr.entries)
	})
}

// A window is one of QUOTA's, in true time.
type window struct {
	start, end time.Duration
	admitted   int
}

func (tr *trial) spender(n *node) func() {
	c := tr.client(n)
	return func() {
		// Lulls leave tokens over, for the burst of the next window.
		calls := []int{1, 1, 8}[int(tr.now/(700*time.Millisecond))%3]
		if calls == 1 && !tr.chance(10*time.Millisecond) {
			return
		}
		for sent, i := tr.now, 0; i < calls && len(c.waiting) < 50; i++ {
			c.call(func(reply any, code string) {
				if code != "" || reply.([]any)[0] != 1.0 || len(tr.windows) == 0 {
					return
				}
				if w := tr.windows[len(tr.windows)-1]; sent >= w.start && tr.now < w.end {
					w.admitted++
				}
			}, "quota", "quota", quotaLimit, quotaWindow.Milliseconds())
		}
	}
}

// checkWindows leaves out those in which the owner lost its count, or edges still had tokens from before that.
func (tr *trial) checkWindows() {
windows:
	for _, w := range tr.windows {
		for _, restart := range tr.restarts {
			if restart > w.start-maxStaleness && restart < w.end {
				continue windows
			}
		}
		tr.require("quota", w.admitted <= quotaLimit, *w)
	}
}
