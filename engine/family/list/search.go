package list

import (
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var searchCommands = []engine.Spec{
	{Name: "lpos", Usage: "key element [RANK rank] [COUNT count] [MAXLEN length]", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: lpos},
	{Name: "linsert", Usage: "key BEFORE|AFTER pivot element", Arity: 5, Flags: grows, Keys: engine.OneKey, Run: linsert},
	{Name: "lrem", Usage: "key count element", Arity: 4, Flags: engine.Write, Keys: engine.OneKey, Run: lrem},
}

const (
	errZeroRank engine.Error = "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... " +
		"or use negative to start from the end of the list"
	errNegativeCount  engine.Error = "ERR COUNT can't be negative"
	errNegativeMaxLen engine.Error = "ERR MAXLEN can't be negative"
)

// A search is the options of LPOS. A count or maxLen of zero is no limit.
type search struct {
	rank, count, maxLen int64
	counted             bool
}

func readSearch(options [][]byte) (s search, err error) {
	for s = (search{rank: 1, count: 1}); len(options) > 0; options = options[2:] {
		switch {
		case len(options) < 2:
			err = engine.ErrSyntax
		case arg.Is(options[0], "rank"):
			if s.rank, err = arg.IntIn(options[1], -math.MaxInt64, math.MaxInt64); err == nil && s.rank == 0 {
				err = errZeroRank
			}
		case arg.Is(options[0], "count"):
			s.counted = true
			s.count, err = arg.IntInOr(options[1], 0, math.MaxInt64, errNegativeCount)
		case arg.Is(options[0], "maxlen"):
			s.maxLen, err = arg.IntInOr(options[1], 0, math.MaxInt64, errNegativeMaxLen)
		default:
			err = engine.ErrSyntax
		}
		if err != nil {
			break
		}
	}
	return s, err
}

// matches visits the indexes of the elements that equal target, among so many
// from a side inwards, until visit returns false.
func (l *list) matches(from side, reach int, target []byte, visit func(index int) bool) {
	if from == left {
		for start, more := 0, true; more && start < reach; {
			ch, _ := l.chunkAt(start)
			ch.matches(target, func(rank int) bool {
				more = start+rank < reach && visit(start+rank)
				return more
			})
			start += ch.len()
		}
		return
	}
	for end := l.length; end > l.length-reach; {
		ch, _ := l.chunkAt(end - 1)
		ranks := make([]uint8, 0, maxPackedElements)
		ch.matches(target, func(rank int) bool {
			ranks = append(ranks, uint8(rank))
			return true
		})
		end -= ch.len()
		for _, rank := range slices.Backward(ranks) {
			if index := end + int(rank); index < l.length-reach || !visit(index) {
				return
			}
		}
	}
}

// find appends the indexes of the matches that a search asks for.
func (l *list) find(indexes []int, target []byte, s search) []int {
	skip, reach := max(s.rank, -s.rank)-1, l.length
	if s.maxLen > 0 {
		reach = int(min(s.maxLen, int64(reach)))
	}
	l.matches(s.rank < 0, reach, target, func(index int) bool {
		if skip--; skip < 0 {
			indexes = append(indexes, index)
		}
		return s.count == 0 || int64(len(indexes)) < s.count
	})
	return indexes
}

func lpos(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := readSearch(args[3:])
	if err != nil {
		return err
	}
	l, err := open(tx, args[1])
	if err != nil {
		return err
	}
	indexes := l.find(make([]int, 0, 1), args[2], s)
	if s.counted {
		out.Array(len(indexes))
	} else if len(indexes) == 0 {
		out.Null()
	}
	for _, index := range indexes {
		out.Int(int64(index))
	}
	return nil
}

func linsert(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	after := arg.Is(args[2], "after")
	if !after && !arg.Is(args[2], "before") {
		return engine.ErrSyntax
	}
	l, err := open(tx, args[1])
	if err != nil {
		return err
	}
	switch pivot := l.find(make([]int, 0, 1), args[3], search{rank: 1, count: 1}); {
	case len(pivot) > 0:
		index := pivot[0] + int(engine.OneIf(after))
		l.replace(index, index, args[4:])
		l.key.Notify(engine.EventList, "linsert")
	case l.length > 0:
		out.Int(-1)
		return nil
	}
	out.Int(int64(l.length))
	return nil
}

func lrem(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	limit, err := arg.IntIn(args[2], -math.MaxInt64, math.MaxInt64)
	if err != nil {
		return err
	}
	l, err := open(tx, args[1])
	if err != nil {
		return err
	}
	removed := l.remove(args[3], limit)
	if removed > 0 {
		l.key.NotifyRemoval(engine.EventList, "lrem")
	}
	out.Int(int64(removed))
	return nil
}
