package stream

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var infoCommands = []engine.Spec{
	{Name: "xinfo|stream", Usage: "key [FULL [COUNT count]]", Arity: -3, Flags: engine.ReadOnly, Keys: afterSubcommand, Run: streamInfo},
	{Name: "xinfo|groups", Usage: "key", Arity: 3, Flags: engine.ReadOnly, Keys: afterSubcommand, Run: groupsInfo},
	{Name: "xinfo|consumers", Usage: "key group", Arity: 4, Flags: engine.ReadOnly, Keys: afterSubcommand, Run: consumersInfo},
}

// defaultInfoCount is how many entries, and pending entries, XINFO STREAM FULL lists.
const defaultInfoCount = 10

// field writes a key of a map, whose value the caller writes next.
func (out *replier) field(name string) *replier {
	out.BulkString(name)
	return out
}

func (out *replier) count(n int) { out.Int(int64(n)) }

func (out *replier) intIf(n int64, known bool) {
	if known {
		out.Int(n)
	} else {
		out.Null()
	}
}

func streamInfo(tx *engine.Tx, args [][]byte, reply engine.Reply) error {
	s, err := openExisting(tx, args[2], engine.ErrNoSuchKey)
	options, count := args[3:], int64(defaultInfoCount)
	switch {
	case err != nil, len(options) == 0, len(options) == 1 && arg.Is(options[0], "full"):
	case len(options) == 3 && arg.Is(options[0], "full") && arg.Is(options[1], "count"):
		count, err = arg.Int(options[2])
	default:
		err = subcommandError(args)
	}
	if err != nil {
		return err
	}
	out := newReplier(tx, reply)
	switch {
	case len(options) == 0:
		out.streamHeader(s.stream, 3)
		out.field("groups").count(len(s.groups))
		out.field("first-entry").endEntry(s.stream, oldestFirst)
		out.field("last-entry").endEntry(s.stream, newestFirst)
	case count == 0:
		out.fullStream(s.stream, unlimited)
	case count < 0:
		out.fullStream(s.stream, defaultInfoCount)
	default:
		out.fullStream(s.stream, int(min(count, unlimited)))
	}
	return nil
}

// streamHeader starts a map, of which the caller writes more fields. What only
// Redis reports appears once the stream has used it.
func (out *replier) streamHeader(s *stream, more int) {
	if s.dedup != nil {
		more += 6
	}
	out.Map(7 + more)
	out.field("length").count(s.length)
	out.field("radix-tree-keys").count(s.blocks.len)
	out.field("radix-tree-nodes").count(1 + s.blocks.len)
	out.field("last-generated-id").id(s.last)
	out.field("max-deleted-entry-id").id(s.maxDeleted)
	out.field("entries-added").Int(s.added)
	out.field("recorded-first-entry-id").id(s.firstID())
	if d := s.dedup; d != nil {
		out.field("idmp-duration").Int(d.seconds)
		out.field("idmp-maxsize").Int(d.perProducer)
		out.field("pids-tracked").count(len(d.producers))
		out.field("iids-tracked").count(d.receipts.len)
		out.field("iids-added").Int(d.added)
		out.field("iids-duplicates").Int(d.duplicates)
	}
}

func (out *replier) endEntry(s *stream, order direction) {
	end := s.choose(everything, order, 1)
	for p := range end.all {
		out.entry(p)
		return
	}
	out.Null()
}

func (out *replier) fullStream(s *stream, limit int) {
	out.streamHeader(s, 2)
	out.field("entries").entries(s.choose(everything, oldestFirst, limit))
	out.field("groups").Array(len(s.groups))
	for _, g := range inNameOrder(s.groups) {
		out.Map(7 + min(g.released, 1))
		out.field("name").BulkString(g.name)
		out.progress(s, g)
		out.field("pel-count").count(g.pending.len)
		if g.released > 0 {
			out.field("nacked-count").count(g.released)
		}
		out.field("pending").deliveries(g, pendingQuery{in: everything, count: limit})
		out.field("consumers").Array(len(g.consumers))
		for _, c := range inNameOrder(g.consumers) {
			out.Map(5)
			out.field("name").BulkString(c.name)
			out.field("seen-time").Int(c.seen)
			out.field("active-time").Int(c.active)
			out.field("pel-count").count(c.pending.len)
			out.field("pending").deliveries(g, pendingQuery{in: everything, count: limit, consumer: [][]byte{[]byte(c.name)}})
		}
	}
}

func (out *replier) deliveries(g *group, q pendingQuery) {
	q.write(out, g, 0, func(id ID, d *delivery) {
		out.Array(4 - len(q.consumer))
		out.id(id)
		if len(q.consumer) == 0 {
			out.BulkString(g.ownerName(d))
		}
		out.Int(d.time)
		out.Int(d.count)
	})
}

func (out *replier) progress(s *stream, g *group) {
	out.field("last-delivered-id").id(g.delivered)
	out.field("entries-read").intIf(g.read, g.read != unknown)
	out.field("lag").intIf(s.lag(g.progress))
}

func groupsInfo(tx *engine.Tx, args [][]byte, reply engine.Reply) error {
	s, err := openExisting(tx, args[2], engine.ErrNoSuchKey)
	if err != nil {
		return err
	}
	out := newReplier(tx, reply)
	out.Array(len(s.groups))
	for _, g := range inNameOrder(s.groups) {
		out.Map(6)
		out.field("name").BulkString(g.name)
		out.field("consumers").count(len(g.consumers))
		out.field("pending").count(g.pending.len)
		out.progress(s.stream, g)
	}
	return nil
}

func consumersInfo(tx *engine.Tx, args [][]byte, reply engine.Reply) error {
	_, g, err := openSubcommandGroup(tx, args, engine.ErrNoSuchKey)
	if err != nil {
		return err
	}
	out, now := newReplier(tx, reply), tx.NowMilli()
	out.Array(len(g.consumers))
	for _, c := range inNameOrder(g.consumers) {
		inactive := int64(unknown)
		if c.active != unknown {
			inactive = max(now-c.active, 0)
		}
		out.Map(4)
		out.field("name").BulkString(c.name)
		out.field("pending").count(c.pending.len)
		out.field("idle").Int(max(now-c.seen, 0))
		out.field("inactive").Int(inactive)
	}
	return nil
}
