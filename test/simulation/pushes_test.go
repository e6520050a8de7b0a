package simulation

import (
	"fmt"
	"time"

	"github.com/brinkcache/brink/edge/link"
)

// pushBound is how long a pushed value can be stale. A lease's end is noticed at the next tick.
const pushBound = maxStaleness + link.TickInterval + 2*step

// fresh reports whether a version of the pair of keys was the latest within a bound.
func (tr *trial) fresh(version int64, at, bound time.Duration) bool {
	return int(version) == len(tr.written)-1 || at-tr.written[version+1] <= bound
}

// subscriber gets every message from its confirmation on, until it is disconnected.
func (tr *trial) subscriber(n *node) func() {
	c := tr.client(n)
	var (
		subscribed bool
		next       int64 // at most, until the first message
		heard      bool
	)
	c.onConnect = func() { subscribed, heard = false, false }
	c.onPush = func(push []any) {
		if push[0] == "subscribe" {
			subscribed, next = true, tr.published+1
			return
		}
		got := number(push[2])
		tr.require("no lost message", got == next || got < next && !heard, got, next)
		next, heard = got+1, true
	}
	tr.atEnd = append(tr.atEnd, func() { tr.require("subscribers catch up", next == tr.published+1, next, tr.published) })
	return func() {
		if !subscribed && c.idle() {
			c.call(func(any, string) {}, "subscribe", "news")
		}
	}
}

// tracker has a near cache of one key.
func (tr *trial) tracker(n *node) func() {
	c := tr.client(n)
	var cached any
	c.onConnect = func() {
		cached = nil
		c.call(func(any, string) {}, "client", "tracking", "on")
	}
	c.onPush = func([]any) { cached = nil }
	return func() {
		if cached != nil {
			tr.require("tracking", tr.fresh(number(cached), tr.now, pushBound), cached)
		} else if c.idle() {
			c.call(func(reply any, _ string) { cached = reply }, "get", "a")
		}
	}
}

// watcher starts again whenever its watch has ended.
func (tr *trial) watcher(n *node) func() {
	c := tr.client(n)
	var (
		watching    bool
		shown, seen int64 = -1, 0
		shownAt     time.Duration
	)
	c.onConnect = func() { watching, shown, seen = false, -1, 0 }
	tr.atEnd = append(tr.atEnd, func() { tr.require("watchers catch up", int(shown) == len(tr.written)-1, shown) })
	hear := func(frame []any) {
		switch frame[0] {
		case "err":
			watching, shown, seen = false, -1, 0
		case "value":
			pair := frame[2].([]any)
			shown, shownAt = number(pair[0]), tr.now
			tr.require("watches are whole and in order", pair[0] != nil && pair[0] == pair[1] && shown >= seen, pair, seen)
			seen = shown
		}
	}
	return func() {
		if !watching {
			watching = true
			c.request("watch", hear, []any{"mget", "a", "b"})
		} else if shown >= 0 {
			tr.require("watch", tr.fresh(shown, tr.now, pushBound), shown, shownAt)
		}
	}
}

// blockedReader goes through the stream with XREAD BLOCK, and skips only what has been removed.
func (tr *trial) blockedReader(n *node) func() {
	c := tr.client(n)
	var last int64
	tr.atEnd = append(tr.atEnd, func() {
		// It stops asking when the writer stops, so it may lack what came during its last call.
		tr.require("blocked readers catch up", last == tr.entries || c.idle() && last > tr.entries-10 || tr.direct.now("exists", "events") == 0.0, last, tr.entries)
	})
	return func() {
		if !c.idle() || tr.now < storm && !tr.chance(20*time.Millisecond) {
			return
		}
		c.call(func(reply any, code string) {
			if code != "" {
				return
			}
			for _, entry := range reply.(map[string]any)["events"].([]any) {
				got := number(entry.([]any)[1].([]any)[1])
				if got != last+1 {
					kept := tr.direct.now("xrange", "events", fmt.Sprint("1-", last+1), fmt.Sprint("1-", got-1))
					tr.require("xread skips nothing", got > last && len(kept.([]any)) == 0, got, last)
				}
				tr.checked["xread"]++
				last = got
			}
		}, "xread", "block", 0, "streams", "events", fmt.Sprint("1-", last))
	}
}
