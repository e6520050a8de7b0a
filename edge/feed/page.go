package feed

import (
	"bytes"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
)

// pageBytes bounds how long a read holds a stream's lock, and how much a slow follower is sent at once.
const pageBytes = 64 << 10

// A Cursor says what a follower has seen of a stream.
type Cursor struct {
	// Epoch is the history that ID belongs to, or zero if that is not known.
	Epoch uint64
	ID    stream.ID
	// Latest stands for all that the stream holds when it is next read.
	Latest bool
}

// A Page is a stream's state at one moment, and a run of its entries.
type Page struct {
	Epoch                uint64 // zero if the key is missing
	First, Last, Trimmed stream.ID
	// Entries are all that the stream has above After, up to and including Until.
	After, Until stream.ID
	Entries      []Entry
	// Err says that the key holds no stream.
	Err error
	// Needs must be released before anyone is told.
	Needs engine.Position
}

// An Entry is a copy of a stream's entry.
type Entry struct {
	ID     stream.ID
	Fields [][]byte // names and values
}

// A step is how a cursor must move before it can take a page's entries.
type step struct {
	from       stream.ID
	gap, reset bool
}

func (c Cursor) stepTo(p *Page) step {
	s := step{from: c.ID}
	switch {
	case c.Latest:
		s.from = p.Last
	case c.Epoch != 0 && (c.Epoch != p.Epoch || p.Last.Less(c.ID)):
		s = step{gap: true, reset: true}
	}
	if s.from.Less(p.Trimmed) {
		s.from, s.gap = p.Trimmed, true
	}
	return s
}

// past returns the cursor of a follower that has taken a page, from an ID on.
func (p *Page) past(from stream.ID) Cursor {
	switch {
	case p.Last.Less(from): // An ID yet to come belongs to no history.
		return Cursor{ID: from}
	case p.Until.Less(from):
		return Cursor{Epoch: p.Epoch, ID: from}
	}
	return Cursor{Epoch: p.Epoch, ID: p.Until}
}

// readPage copies what a follower at the cursor needs next.
func readPage(k *engine.Key, cursor Cursor) *Page {
	r, isStream := stream.Read(k)
	switch {
	case !k.Exists():
		return &Page{}
	case !isStream:
		return &Page{Err: engine.ErrWrongType}
	}
	p := &Page{Epoch: r.Epoch(), First: r.FirstID(), Last: r.LastID(), Trimmed: r.TrimmedID(), Until: r.LastID()}
	p.After = cursor.stepTo(p).from
	size, scratch := 0, k.Tx().Scratch(stream.MaxIDLength)
	for e := range r.After(p.After) {
		if size >= pageBytes {
			p.Until = p.Entries[len(p.Entries)-1].ID
			break
		}
		fields := make([][]byte, 0, 2*e.Len())
		for name, value := range e.Fields(scratch) {
			fields = append(fields, bytes.Clone(name), bytes.Clone(value))
			size += len(name) + len(value) + 2*sliceBytes
		}
		p.Entries = append(p.Entries, Entry{e.ID, fields})
	}
	return p
}

const sliceBytes = 24

func writeID(out engine.Reply, id stream.ID) {
	out.Int(int64(id.Millis))
	out.Int(int64(id.Sequence))
}

func readID(f *frame.Frame) stream.ID {
	return stream.ID{Millis: uint64(f.Int()), Sequence: uint64(f.Int())}
}

// Write writes the cursor as one value.
func (c Cursor) Write(out engine.Reply) {
	out.Array(4)
	out.Int(int64(c.Epoch))
	writeID(out, c.ID)
	out.Bool(c.Latest)
}

// ReadCursor reads what Cursor.Write wrote.
func ReadCursor(f *frame.Frame) Cursor {
	f.Array()
	return Cursor{Epoch: uint64(f.Int()), ID: readID(f), Latest: f.Bool()}
}

// Write writes the page as one value.
func (p *Page) Write(out engine.Reply) {
	ids := [...]stream.ID{p.First, p.Last, p.Trimmed, p.After, p.Until}
	out.Array(3 + 2*len(ids))
	out.Bool(p.Err != nil)
	out.Int(int64(p.Epoch))
	for _, id := range ids {
		writeID(out, id)
	}
	out.Array(3 * len(p.Entries))
	for _, e := range p.Entries {
		writeID(out, e.ID)
		frame.Texts(out, e.Fields)
	}
}

// decodePage reads what Page.Write wrote. Its entries are views of the message.
func decodePage(f *frame.Frame) *Page {
	p := &Page{}
	if f.Array(); f.Bool() {
		p.Err = engine.ErrWrongType
	}
	p.Epoch = uint64(f.Int())
	for _, id := range [...]*stream.ID{&p.First, &p.Last, &p.Trimmed, &p.After, &p.Until} {
		*id = readID(f)
	}
	for range f.Array() / 3 {
		p.Entries = append(p.Entries, Entry{readID(f), engine.CloneArgs(f.Texts(nil))})
	}
	return p
}
