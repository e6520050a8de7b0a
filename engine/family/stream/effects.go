package stream

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// A stream's changes are recorded as "xadd key id field value...", "xdel key id",
// "xack key group id" and these.
const (
	// EffectHeader comes first for every stream.
	EffectHeader = "@xheader" // key epoch last-id max-deleted-id trimmed-id entries-added
	effectTrim   = "@xtrim"   // key first-id last-id

	effectGroup        = "@xgroup"        // key group last-delivered-id entries-read
	effectDropGroup    = "@xdropgroup"    // key group
	effectConsumer     = "@xconsumer"     // key group consumer seen-time active-time
	effectDropConsumer = "@xdropconsumer" // key group consumer
	effectDeliver      = "@xdeliver"      // key group consumer time count id...
	effectRelease      = "@xrelease"      // key group count id...

	effectDedup   = "@xdedup"   // key seconds per-producer added duplicates
	effectReceipt = "@xreceipt" // key id producer token
	effectForget  = "@xforget"  // key last-id
)

// idsPerEffect bounds an effect that makes entries pending.
const idsPerEffect = 32

const errBadEffect engine.Error = "ERR malformed change record for a stream"

var effectCommands = []engine.Spec{
	effectRow(EffectHeader, 7, replayHeader),
	effectRow(effectTrim, 4, replayTrim),
	effectRow(effectGroup, 5, replayGroup),
	effectRow(effectDropGroup, 3, replayDropGroup),
	effectRow(effectConsumer, 6, replayConsumer),
	effectRow(effectDropConsumer, 4, replayDropConsumer),
	effectRow(effectDeliver, -7, replayDeliver),
	effectRow(effectRelease, -5, replayRelease),
	effectRow(effectDedup, 6, replayDedup),
	effectRow(effectReceipt, 5, replayReceipt),
	effectRow(effectForget, 3, replayForget),
}

// An effect reads the arguments that follow the key. They may be a stranger's,
// from RESTORE, so a replay must see that they are valid before it writes.
type effect struct {
	args  [][]byte
	valid bool
}

func effectRow(name string, arity int, replay func(store, *effect)) engine.Spec {
	run := func(tx *engine.Tx, args [][]byte, _ engine.Reply) error {
		s, err := open(tx, args[1])
		if err != nil {
			return err
		}
		e := effect{args: args[2:], valid: !s.missing() || name == EffectHeader}
		if e.valid {
			replay(s, &e)
		}
		if !e.valid {
			return errBadEffect
		}
		return nil
	}
	return engine.Spec{Name: name, Arity: arity, Flags: engine.Write | engine.Internal, Keys: engine.OneKey, Run: run}
}

// require notes a condition, and reports whether all so far have held.
func (e *effect) require(condition bool) bool {
	e.valid = e.valid && condition
	return e.valid
}

func (e *effect) text() (text []byte) {
	text, e.args = e.args[0], e.args[1:]
	return text
}

func (e *effect) id() ID {
	id, err := ParseID(e.text())
	e.require(err == nil)
	return id
}

func (e *effect) int(low, high int64) int64 {
	n, ok := number.ParseInt(e.text())
	e.require(ok && low <= n && n <= high)
	return n
}

// anyInt reads a counter, which a user may have set so high that it has wrapped.
func (e *effect) anyInt() int64 { return e.int(math.MinInt64, math.MaxInt64) }

// group reads the name of a group that must exist.
func (e *effect) group(s store) *group {
	g := s.group(e.text())
	e.require(g != nil)
	return g
}

// consumer reads the names of a group and a consumer that must exist.
func (e *effect) consumer(s store) (g *group, c *consumer) {
	if g = e.group(s); g != nil {
		c = g.consumers[string(e.text())]
	}
	e.require(c != nil)
	return g, c
}

func replayHeader(s store, e *effect) {
	h := header{epoch: uint64(e.int(1, math.MaxInt64)), last: e.id(), maxDeleted: e.id(), trimmed: e.id(), added: e.anyInt()}
	if !s.missing() {
		h.length = s.length
		e.require(!h.last.Less(s.topID()))
	}
	if e.valid {
		s.withHeader(h)
	}
}

func replayTrim(s store, e *effect) {
	if in := (interval{e.id(), e.id()}); e.valid {
		for r := range s.runs(in, oldestFirst) {
			s.trimRun(r)
		}
	}
}

func replayGroup(s store, e *effect) {
	name, p := e.text(), progress{e.id(), e.anyInt()}
	switch g := s.group(name); {
	case !e.valid:
	case g == nil:
		s.createGroup(name, p)
	default:
		s.setProgress(g, p)
	}
}

func replayDropGroup(s store, e *effect) {
	if g := e.group(s); e.valid {
		s.destroyGroup(g)
	}
}

func replayConsumer(s store, e *effect) {
	g, name, a := e.group(s), e.text(), activity{e.int(0, math.MaxInt64), e.int(unknown, math.MaxInt64)}
	if !e.valid {
		return
	}
	if c := g.consumers[string(name)]; c != nil {
		s.setActivity(g, c, a)
	} else {
		s.createConsumer(g, name, a)
	}
}

func replayDropConsumer(s store, e *effect) {
	if g, c := e.consumer(s); e.valid {
		s.deleteConsumer(g, c)
	}
}

func replayDeliver(s store, e *effect) {
	if g, c := e.consumer(s); e.valid {
		replayPending(s, e, g, delivery{owner: c.number, time: e.int(0, math.MaxInt64)})
	}
}

func replayRelease(s store, e *effect) { replayPending(s, e, e.group(s), delivery{owner: nobody}) }

func replayPending(s store, e *effect, g *group, d delivery) {
	d.count = e.int(0, math.MaxInt64)
	ids := make([]ID, 0, idsPerEffect)
	for len(e.args) > 0 {
		ids = append(ids, e.id())
	}
	if e.valid {
		s.deliver(g, d, ids...)
	}
}

func replayDedup(s store, e *effect) {
	if state := (dedupState{e.int(1, maxDedupSeconds), e.int(1, maxPerProducer), e.anyInt(), e.anyInt()}); e.valid {
		s.setDedupState(state)
	}
}

func replayReceipt(s store, e *effect) {
	id, name, token := e.id(), e.text(), e.text()
	if _, known := s.receiptFor(name, token); e.require(s.dedup != nil && !known) {
		s.remember(id, name, token)
	}
}

func replayForget(s store, e *effect) {
	if through := e.id(); e.require(s.dedup != nil) {
		s.forget(through)
	}
}
