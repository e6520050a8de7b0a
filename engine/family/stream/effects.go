package stream

import (
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// A stream's changes are recorded as "xadd key id field value...", "xdel key id" and these.
const (
	effectHeader = "@xheader" // key epoch last-id max-deleted-id trimmed-id entries-added
	effectTrim   = "@xtrim"   // key first-id last-id
)

const errBadEffect engine.Error = "ERR malformed change record for a stream"

var effectCommands = []engine.Spec{
	effectRow(effectHeader, 7, replayHeader),
	effectRow(effectTrim, 4, replayTrim),
}

func export(k *engine.Key, emit engine.Emit) {
	s := storeAt(k)
	var args [][]byte
	var text []byte // of the ID and the integers among the values
	for e := range (Reader{s.stream}).After(ID{}) {
		text = e.ID.Append(slices.Grow(text[:0], MaxIDLength*(1+e.pairs)))
		args = append(args[:0], text)
		for i := range e.pairs {
			args = append(args, e.cutName(), e.cutValue(text[MaxIDLength*(1+i):cap(text)]))
		}
		emit("xadd", args...)
	}
	s.emitHeader(emit)
}

func (s store) emitHeader(emit engine.Emit) {
	tx := s.tx
	emit(effectHeader, tx.FormatInt(int64(s.epoch)), s.last.text(tx), s.maxDeleted.text(tx), s.trimmed.text(tx), tx.FormatInt(s.added))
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
		e := effect{args: args[2:], valid: !s.missing() || name == effectHeader}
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

func replayHeader(s store, e *effect) {
	h := header{epoch: uint64(e.int(1, math.MaxInt64)), last: e.id(), maxDeleted: e.id(), trimmed: e.id(), added: e.int(math.MinInt64, math.MaxInt64)}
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
