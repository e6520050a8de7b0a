package scripts

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts/lua"
)

// maxReplyDepth bounds the nesting of a reply, which a table inside itself would make endless.
const maxReplyDepth = 1000

// elementBytes is about what an element of a reply costs besides its text.
const elementBytes = 8

// reply writes a script's result, by Redis's rules. A few tables that share
// their elements can stand for a huge reply, and a reply cannot be taken back
// half way, so a first pass holds it to the run's limits.
func (w *worker) reply(v lua.Value) {
	if v.IsTable() {
		if w.replyShortList(v) {
			return
		}
		(&resultWriter{worker: w, out: engine.Discard, metered: true}).value(v, 0)
		w.Unmeter()
	}
	(&resultWriter{worker: w, out: w.run.out}).value(v, 0)
}

// replyShortList writes t if it is an array of a few numbers and short strings, as most results are.
func (w *worker) replyShortList(t lua.Value) bool {
	const few, short = 8, 1024
	if w.HasFields(t) {
		return false
	}
	var items [few]lua.Value
	length := 0
	for v := w.GetInt(t, 1); v != lua.Nil; v = w.GetInt(t, length+1) {
		if length == few || v.IsTable() || v.IsString() && len(w.Bytes(v)) > short {
			return false
		}
		items[length] = v
		length++
	}
	r := resultWriter{worker: w, out: w.run.out}
	r.out.Array(length)
	for _, v := range items[:length] {
		r.value(v, 1)
	}
	return true
}

type resultWriter struct {
	*worker
	out     engine.Reply
	metered bool
	size    int
}

func (r *resultWriter) count(bytes int) {
	if r.metered {
		r.size += elementBytes + bytes
		r.Charge(elementBytes)
		r.CheckSize(r.size)
	}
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
		r.out.Int(truncate(v.Float()))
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

// truncate converts as C does on amd64, which Go leaves to the processor.
func truncate(f float64) int64 {
	if math.Abs(f) < 1<<63 {
		return int64(f)
	}
	return math.MinInt64
}

func (r *resultWriter) table(t lua.Value, depth int) {
	if depth > maxReplyDepth {
		r.out.Error("ERR reached lua stack limit")
		return
	}
	if r.HasFields(t) && r.typed(t, depth) {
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
	if v := r.GetField(t, "err"); v.IsString() {
		r.error(string(r.text(v)), depth)
	} else if v := r.GetField(t, "ok"); v.IsString() {
		r.status(r.text(v))
	} else if v := r.GetField(t, "double"); v.IsNumber() {
		r.out.Double(v.Float())
	} else if v := r.GetField(t, "big_number"); v.IsString() {
		r.out.BigNumber(oneLine(r.text(v)))
	} else if v := r.GetField(t, "verbatim_string"); v.IsTable() && r.GetField(v, "format").IsString() && r.GetField(v, "string").IsString() {
		format := [3]byte{' ', ' ', ' '}
		copy(format[:], r.Bytes(r.GetField(v, "format")))
		r.out.Verbatim(string(format[:]), r.text(r.GetField(v, "string")))
	} else if v := r.GetField(t, "map"); v.IsTable() {
		r.out.Map(r.countPairs(v))
		for key, item, cursor := r.Next(v, 0); key != lua.Nil; key, item, cursor = r.Next(v, cursor) {
			r.value(key, depth)
			r.value(item, depth)
		}
	} else if v := r.GetField(t, "set"); v.IsTable() {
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

func (r *resultWriter) status(text []byte) {
	if string(text) == "OK" { // The usual one, without an allocation.
		r.out.Status("OK")
	} else {
		r.out.Status(string(text))
	}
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
