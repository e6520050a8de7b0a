package router

import (
	"slices"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/engine"
)

// A span says how much of a cluster a command concerns.
type span uint8

const (
	oneSlot span = iota
	// eachKey does to several keys what it would do to each, so it can run slot by slot.
	eachKey
	// eachOwner is about something that each owner has of its own.
	eachOwner
	// keyspace is about all keys, so no slot may move while it runs.
	keyspace
)

func spanOf(spec *engine.Spec) span {
	switch spec.Name {
	case "mget", "del", "unlink", "exists", "touch":
		return eachKey
	case "waitedges", "wait", "waitaof", "script|load", "script|exists", "script|show", "script|flush", "script|kill", "function|kill":
		return eachOwner
	case "scan", "keys", "dbsize", "randomkey", "flushdb", "flushall", "swapdb":
		return keyspace
	}
	return oneSlot
}

// maxRounds is how often a command starts over because slots have moved under it.
const maxRounds = 16

const (
	errRestless engine.Error = "TRYAGAIN the command could not cover the whole cluster, because slots kept moving"
	errNoResend engine.Error = "UNKNOWN the command may or may not have been applied: it spans the cluster, so it has no receipt"
	errNoKey    engine.Error = "ERR a flush spans the cluster, so an Idempotency-Key cannot make it run once: send it without one"
)

// A gather runs a command in parts, at the owners of a cluster, and makes one reply of theirs.
type gather struct {
	pending *Pending
	span    span

	rounds     int
	applied    bool             // some of it has changed the data
	emptied    []topology.Slots // by a flush, in its rounds so far
	table      *link.Table
	generation int64
	parts      []*part
	arrived    int // of the parts, from the first
}

type part struct {
	request
	slot engine.Slot
	keys []int // the positions of its keys in the whole command
}

func (g *gather) start() {
	p, upstream := g.pending, g.pending.router.shared.upstream
	g.rounds++
	g.generation, g.table, g.parts, g.arrived = upstream.Generation(), upstream.Table(), nil, 0
	p.router.barred = p.router.barred || g.span > eachKey || !g.table.Cluster()
	switch call := p.Calls[0]; {
	case g.table.Chart == nil: // Its answer comes behind the chart.
		ping := &part{request: request{router: p.router}}
		g.parts = append(g.parts, ping)
		upstream.RoundTrip(func(err error) { (*answerer)(&ping.request).Fail(err) })
	case g.table.Standalone():
		p.gather = nil
		slot, _ := p.router.slotOf(p.Calls)
		p.send(slot)
	case g.span == eachKey:
		g.splitKeys(call.Args)
	case p.Ticket != nil && p.Ticket.Resend:
		(*answerer)(&p.request).Fail(errNoResend)
	case p.Ticket != nil && p.Ticket.Digest != 0 && call.Spec.Flags&engine.Write != 0:
		(*answerer)(&p.request).Refuse(errNoKey)
	case call.Spec.Name == "scan":
		g.startScan(call.Args)
	case g.flushes():
		g.startFlush(call.Args)
	default:
		for _, group := range g.table.Chart.Groups {
			if len(group.Slots) > 0 {
				g.add(group.Slots[0].First, call.Args)
			}
		}
	}
	for _, q := range g.parts {
		if q.Calls != nil {
			q.send(q.slot)
		}
	}
}

func (g *gather) add(slot engine.Slot, args [][]byte) *part {
	p, q := g.pending, &part{slot: slot}
	q.router, q.Space, q.Version, q.Identity = p.router, p.Space, p.Version, p.Identity
	q.Calls, q.Surveys = []engine.Call{{Spec: p.Calls[0].Spec, Args: args}}, g.span > eachKey
	g.parts = append(g.parts, q)
	return q
}

// splitKeys makes the same parts whatever the chart, so that a resend finds their receipts.
func (g *gather) splitKeys(args [][]byte) {
	bySlot := map[engine.Slot]*part{}
	for at := 1; at < len(args); at++ {
		slot := engine.SlotOf(args[at])
		q := bySlot[slot]
		if q == nil {
			q = g.add(slot, args[:1:1])
			if bySlot[slot] = q; g.pending.Ticket != nil {
				q.Ticket = new(*g.pending.Ticket)
				q.Ticket.Session += "\n" + strconv.Itoa(len(g.parts)) // No client's own key has a line break.
			}
		}
		q.Calls[0].Args, q.keys = append(q.Calls[0].Args, args[at]), append(q.keys, at)
	}
}

func (g *gather) cancel() {
	for _, q := range g.parts {
		if q.asked != nil {
			q.router.shared.upstream.Cancel(q.asked)
		}
	}
}

// finish reports whether the Pending has, or will get, its reply with no more help.
func (g *gather) finish() bool {
	p := g.pending
	for ; g.arrived < len(g.parts); g.arrived++ {
		if !g.parts[g.arrived].arrived.Load() {
			return false
		}
		p.router.replyBytes.Add(-int64(g.parts[g.arrived].reply.Size()))
	}
	if p.arrived.Load() {
		return true
	}
	regrouped := g.flushes() && g.noteEmptied()
	if p.err = g.failure(); p.err == nil && (regrouped || g.outdated()) {
		g.applied = g.applied || g.table.Chart != nil && len(g.parts) > 0 && p.Calls[0].Spec.Flags&engine.Write != 0
		if p.err = errRestless; g.rounds < maxRounds {
			p.err = nil
			g.start()
			return p.gather == nil || g.finish()
		}
	}
	if p.err != nil && g.applied {
		p.err = engine.Errorf("UNKNOWN the command was applied to some slots, and for others got %v", p.err)
	}
	if p.err == nil {
		g.merge(&p.reply)
		p.router.replyBytes.Add(int64(p.reply.Size()))
	}
	p.arrived.Store(true)
	return true
}

// outdated reports whether the parts may have missed some slots, or had some twice.
func (g *gather) outdated() bool {
	upstream := g.pending.router.shared.upstream
	switch {
	case g.table.Chart == nil:
		return true
	case g.flushes(): // Each owner has checked its slots.
		return false
	case g.span == keyspace:
		return upstream.Generation() != g.generation
	}
	return g.span == eachOwner && slices.ContainsFunc(g.parts, func(q *part) bool { return upstream.Table().Owner(q.slot) != g.table.Owner(q.slot) })
}

// failure returns the error that stands for the parts', if one must.
func (g *gather) failure() error {
	failed := slices.IndexFunc(g.parts, func(q *part) bool { return q.err != nil })
	if failed < 0 {
		return nil
	}
	answered, spec := slices.IndexFunc(g.parts, func(q *part) bool { return q.err == nil }), g.pending.Calls[0].Spec
	switch {
	case answered < 0: // One that may have run outweighs those that did not.
		failed = max(failed, slices.IndexFunc(g.parts, func(q *part) bool { return strings.HasPrefix(q.err.Error(), "UNKNOWN") }))
	case slices.Contains([]string{"script|show", "script|kill", "function|kill"}, spec.Name): // One owner's answer is enough.
		g.parts = g.parts[answered : answered+1]
		return nil
	case spec.Flags&engine.Write != 0:
		g.applied = true
	}
	return g.parts[failed].err
}
