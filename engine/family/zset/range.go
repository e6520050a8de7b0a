package zset

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var rangeCommands = []engine.Spec{
	{Name: "zrange", Usage: "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]", Arity: -4, Flags: reads, Keys: engine.OneKey, Run: zrange(dialect{by: byRank, general: true})},
	{Name: "zrevrange", Usage: "key start stop [WITHSCORES]", Arity: -4, Flags: reads, Keys: engine.OneKey, Run: zrange(dialect{by: byRank, reverse: true})},
	{Name: "zrangebyscore", Usage: "key min max [WITHSCORES] [LIMIT offset count]", Arity: -4, Flags: reads, Keys: engine.OneKey, Run: zrange(dialect{by: byScore})},
	{Name: "zrevrangebyscore", Usage: "key max min [WITHSCORES] [LIMIT offset count]", Arity: -4, Flags: reads, Keys: engine.OneKey, Run: zrange(dialect{by: byScore, reverse: true})},
	{Name: "zrangebylex", Usage: "key min max [LIMIT offset count]", Arity: -4, Flags: reads, Keys: engine.OneKey, Run: zrange(dialect{by: byMember})},
	{Name: "zrevrangebylex", Usage: "key max min [LIMIT offset count]", Arity: -4, Flags: reads, Keys: engine.OneKey, Run: zrange(dialect{by: byMember, reverse: true})},
	{Name: "zrangestore", Usage: "destination key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]", Arity: -5, Flags: grows, Keys: engine.TwoKeys, Run: zrangestore},
	{Name: "zcount", Usage: "key min max", Arity: 4, Flags: reads | fast, Keys: engine.OneKey, Run: zcount(byScore)},
	{Name: "zlexcount", Usage: "key min max", Arity: 4, Flags: reads | fast, Keys: engine.OneKey, Run: zcount(byMember)},
	{Name: "zremrangebyrank", Usage: "key start stop", Arity: 4, Flags: removes, Keys: engine.OneKey, Run: zremrange(byRank)},
	{Name: "zremrangebyscore", Usage: "key min max", Arity: 4, Flags: removes, Keys: engine.OneKey, Run: zremrange(byScore)},
	{Name: "zremrangebylex", Usage: "key min max", Arity: 4, Flags: removes, Keys: engine.OneKey, Run: zremrange(byMember)},
}

const (
	errLimitByRank engine.Error = "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX"
	errScoresByLex engine.Error = "ERR syntax error, WITHSCORES not supported in combination with BYLEX"
)

// A dialect is what a range command's name says about it.
type dialect struct {
	by      criterion
	reverse bool
	general bool // options may choose by and reverse
	stores  bool
}

// A selection is the members that a range command asks for.
type selection struct {
	set        Set
	first, end int
	reverse    bool
	withScores bool
}

// read takes a key, two bounds and the options.
func (sel *selection) read(tx *engine.Tx, d dialect, args [][]byte) (err error) {
	offset, limit := int64(0), int64(-1)
	for i := 3; i < len(args); i++ {
		switch word := args[i]; {
		case !d.stores && arg.Is(word, "withscores"):
			sel.withScores = true
		case arg.Is(word, "limit") && i+2 < len(args):
			if offset, err = arg.Int(args[i+1]); err != nil {
				return err
			}
			if limit, err = arg.Int(args[i+2]); err != nil {
				return err
			}
			i += 2
		case d.general && !d.reverse && arg.Is(word, "rev"):
			d.reverse = true
		case d.general && d.by == byRank && arg.Is(word, "byscore"):
			d.by = byScore
		case d.general && d.by == byRank && arg.Is(word, "bylex"):
			d.by = byMember
		default:
			return engine.ErrSyntax
		}
	}
	low, high := args[1], args[2]
	switch {
	case d.by == byRank && limit != -1:
		return errLimitByRank
	case d.by == byMember && sel.withScores:
		return errScoresByLex
	case d.by != byRank && d.reverse:
		low, high = high, low
	}
	var b bounds
	if err := b.read(d.by, low, high); err != nil {
		return err
	}
	if err := sel.set.open(tx, args[0]); err != nil {
		return err
	}
	sel.reverse = d.reverse
	if sel.first, sel.end = sel.set.ranks(&b, d.reverse); d.by != byRank {
		sel.narrow(offset, limit)
	}
	return nil
}

// narrow applies LIMIT. A negative offset selects nothing, and a negative limit is none.
func (sel *selection) narrow(offset, limit int64) {
	count := int64(sel.end - sel.first)
	if offset < 0 || offset > count {
		offset = count
	}
	if count -= offset; limit >= 0 {
		count = min(count, limit)
	}
	if sel.reverse {
		sel.end -= int(offset)
		sel.first = sel.end - int(count)
	} else {
		sel.first += int(offset)
		sel.end = sel.first + int(count)
	}
}

func zrange(d dialect) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		var sel selection
		if err := sel.read(tx, d, args[1:]); err != nil {
			return err
		}
		list := newListing(out, sel.withScores)
		list.begin(sel.end - sel.first)
		sel.set.Walk(sel.first, sel.end, sel.reverse, list.add)
		return nil
	}
}

func zrangestore(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var sel selection
	if err := sel.read(tx, dialect{by: byRank, general: true, stores: true}, args[2:]); err != nil {
		return err
	}
	if err := Store(tx.Open(args[1]), sel.set.entries(sel.first, sel.end), "zrangestore"); err != nil {
		return err
	}
	out.Int(int64(sel.end - sel.first))
	return nil
}

// openRange reads a key and two bounds, and returns the ranks between them.
func (s *Set) openRange(tx *engine.Tx, by criterion, args [][]byte) (first, end int, err error) {
	var b bounds
	if err := b.read(by, args[2], args[3]); err != nil {
		return 0, 0, err
	}
	if err := s.open(tx, args[1]); err != nil {
		return 0, 0, err
	}
	first, end = s.ranks(&b, forward)
	return first, end, nil
}

func zcount(by criterion) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		var s Set
		first, end, err := s.openRange(tx, by, args)
		if err == nil {
			out.Int(int64(end - first))
		}
		return err
	}
}

func zremrange(by criterion) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		var s Set
		first, end, err := s.openRange(tx, by, args)
		if err != nil {
			return err
		}
		if first < end {
			s.removeRanks(first, end)
			s.key.NotifyRemoval(engine.EventSortedSet, tx.Command().Name)
		}
		out.Int(int64(end - first))
		return nil
	}
}
