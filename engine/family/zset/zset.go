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
		Kind:     engine.Kind{Type: engine.TypeSortedSet, Export: export, Encoding: encoding},
		Commands: slices.Concat(addCommands, memberCommands, rangeCommands, popCommands, algebraCommands),
	}
}

const (
	effectAdd         = "zadd"
	effectRemove      = "zrem"
	effectRemoveRanks = "zremrangebyrank"

	// An exported effect ends with the member that reaches either bound.
	exportMembers = 128
	exportBytes   = 64 << 10
)

func export(k *engine.Key, emit engine.Emit) {
	s := Of(k)
	members := min(s.Len(), exportMembers)
	args, scores, size := make([][]byte, 0, 2*members), make([]byte, 0, members*number.MaxFloatLength), 0
	s.Walk(0, s.Len(), false, func(member []byte, score float64) bool {
		start := len(scores)
		scores = number.AppendFloat(scores, score)
		args, size = append(args, scores[start:], member), size+len(member)
		if len(args) == cap(args) || size >= exportBytes {
			emit(effectAdd, args...)
			args, scores, size = args[:0], scores[:0], 0
		}
		return true
	})
	if len(args) > 0 {
		emit(effectAdd, args...)
	}
}

func encoding(k *engine.Key) string {
	if Of(k).tree != nil {
		return "skiplist"
	}
	return "listpack"
}
