package stream

import (
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var claimCommands = []engine.Spec{
	{Name: "xclaim", Usage: "key group consumer min-idle-ms id [id ...] [IDLE ms] [TIME unix-ms] [RETRYCOUNT count] [FORCE] [JUSTID] [LASTID id]",
		Arity: -6, Flags: engine.Write | engine.Fast, Keys: engine.OneKey, Run: xclaim},
	{Name: "xautoclaim", Usage: "key group consumer min-idle-ms start [COUNT count] [JUSTID]",
		Arity: -6, Flags: engine.Write | engine.Fast, Keys: engine.OneKey, Run: xautoclaim},
}

// XAUTOCLAIM's figures are Redis's.
const (
	defaultClaims    = 100
	attemptsPerClaim = 10 // pending entries looked at, for each that COUNT allows
	maxClaims        = math.MaxInt64 / 16
)

// A claim moves pending entries to one consumer.
type claim struct {
	store
	group    *group
	consumer *consumer

	minIdle       int64
	time          int64 // of the new deliveries
	count         int64 // of their deliveries; negative to count this one
	force, justID bool

	claimed []ID
	gone    []ID // were pending, but are no longer in the stream
}

func (c *claim) attempt(id ID) {
	d := c.group.pending.get(id)
	next := delivery{owner: c.consumer.number, time: c.time, count: 1}
	switch {
	case !c.has(id):
		if c.acknowledge(c.group, id) {
			c.gone = append(c.gone, id)
		}
		return
	case d != nil && d.idleFor(c.minIdle, c.tx.NowMilli()):
		next.count = d.count
	case d != nil || !c.force:
		return
	}
	if c.count >= 0 {
		next.count = c.count
	} else if !c.justID {
		next.count = oneMore(next.count)
	}
	c.deliver(c.group, next, id)
	c.activate(c.group, c.consumer)
	c.claimed = append(c.claimed, id)
}

func (c *claim) write(out *replier) {
	if c.justID {
		out.ids(c.claimed)
		return
	}
	out.Array(len(c.claimed))
	for _, id := range c.claimed {
		r := c.find(id)
		out.entry(r.at(r.first))
	}
}

func claimOption(text []byte, option string) (int64, error) {
	n, err := arg.Int(text)
	if err != nil {
		err = engine.Errorf("ERR Invalid %s option argument for XCLAIM", option)
	}
	return n, err
}

// parseOptions reads what follows XCLAIM's IDs, and returns its LASTID.
func (c *claim) parseOptions(args [][]byte) (last ID, err error) {
	now := c.tx.NowMilli()
	c.time, c.count = now, unknown
	for used := 0; err == nil && len(args) > 0; args = args[used:] {
		switch used = 2; {
		case arg.Is(args[0], "force"):
			c.force, used = true, 1
		case arg.Is(args[0], "justid"):
			c.justID, used = true, 1
		case len(args) > 1 && arg.Is(args[0], "idle"):
			c.time, err = claimOption(args[1], "IDLE")
			c.time = now - c.time
		case len(args) > 1 && arg.Is(args[0], "time"):
			c.time, err = claimOption(args[1], "TIME")
		case len(args) > 1 && arg.Is(args[0], "retrycount"):
			c.count, err = claimOption(args[1], "RETRYCOUNT")
		case len(args) > 1 && arg.Is(args[0], "lastid"):
			last, err = ParseID(args[1])
		default:
			return last, engine.Errorf("ERR Unrecognized XCLAIM option %s", engine.Quote(args[0]))
		}
	}
	if c.time < 0 || c.time > now { // The client's clock may differ from ours.
		c.time = now
	}
	return last, err
}

// maxRepeatedIDs bounds XCLAIM, which replies with the whole of an entry each time that it is named.
const maxRepeatedIDs = 100

func countRepeats(ids [][]byte) int {
	distinct := make(map[ID]struct{}, len(ids))
	for _, text := range ids {
		distinct[checkedID(text)] = struct{}{}
	}
	return len(ids) - len(distinct)
}

func xclaim(tx *engine.Tx, args [][]byte, reply engine.Reply) (err error) {
	var c claim
	if c.store, c.group, err = openGroup(tx, args[1], args[2], ""); err != nil {
		return err
	}
	if c.minIdle, err = arg.IntOr(args[4], engine.Error("ERR Invalid min-idle-time argument for XCLAIM")); err != nil {
		return err
	}
	ids := args[5:]
	if end := slices.IndexFunc(ids, notID); end >= 0 {
		ids = ids[:end]
	}
	if len(ids) > maxRepeatedIDs && countRepeats(ids) > maxRepeatedIDs {
		return engine.Errorf("ERR the same IDs are named too often: there may be %d repeats", maxRepeatedIDs)
	}
	last, err := c.parseOptions(args[5+len(ids):])
	if err != nil {
		return err
	}
	if c.group.delivered.Less(last) {
		c.setProgress(c.group, progress{last, c.group.read})
	}
	c.consumer = c.visit(c.group, args[3])
	for _, text := range ids {
		c.attempt(checkedID(text))
	}
	out := newReplier(tx, reply)
	c.write(&out)
	return nil
}

func xautoclaim(tx *engine.Tx, args [][]byte, reply engine.Reply) (err error) {
	c := claim{time: tx.NowMilli(), count: unknown}
	if c.minIdle, err = arg.IntOr(args[4], engine.Error("ERR Invalid min-idle-time argument for XAUTOCLAIM")); err != nil {
		return err
	}
	start, err := parseStart(args[5])
	limit := int64(defaultClaims)
	for options := args[6:]; err == nil && len(options) > 0; options = options[1:] {
		switch {
		case arg.Is(options[0], "justid"):
			c.justID = true
		case len(options) > 1 && arg.Is(options[0], "count"):
			options = options[1:]
			limit, err = arg.IntInOr(options[0], 1, maxClaims, engine.Error("ERR COUNT must be > 0"))
		default:
			err = engine.ErrSyntax
		}
	}
	if err != nil {
		return err
	}
	if c.store, c.group, err = openGroup(tx, args[1], args[2], ""); err != nil {
		return err
	}
	c.consumer = c.visit(c.group, args[3])
	next, d := c.group.pending.lowest(interval{start, maxID})
	for attempts := limit * attemptsPerClaim; d != nil && attempts > 0 && int64(len(c.claimed)+len(c.gone)) < limit; attempts-- {
		c.attempt(next)
		next, d = c.group.pending.lowest(after(next))
	}
	out := newReplier(tx, reply)
	out.Array(3)
	out.id(next)
	c.write(&out)
	out.ids(c.gone)
	return nil
}
