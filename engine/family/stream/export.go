package stream

import (
	"slices"

	"github.com/brinkcache/brink/engine"
)

func export(k *engine.Key, emit engine.Emit) {
	for x := (exporter{}); !x.Next(k, emit); {
	}
}

// An exporter's partial copy is the entries up to an ID. All else about the stream comes with the last of them.
type exporter struct {
	started bool
	copied  ID
	args    [][]byte
	text    []byte // of the ID and the integers among the values
}

func newExporter() engine.Exporter { return new(exporter) }

// entriesPerPiece is few, because entries can be large.
const entriesPerPiece = 32

func (x *exporter) Next(k *engine.Key, emit engine.Emit) (whole bool) {
	s, left := storeAt(k), entriesPerPiece
	if !x.started {
		x.started = true
		s.emitHeader(emit, header{epoch: s.epoch}) // Or the first entry would draw an epoch of its own.
	}
	for e := range (Reader{s.stream}).After(x.copied) {
		x.text = e.ID.Append(slices.Grow(x.text[:0], MaxIDLength*(1+e.pairs)))
		x.args, x.copied = append(x.args[:0], x.text), e.ID
		for i := range e.pairs {
			x.args = append(x.args, e.cutName(), e.cutValue(x.text[MaxIDLength*(1+i):cap(x.text)]))
		}
		emit("xadd", x.args...)
		if left--; left == 0 {
			return false
		}
	}
	s.exportState(emit)
	return true
}

func (x *exporter) Follow(command string, args [][]byte, emit engine.Emit) bool {
	switch command {
	case "xdel", effectTrim:
		emit(command, args...)
	case EffectHeader: // XSETID can move the last ID back, and later entries then come before the copied ones.
		last, _ := ParseID(args[1])
		return !last.Less(x.copied)
	}
	return true
}

func (s store) exportState(emit engine.Emit) {
	s.emitHeader(emit, s.header)
	for _, g := range inNameOrder(s.groups) {
		s.emitGroup(emit, g)
		for _, c := range inNameOrder(g.consumers) {
			s.emitConsumer(emit, g, c)
		}
		for id, d := range g.pending.within(everything) {
			s.emitPending(emit, g, *d, id)
		}
	}
	if s.dedup != nil {
		s.emitDedup(emit)
		for id, r := range s.dedup.receipts.within(everything) {
			emit(effectReceipt, id.text(s.tx), s.text(r.producer), s.text(r.token))
		}
	}
}

func (s store) emitHeader(emit engine.Emit, h header) {
	tx := s.tx
	s.emit(emit, EffectHeader, tx.FormatInt(int64(h.epoch)), h.last.text(tx), h.maxDeleted.text(tx), h.trimmed.text(tx), tx.FormatInt(h.added))
}

func (s store) emitGroup(emit engine.Emit, g *group) {
	s.emit(emit, effectGroup, s.text(g.name), g.delivered.text(s.tx), s.tx.FormatInt(g.read))
}

func (s store) emitConsumer(emit engine.Emit, g *group, c *consumer) {
	s.emit(emit, effectConsumer, s.text(g.name), s.text(c.name), s.tx.FormatInt(c.seen), s.tx.FormatInt(c.active))
}

func (s store) emitPending(emit engine.Emit, g *group, d delivery, ids ...ID) {
	command, args := effectRelease, append(s.tx.Views(4+len(ids)), s.text(g.name))
	if d.owner != nobody {
		command, args = effectDeliver, append(args, s.text(g.ownerName(&d)), s.tx.FormatInt(d.time))
	}
	args = append(args, s.tx.FormatInt(d.count))
	for _, id := range ids {
		args = append(args, id.text(s.tx))
	}
	emit(command, args...)
}

func (s store) emitDedup(emit engine.Emit) {
	tx, d := s.tx, s.dedup
	s.emit(emit, effectDedup, tx.FormatInt(d.seconds), tx.FormatInt(d.perProducer), tx.FormatInt(d.added), tx.FormatInt(d.duplicates))
}

// emit spares the allocation that passing a list of arguments to an unknown function costs.
func (s store) emit(emit engine.Emit, command string, args ...[]byte) {
	emit(command, append(s.tx.Views(len(args)), args...)...)
}
