package zset

import (
	"math/rand/v2"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/internal/sample"
	"github.com/brinkcache/brink/engine/number"
)

var memberCommands = []engine.Spec{
	{Name: "zcard", Usage: "key", Arity: 2, Flags: reads | fast, Keys: engine.OneKey, Run: zcard},
	{Name: "zscore", Usage: "key member", Arity: 3, Flags: reads | fast, Keys: engine.OneKey, Member: 2, Run: zscore},
	{Name: "zmscore", Usage: "key member [member ...]", Arity: -3, Flags: reads | fast, Keys: engine.OneKey, Member: 2, Run: zmscore},
	{Name: "zrank", Usage: "key member [WITHSCORE]", Arity: -3, Flags: reads | fast, Keys: engine.OneKey, Member: 2, Run: zrank(forward)},
	{Name: "zrevrank", Usage: "key member [WITHSCORE]", Arity: -3, Flags: reads | fast, Keys: engine.OneKey, Member: 2, Run: zrank(backward)},
	{Name: "zrem", Usage: "key member [member ...]", Arity: -3, Flags: removes | fast, Keys: engine.OneKey, Member: 2, Run: zrem},
	{Name: "zrandmember", Usage: "key [count [WITHSCORES]]", Arity: -2, Flags: reads, Keys: engine.OneKey, Run: zrandmember},
	{Name: "zscan", Usage: "key cursor [MATCH pattern] [COUNT count] [NOSCORES]", Arity: -3, Flags: reads, Keys: engine.OneKey, Run: zscan},
}

// The values of a parameter called reverse.
const forward, backward = false, true

func zcard(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := Open(tx, args[1])
	if err == nil {
		out.Int(int64(s.Len()))
	}
	return err
}

func zscore(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := Open(tx, args[1])
	if err == nil {
		s.replyScore(args[2], out)
	}
	return err
}

func zmscore(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := Open(tx, args[1])
	if err != nil {
		return err
	}
	out.Array(len(args) - 2)
	for _, member := range args[2:] {
		s.replyScore(member, out)
	}
	return nil
}

func (s *Set) replyScore(member []byte, out engine.Reply) {
	if score, found := s.Score(member); found {
		out.Double(score)
	} else {
		out.Null()
	}
}

func zrank(reverse bool) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		withScore := len(args) == 4
		switch {
		case len(args) > 4:
			return engine.ArityError(tx.Command().Name)
		case withScore && !arg.Is(args[3], "withscore"):
			return engine.ErrSyntax
		}
		s, err := Open(tx, args[1])
		if err != nil {
			return err
		}
		switch p := s.find(args[2]); {
		case p.found && withScore:
			out.Array(2)
			out.Int(s.rankFrom(p, reverse))
			out.Double(p.score)
		case p.found:
			out.Int(s.rankFrom(p, reverse))
		case withScore:
			out.NullArray()
		default:
			out.Null()
		}
		return nil
	}
}

func (s *Set) rankFrom(p place, reverse bool) int64 {
	if reverse {
		return int64(s.Len() - 1 - s.rankAt(p))
	}
	return int64(s.rankAt(p))
}

func zrem(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := Open(tx, args[1])
	if err != nil {
		return err
	}
	var removed int64
	for _, member := range args[2:] {
		if s.remove(member) {
			removed++
		}
	}
	if removed > 0 {
		s.key.NotifyRemoval(engine.EventSortedSet, "zrem")
	}
	out.Int(removed)
	return nil
}

func zrandmember(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	var request sample.Request
	counted := len(args) > 2
	if counted {
		if request, err = sample.Parse(args[2:], "withscores"); err != nil {
			return err
		}
	}
	s, err := Open(tx, args[1])
	switch {
	case err != nil:
		return err
	case counted:
		return replySample(s, request, out)
	case s.Len() == 0:
		out.Null()
	default:
		rank, list := rand.IntN(s.Len()), listing{out: out}
		s.Walk(rank, rank+1, forward, list.add)
	}
	return nil
}

func replySample(s Set, request sample.Request, out engine.Reply) error {
	if err := request.Begin(s.key, s.Len(), out); err != nil {
		return err
	}
	list := newListing(out, request.Paired)
	sample.Ranks(request, s.Len(), func(rank int) { s.Walk(rank, rank+1, forward, list.add) })
	return nil
}

func zscan(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	cursor, err := arg.Cursor(args[2])
	if err != nil {
		return err
	}
	s, err := Open(tx, args[1])
	if err != nil {
		return err
	}
	var options arg.ScanOptions
	if s.Len() > 0 {
		if options, err = arg.ScanMembers(tx, args[3:], engine.TypeSortedSet); err != nil {
			return err
		}
	}
	found := make([]Entry, 0, maxFlatMembers)
	cursor = s.scan(cursor, options.Count, func(member []byte, score float64) bool {
		if options.Matches(member) {
			found = append(found, Entry{member, score})
		}
		return true
	})
	arg.ReplyScan(tx, out, cursor, len(found)*int(1+engine.OneIf(!options.NamesOnly)))
	text := tx.Scratch(number.MaxFloatLength)
	for _, e := range found {
		if out.Bulk(e.Member); !options.NamesOnly {
			out.Bulk(number.AppendFloat(text[:0], e.Score))
		}
	}
	return nil
}
