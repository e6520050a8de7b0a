package zset

import (
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const waits = removes | engine.Blocking

var keysBeforeTimeout = engine.KeyRange{First: 1, Last: -2, Step: 1}

var popCommands = []engine.Spec{
	{Name: "zpopmin", Usage: "key [count]", Arity: -2, Flags: removes | fast, Keys: engine.OneKey, Run: zpop(forward)},
	{Name: "zpopmax", Usage: "key [count]", Arity: -2, Flags: removes | fast, Keys: engine.OneKey, Run: zpop(backward)},
	{Name: "bzpopmin", Usage: "key [key ...] timeout", Arity: -3, Flags: waits | fast, Keys: keysBeforeTimeout, Run: bzpop(forward)},
	{Name: "bzpopmax", Usage: "key [key ...] timeout", Arity: -3, Flags: waits | fast, Keys: keysBeforeTimeout, Run: bzpop(backward)},
	{Name: "zmpop", Usage: "numkeys key [key ...] MIN|MAX [COUNT count]", Arity: -4, Flags: removes, FindKeys: arg.CountedKeys(1), Run: zmpop},
	{Name: "bzmpop", Usage: "timeout numkeys key [key ...] MIN|MAX [COUNT count]", Arity: -5, Flags: waits, FindKeys: arg.CountedKeys(2), Run: zmpop},
}

// pop lists and removes count members, at least one, from the lowest score or in reverse from the highest.
func (s *Set) pop(count int, reverse bool, list listing) {
	first, event := 0, "zpopmin"
	if reverse {
		first, event = s.Len()-count, "zpopmax"
	}
	s.Walk(first, first+count, reverse, list.add)
	s.removeRanks(first, first+count)
	s.key.NotifyRemoval(engine.EventSortedSet, event)
}

func zpop(reverse bool) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
		wanted, list := int64(1), listing{out: out, scores: true}
		if len(args) > 3 {
			return engine.ErrSyntax
		}
		if len(args) == 3 {
			if wanted, err = arg.Count(args[2]); err != nil {
				return err
			}
			list = newListing(out, true)
		}
		s, err := Open(tx, args[1])
		if err != nil {
			return err
		}
		count := int(min(wanted, int64(s.Len())))
		if list.begin(count); count > 0 {
			s.pop(count, reverse, list)
		}
		return nil
	}
}

// firstFilled returns the first of the sets that has a member, or an empty one.
func firstFilled(tx *engine.Tx, keys [][]byte) (s Set, err error) {
	for _, key := range keys {
		if s, err = Open(tx, key); err != nil || s.Len() > 0 {
			break
		}
	}
	return s, err
}

func await(tx *engine.Tx, keys [][]byte, timeout time.Duration, out engine.Reply) error {
	return tx.Block(engine.Wait{Keys: keys, For: engine.TypeSortedSet, Timeout: timeout}, out)
}

func bzpop(reverse bool) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		keys := args[1 : len(args)-1]
		timeout, err := arg.TimeoutSeconds(tx, args[len(args)-1])
		if err != nil {
			return err
		}
		s, err := firstFilled(tx, keys)
		switch {
		case err != nil:
			return err
		case s.Len() == 0:
			return await(tx, keys, timeout, out)
		}
		out.Array(3)
		out.Bulk(s.key.Name())
		s.pop(1, reverse, listing{out: out, scores: true})
		return nil
	}
}

func zmpop(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	request, err := arg.ReadMultiPop(tx, args, "min", "max")
	if err != nil {
		return err
	}
	s, err := firstFilled(tx, request.Keys)
	switch {
	case err != nil:
		return err
	case s.Len() > 0:
		count := int(min(request.Count, int64(s.Len())))
		out.Array(2)
		out.Bulk(s.key.Name())
		out.Array(count)
		s.pop(count, request.FromTail, listing{out: out, scores: true, paired: true})
	case tx.Command().Flags&engine.Blocking != 0:
		return await(tx, request.Keys, request.Timeout, out)
	default:
		out.NullArray()
	}
	return nil
}
