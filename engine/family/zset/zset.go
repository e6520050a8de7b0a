// Package zset is the sorted-set type and its commands.
//
// A small set is flat: its members lie in order in one run of bytes, which is
// packed in the key's entry or, past engine.MaxPacked, kept in a buffer. A large
// one is a tree. Set hides the difference, and speaks in ranks.
//
// Its effects are ZADD, ZREM and ZREMRANGEBYRANK.
package zset

import (
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/number"
)

const (
	reads   = engine.ReadOnly
	removes = engine.Write
	grows   = engine.Write | engine.DenyOOM
	fast    = engine.Fast
)

// Family returns the sorted-set commands.
func Family() engine.Family {
	return engine.Family{
		Name:     "sorted-set",
		Kind:     engine.Kind{Type: engine.TypeSortedSet, Export: export, Exporter: newExporter, Encoding: encoding},
		Commands: slices.Concat(addCommands, memberCommands, rangeCommands, popCommands, algebraCommands),
	}
}

const (
	effectAdd         = "zadd"
	effectRemove      = "zrem"
	effectRemoveRanks = "zremrangebyrank"
)

func export(k *engine.Key, emit engine.Emit) {
	const scoresPerBlock = 64
	s, pieces := Of(k), k.Pieces(effectAdd, emit)
	var text []byte
	s.Walk(0, s.Len(), forward, func(member []byte, score float64) bool {
		if cap(text)-len(text) < number.MaxFloatLength {
			text = make([]byte, 0, min(s.Len(), scoresPerBlock)*number.MaxFloatLength)
		}
		text = number.AppendFloat(text[len(text):], score)
		pieces.Add(text, member)
		return true
	})
	pieces.Flush()
}

func encoding(k *engine.Key) string {
	if Of(k).tree != nil {
		return "skiplist"
	}
	return "listpack"
}
