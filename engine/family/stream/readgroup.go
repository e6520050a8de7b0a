package stream

import (
	"math"

	"github.com/brinkcache/brink/engine"
)

var readGroupCommands = []engine.Spec{
	{Name: "xreadgroup", Usage: "GROUP group consumer [COUNT count] [BLOCK ms] [CLAIM min-idle-ms] [NOACK] STREAMS key [key ...] id|> [id|> ...]",
		Arity: -7, Flags: engine.Write | engine.Blocking, FindKeys: findStreams, Run: xreadgroup},
}

// A share is what an XREADGROUP gets from one stream. All shares are taken
// before any is written, because the reply starts with how many there are.
type share struct {
	store
	group *group
	after ID // of the consumer's own pending entries; maxID for new ones

	again []redelivery
	fresh selection
}

// A redelivery is a pending entry, as it was before it was given out again.
type redelivery struct {
	id ID
	delivery
}

func (sh *share) history() bool { return sh.after != maxID }

func (sh *share) replies() bool { return sh.history() || len(sh.again)+sh.fresh.count > 0 }

func (sh *share) open(tx *engine.Tx, key, group, id []byte) (err error) {
	if sh.store, sh.group, err = openGroup(tx, key, group, " in XREADGROUP with GROUP option"); err != nil {
		return err
	}
	switch string(id) {
	case ">":
		sh.after = maxID
	case "$", "+":
		err = engine.Errorf("ERR The %[1]s ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer "+
			"by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", id)
	default:
		sh.after, err = ParseID(id)
	}
	return err
}

func xreadgroup(tx *engine.Tx, args [][]byte, reply engine.Reply) error {
	r := reading{grouped: true}
	if err := r.parse(tx, args[1:]); err != nil {
		return err
	}
	shares, replies := make([]share, 0, fewStreams), 0
	for i, key := range r.keys {
		shares = append(shares, share{})
		if err := shares[i].open(tx, key, r.group, r.ids[i]); err != nil {
			return err
		}
	}
	for i := range shares {
		if shares[i].take(&r); shares[i].replies() {
			replies++
		}
	}
	switch {
	case replies > 0:
		out := newReplier(tx, reply)
		out.streams(replies)
		for i := range shares {
			if sh := &shares[i]; sh.replies() {
				out.streamName(r.keys[i])
				sh.write(&out, r.claims)
			}
		}
	case r.blocks:
		for i := 0; r.claims && tx.MayBlock() && i < len(shares); i++ {
			shares[i].awaitIdle(r.minIdle)
		}
		return tx.Block(engine.Wait{Keys: r.keys, For: engine.TypeStream, OrGone: true, Timeout: r.timeout}, reply)
	default:
		reply.NullArray()
	}
	return nil
}

func (sh *share) take(r *reading) {
	g, now := sh.group, sh.tx.NowMilli()
	switch {
	case sh.history():
		sh.chooseOwn(g.consumers[string(r.consumer)], r.count)
	case r.claims:
		sh.chooseIdle(r.minIdle, r.count)
		fallthrough
	default:
		sh.fresh = sh.choose(after(g.delivered), oldestFirst, r.count-len(sh.again))
	}
	if sh.tx.Retrying() && !sh.replies() {
		return // A write would wake the other waiters, and theirs this one.
	}
	c := sh.visit(g, r.consumer)
	for _, again := range sh.again {
		if sh.has(again.id) {
			sh.deliver(g, delivery{owner: c.number, time: now, count: oneMore(again.count)}, again.id)
		}
	}
	if sh.fresh.count > 0 {
		sh.takeFresh(delivery{owner: c.number, time: now, count: 1}, r.noAck)
	}
	if !sh.history() && (len(sh.again) > 0 || sh.fresh.count > 0 && !r.noAck) {
		sh.activate(g, c)
	}
}

// oneMore counts a delivery. XNACK FATAL sets the highest count, which stays.
func oneMore(count int64) int64 { return min(count, math.MaxInt64-1) + 1 }

func (sh *share) chooseOwn(c *consumer, limit int) {
	if c == nil {
		return
	}
	for id := range c.pending.within(after(sh.after)) {
		if sh.again = append(sh.again, redelivery{id, *sh.group.pending.get(id)}); len(sh.again) == limit {
			return
		}
	}
}

// claimable iterates over the pending entries that are still in the stream, longest idle first.
func (sh *share) claimable(yield func(redelivery) bool) {
	for _, id := range sh.pendingByTime(sh.group).within(everything) {
		if sh.has(*id) && !yield(redelivery{*id, *sh.group.pending.get(*id)}) {
			return
		}
	}
}

func (sh *share) chooseIdle(minIdle int64, limit int) {
	for candidate := range sh.claimable {
		if len(sh.again) == limit || !candidate.idleFor(minIdle, sh.tx.NowMilli()) {
			return
		}
		sh.again = append(sh.again, candidate)
	}
}

// awaitIdle has the stream's waiters tried again when an entry will have been idle long enough.
func (sh *share) awaitIdle(minIdle int64) {
	for oldest := range sh.claimable {
		sh.wakeAfter(oldest.time + min(minIdle, math.MaxInt64-oldest.time) - 1)
		return
	}
}

func (sh *share) takeFresh(d delivery, noAck bool) {
	p, first := sh.group.progress, sh.firstID()
	batch := make([]ID, 0, idsPerEffect)
	for entry := range sh.fresh.all {
		id := entry.id()
		if p = sh.advanced(p, id, first); noAck {
			continue
		}
		if len(batch) == idsPerEffect {
			sh.deliver(sh.group, d, batch...)
			batch = batch[:0]
		}
		batch = append(batch, id)
	}
	if !noAck {
		sh.deliver(sh.group, d, batch...)
	}
	sh.setProgress(sh.group, p)
}

func (sh *share) write(out *replier, claims bool) {
	write := func(p position, idle, deliveries int64) {
		if !claims || sh.history() {
			out.entry(p)
			return
		}
		out.Array(4)
		out.entryParts(p)
		out.Int(idle)
		out.Int(deliveries)
	}
	out.Array(len(sh.again) + sh.fresh.count)
	for _, again := range sh.again {
		if r := sh.find(again.id); r.len() > 0 {
			write(r.at(r.first), again.idle(sh.tx.NowMilli()), again.count)
			continue
		}
		out.Array(2)
		out.id(again.id)
		out.NullArray()
	}
	for p := range sh.fresh.all {
		write(p, 0, 0)
	}
}
