package stream

import "github.com/brinkcache/brink/engine"

// A replier adds IDs and entries to what a Reply can write.
type replier struct {
	engine.Reply
	scratch []byte
}

func newReplier(tx *engine.Tx, out engine.Reply) replier {
	return replier{out, tx.Scratch(MaxIDLength)[:0]}
}

func (out *replier) id(id ID) { out.Bulk(id.Append(out.scratch)) }

func (out *replier) ids(ids []ID) {
	out.Array(len(ids))
	for _, id := range ids {
		out.id(id)
	}
}

func (out *replier) entry(p position) {
	out.Array(2)
	out.entryParts(p)
}

// entryParts writes an entry's ID and its fields, as two values.
func (out *replier) entryParts(p position) {
	var e Entry
	e.load(p)
	out.id(e.ID)
	out.Array(2 * e.pairs)
	for range e.pairs {
		out.Bulk(e.cutName())
		out.Bulk(e.cutValue(out.scratch))
	}
}

func (out *replier) entries(sel selection) {
	out.Array(sel.count)
	for p := range sel.all {
		out.entry(p)
	}
}

// streams starts the reply of XREAD, which is a map only in RESP3.
func (out *replier) streams(count int) {
	if out.Protocol() == 2 {
		out.Array(count)
	} else {
		out.Map(count)
	}
}

// streamName starts one stream's part of the reply of XREAD.
func (out *replier) streamName(key []byte) {
	if out.Protocol() == 2 {
		out.Array(2)
	}
	out.Bulk(key)
}
