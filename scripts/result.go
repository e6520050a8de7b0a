package scripts

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/number"
)

// maxReplyDepth bounds the nesting of a reply, which a table inside itself would make endless.
const maxReplyDepth = 1000

// elementBytes is about what an element of a reply costs besides its text.
const elementBytes = 8

// smallReply is the size of a reply that takes no more than some microseconds to write.
const smallReply = 4 << 10

// reply writes a script's result, by Redis's rules. A few tables that share
// their elements can stand for a huge reply, and a reply cannot be taken back
// half way, so a first pass holds all but a small one to the run's limits.
func (w *worker) reply(v lua.Value) {
	if v.IsTable() && w.roomAfter(v, smallReply) < 0 {
		if status := w.SoleField(v, w.Name(nameOk)); status.IsString() {
			w.run.out.Status(w.statusText(w.Bytes(status)))
			return
		}
		(&resultWriter{worker: w, out: engine.Discard, metered: true}).value(v, 0)
		w.Unmeter()
	}
	(&resultWriter{worker: w, out: w.run.out}).value(v, 0)
}

// roomAfter takes the size of the table t from room. The result
// is negative unless t fits, and is made of lists, as most results are.
func (w *worker) roomAfter(t lua.Value, room int) int {
	list, isList := w.AsList(t)
	if !isList {
		return -1
	}
	room -= elementBytes * list.Len()
	for i := 0; i < list.Len() && room >= 0; i++ {
		if v := list.At(i); v.IsString() {
			room -= len(w.Bytes(v))
		} else if v.IsTable() {
			room = w.roomAfter(v, room)
		}
	}
	return room
}

// statusText is a conversion that seldom allocates, since a script has few statuses.
func (w *worker) statusText(text []byte) string {
	if len(text) > smallReply {
		return string(text)
	}
	if string(text) != w.lastStatus {
		w.lastStatus = string(text)
	}
	return w.lastStatus
}

type resultWriter struct {
	*worker
	out     engine.Reply
	metered bool
	size    int
}

func (r *resultWriter) count(bytes int) {
	if r.metered {
		r.meter(bytes)
	}
}

func (r *resultWriter) meter(bytes int) {
	r.size += elementBytes + bytes
	r.Charge(elementBytes)
	r.CheckSize(r.size)
}

func (r *resultWriter) text(v lua.Value) []byte {
	text := r.Bytes(v)
	r.count(len(text))
	return text
}

func (r *resultWriter) value(v lua.Value, depth int) {
	r.count(0)
	switch {
	case v.IsNumber():
		r.out.Int(number.Signed(v.Float()))
	case v.IsString():
		r.out.Bulk(r.text(v))
	case v.IsTable():
		r.table(v, depth+1)
	case r.resp3 && (v == lua.True || v == lua.False):
		r.out.Bool(v == lua.True)
	case v == lua.True:
		r.out.Int(1)
	default:
		r.out.Null()
	}
}

func (r *resultWriter) table(t lua.Value, depth int) {
	if depth > maxReplyDepth {
		r.out.Error("ERR reached lua stack limit")
		return
	}
	if list, ok := r.AsList(t); ok {
		r.out.Array(list.Len())
		for i := range list.Len() {
			r.value(list.At(i), depth)
		}
		return
	}
	if r.typed(t, depth) {
		return
	}
	length := 0
	for r.GetInt(t, length+1) != lua.Nil {
		length++
	}
	r.out.Array(length)
	for i := range length {
		r.value(r.GetInt(t, i+1), depth)
	}
}

// typed writes a table whose field says that it is of a type that Lua lacks, if it is one.
func (r *resultWriter) typed(t lua.Value, depth int) bool {
	if v := r.field(t, nameErr); v.IsString() {
		r.error(string(r.text(v)), depth)
	} else if v := r.field(t, nameOk); v.IsString() {
		r.out.Status(r.statusText(r.text(v)))
	} else if v := r.field(t, nameDouble); v.IsNumber() {
		r.out.Double(v.Float())
	} else if v := r.field(t, nameBigNumber); v.IsString() {
		r.out.BigNumber(oneLine(r.text(v)))
	} else if v := r.field(t, nameVerbatim); v.IsTable() && r.field(v, nameFormat).IsString() && r.field(v, nameString).IsString() {
		format := [3]byte{' ', ' ', ' '}
		copy(format[:], r.Bytes(r.field(v, nameFormat)))
		r.out.Verbatim(string(format[:]), r.text(r.field(v, nameString)))
	} else if v := r.field(t, nameMap); v.IsTable() {
		r.out.Map(r.countPairs(v))
		for key, item, cursor := r.Next(v, 0); key != lua.Nil; key, item, cursor = r.Next(v, cursor) {
			r.value(key, depth)
			r.value(item, depth)
		}
	} else if v := r.field(t, nameSet); v.IsTable() {
		r.out.Set(r.countPairs(v))
		for key, _, cursor := r.Next(v, 0); key != lua.Nil; key, _, cursor = r.Next(v, cursor) {
			r.value(key, depth)
		}
	} else {
		return false
	}
	return true
}

// error writes an error that the script returned. If that is its whole reply, the command has failed.
func (r *resultWriter) error(message string, depth int) {
	if depth == 1 && !r.metered {
		r.run.tx.Command().AddFigures(engine.CommandFigures{Failed: 1})
	}
	r.out.Error(r.run.passOn(message))
}

func (r *resultWriter) countPairs(t lua.Value) (pairs int) {
	for key, _, cursor := r.Next(t, 0); key != lua.Nil; key, _, cursor = r.Next(t, cursor) {
		pairs++
	}
	return pairs
}

func oneLine(text []byte) []byte {
	line := make([]byte, len(text))
	for i, c := range text {
		if line[i] = c; c == '\r' || c == '\n' {
			line[i] = ' '
		}
	}
	return line
}
