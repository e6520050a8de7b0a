package zset

import (
	"math"
	"strconv"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

// An exporter's partial copy is the members before a cut, so their ranks are the same as in the set.
type exporter struct {
	copied cut
	text   []byte // of the scores
}

func newExporter() engine.Exporter {
	return &exporter{
		copied: cut{Entry: Entry{Score: math.Inf(-1)}},
		text:   make([]byte, 0, engine.PieceElements*number.MaxFloatLength),
	}
}

func (x *exporter) Next(k *engine.Key, emit engine.Emit) (whole bool) {
	s, pieces := Of(k), k.Pieces(effectAdd, emit)
	rank, text := s.seek(&x.copied), x.text
	s.Walk(rank, s.Len(), forward, func(member []byte, score float64) bool {
		rank++
		x.copied = cut{Entry: Entry{append(x.copied.Member[:0], member...), score}, after: true}
		text = number.AppendFloat(text[len(text):], score)
		return !pieces.Add(text, member)
	})
	pieces.Flush()
	return rank == s.Len()
}

func (x *exporter) Follow(command string, args [][]byte, emit engine.Emit) bool {
	if command != effectAdd {
		emit(command, args...)
		return true
	}
	for ; len(args) > 0; args = args[2:] {
		if score, _ := strconv.ParseFloat(string(args[0]), 64); x.copied.follows(args[1], score) {
			emit(effectAdd, args[:2]...)
		} else {
			emit(effectRemove, args[1]) // It may have been before the cut.
		}
	}
	return true
}
