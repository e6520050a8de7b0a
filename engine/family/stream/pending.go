package stream

import (
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var pendingCommands = []engine.Spec{
	{Name: "xack", Usage: "key group id [id ...]", Arity: -4, Flags: engine.Write | engine.Fast, Keys: engine.OneKey, Run: xack},
	{Name: "xnack", Usage: "key group SILENT|FAIL|FATAL IDS count id [id ...] [RETRYCOUNT count] [FORCE]",
		Arity: -7, Flags: engine.Write | engine.Fast, Keys: engine.OneKey, Run: xnack},
	{Name: "xpending", Usage: "key group [[IDLE min-idle-ms] start end count [consumer]]", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: xpending},
}

// openGroup opens a stream and one of its groups. where ends the error if either is missing.
func openGroup(tx *engine.Tx, key, name []byte, where string) (s store, g *group, err error) {
	s, err = open(tx, key)
	if g = s.group(name); err == nil && g == nil {
		err = engine.Errorf("NOGROUP No such key %s or consumer group %s%s", engine.Quote(key), engine.Quote(name), where)
	}
	return s, g, err
}

func xack(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := open(tx, args[1])
	if err != nil {
		return err
	}
	var acknowledged int64
	if g := s.group(args[2]); g != nil {
		acknowledged, err = countIDs(args[3:], func(id ID) bool { return s.acknowledge(g, id) })
	}
	if err == nil {
		out.Int(acknowledged)
	}
	return err
}

// A release is what an XNACK asks for.
type release struct {
	ids    [][]byte
	count  int64 // the deliveries to show from now on, or unknown to keep them
	silent bool  // the last delivery does not count
	force  bool
}

func (r *release) parse(args [][]byte) (err error) {
	switch r.count, r.silent = unknown, arg.Is(args[0], "silent"); {
	case arg.Is(args[0], "fatal"):
		r.count = math.MaxInt64
	case !r.silent && !arg.Is(args[0], "fail"):
		return engine.Error("ERR mode must be SILENT, FAIL, or FATAL")
	}
	for args = args[1:]; err == nil && len(args) > 0; args = args[1:] {
		switch {
		case arg.Is(args[0], "force"):
			r.force = true
		case len(args) > 1 && arg.Is(args[0], "ids"):
			r.ids, err = countedIDs(args[1:], "ERR numids must be a positive integer", "ERR number of IDs doesn't match numids")
			args = args[1+len(r.ids):]
		case len(args) > 1 && arg.Is(args[0], "retrycount"):
			args = args[1:]
			if r.count, err = arg.Int(args[0]); r.count < 0 {
				err = engine.Error("ERR Invalid RETRYCOUNT value, must be >= 0")
			}
		default:
			err = engine.Errorf("ERR Unrecognized XNACK option %s", engine.Quote(args[0]))
		}
	}
	if err == nil && r.ids == nil {
		err = engine.Error("ERR syntax error, expected IDS keyword")
	}
	return err
}

// countedIDs returns the IDs that follow their count, which args start with.
func countedIDs(args [][]byte, badCount, tooFew engine.Error) ([][]byte, error) {
	count, err := arg.Int(args[0])
	switch {
	case err != nil || count < 1:
		return nil, badCount
	case count >= int64(len(args)):
		return nil, tooFew
	}
	return args[1 : 1+count], nil
}

func (r *release) apply(s store, g *group, id ID) bool {
	var count int64
	if d := g.pending.get(id); d != nil {
		count = d.count
	} else if !r.force || !s.has(id) {
		return false
	}
	if r.count != unknown {
		count = r.count
	} else if r.silent {
		count = max(count-1, 0)
	}
	s.deliver(g, delivery{owner: nobody, count: count}, id)
	return true
}

func xnack(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, g, err := openGroup(tx, args[1], args[2], "")
	if err != nil {
		return err
	}
	var r release
	if err := r.parse(args[3:]); err != nil {
		return err
	}
	released, err := countIDs(r.ids, func(id ID) bool { return r.apply(s, g, id) })
	if err == nil {
		out.Int(released)
	}
	return err
}

// A pendingQuery is what the long form of XPENDING asks for.
type pendingQuery struct {
	in       interval
	minIdle  int64
	count    int
	consumer [][]byte // one name, or none
}

func (q *pendingQuery) parse(args [][]byte) (err error) {
	if len(args) < 3 || len(args) > 6 {
		return engine.ErrSyntax
	}
	if arg.Is(args[0], "idle") {
		if q.minIdle, err = arg.Int(args[1]); err != nil {
			return err
		}
		if args = args[2:]; len(args) < 3 {
			return engine.ErrSyntax
		}
	}
	if q.count, err = parseCount(args[2]); err == nil {
		q.in, err = parseInterval(args[0], args[1])
	}
	q.consumer = args[3:]
	return err
}

// each visits the entries that match, and returns how many do.
func (q *pendingQuery) each(g *group, now int64, visit func(ID, *delivery)) (matches int) {
	offer := func(id ID, d *delivery) (more bool) {
		if matches < q.count && d.idleFor(q.minIdle, now) {
			visit(id, d)
			matches++
		}
		return matches < q.count
	}
	if len(q.consumer) == 0 {
		g.pending.within(q.in)(offer)
	} else if c := g.consumers[string(q.consumer[0])]; c != nil {
		c.pending.within(q.in)(func(id ID, _ *struct{}) bool { return offer(id, g.pending.get(id)) })
	}
	return matches
}

func (q *pendingQuery) write(out *replier, g *group, now int64, write func(ID, *delivery)) {
	out.Array(q.each(g, now, func(ID, *delivery) {}))
	q.each(g, now, write)
}

func (g *group) ownerName(d *delivery) string {
	if d.owner == nobody {
		return ""
	}
	return g.numbered[d.owner].name
}

func xpending(tx *engine.Tx, args [][]byte, reply engine.Reply) error {
	var q pendingQuery
	summary := len(args) == 3
	if !summary {
		if err := q.parse(args[3:]); err != nil {
			return err
		}
	}
	_, g, err := openGroup(tx, args[1], args[2], "")
	if err != nil {
		return err
	}
	out, now := newReplier(tx, reply), tx.NowMilli()
	if summary {
		summarisePending(tx, &out, g)
		return nil
	}
	q.write(&out, g, now, func(id ID, d *delivery) {
		out.Array(4)
		out.id(id)
		out.BulkString(g.ownerName(d))
		if d.owner == nobody {
			out.Int(unknown)
		} else {
			out.Int(d.idle(now))
		}
		out.Int(d.count)
	})
	return nil
}

func summarisePending(tx *engine.Tx, out *replier, g *group) {
	out.Array(4)
	out.Int(int64(g.pending.len))
	if g.pending.len == 0 {
		out.Null()
		out.Null()
		out.NullArray()
		return
	}
	first, _ := g.pending.first()
	last, _ := g.pending.last()
	out.id(first)
	out.id(last)
	owners := slices.DeleteFunc(inNameOrder(g.consumers), func(c *consumer) bool { return c.pending.len == 0 })
	out.Array(len(owners))
	for _, c := range owners {
		out.Array(2)
		out.BulkString(c.name)
		out.Bulk(tx.FormatInt(int64(c.pending.len)))
	}
}
