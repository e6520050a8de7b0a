package set

import (
	"cmp"
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/internal/dict"
	"github.com/brinkcache/brink/engine/number"
)

const (
	stores     = engine.Write | engine.DenyOOM
	keysUsage  = "key [key ...]"
	storeUsage = "destination " + keysUsage
)

var algebraCommands = []engine.Spec{
	{Name: "sinter", Usage: keysUsage, Arity: -2, Flags: engine.ReadOnly, Keys: engine.AllKeys, Run: replying(intersection)},
	{Name: "sunion", Usage: keysUsage, Arity: -2, Flags: engine.ReadOnly, Keys: engine.AllKeys, Run: replying(union)},
	{Name: "sdiff", Usage: keysUsage, Arity: -2, Flags: engine.ReadOnly, Keys: engine.AllKeys, Run: replying(difference)},
	{Name: "sinterstore", Usage: storeUsage, Arity: -3, Flags: stores, Keys: engine.AllKeys, Run: storing(intersection)},
	{Name: "sunionstore", Usage: storeUsage, Arity: -3, Flags: stores, Keys: engine.AllKeys, Run: storing(union)},
	{Name: "sdiffstore", Usage: storeUsage, Arity: -3, Flags: stores, Keys: engine.AllKeys, Run: storing(difference)},
	{Name: "sintercard", Usage: "numkeys key [key ...] [LIMIT limit]", Arity: -3, Flags: engine.ReadOnly, FindKeys: arg.CountedKeys(1), Run: sintercard},
}

const (
	errTooManyKeys   engine.Error = "ERR Number of keys can't be greater than number of args"
	errNegativeLimit engine.Error = "ERR LIMIT can't be negative"
)

// An operand is a set, with its length counted once.
type operand struct {
	View
	length int
}

// readOperands opens the sets. It leaves out repeats after the first place,
// which change no result but could multiply the work.
func readOperands(tx *engine.Tx, keys [][]byte) ([]operand, error) {
	operands, seen := make([]operand, 0, len(keys)), map[set]bool{}
	for i, key := range keys {
		s, err := open(tx, key)
		if err != nil {
			return nil, err
		}
		if !seen[s] {
			v := Read(s.key)
			operands, seen[s] = append(operands, operand{v, v.Len()}), i > 0
		}
	}
	return operands, nil
}

// An operation returns views of the distinct members of its result.
type operation func(sets []operand) [][]byte

func intersection(sets []operand) (members [][]byte) {
	intersect(sets, func(member []byte) bool {
		members = append(members, member)
		return true
	})
	return members
}

func intersect(sets []operand, yield func(member []byte) bool) {
	slices.SortStableFunc(sets, func(a, b operand) int { return cmp.Compare(a.length, b.length) })
	for member := range sets[0].All() {
		if !slices.ContainsFunc(sets[1:], func(s operand) bool { return !s.Contains(member) }) && !yield(member) {
			return
		}
	}
}

func union(sets []operand) [][]byte {
	members := appendUnseen(nil, dict.New(), sets)
	if !slices.ContainsFunc(sets, func(s operand) bool { return s.length > 0 && !s.names.Sorted() }) {
		slices.SortFunc(members, func(a, b []byte) int {
			x, _ := number.ParseInt(a)
			y, _ := number.ParseInt(b)
			return cmp.Compare(x, y)
		})
	}
	return members
}

func appendUnseen(members [][]byte, seen *dict.Dict, sets []operand) [][]byte {
	for _, s := range sets {
		for member := range s.All() {
			if seen.Add(member, nil) == 0 {
				members = append(members, member)
			}
		}
	}
	return members
}

// lookupsPerInsert is about how many lookups cost as much as gathering one member.
const lookupsPerInsert = 4

// difference looks each member up in every other set, or gathers the others
// first if they are many and small.
func difference(sets []operand) (members [][]byte) {
	first, others, total := sets[0], sets[1:], 0
	for _, s := range sets {
		total += s.length
	}
	if int64(first.length)*int64(len(others)) > lookupsPerInsert*int64(total) {
		excluded := dict.New()
		return appendUnseen(appendUnseen(nil, excluded, others)[:0], excluded, sets[:1])
	}
	for member := range first.All() {
		if !slices.ContainsFunc(others, func(s operand) bool { return s.Contains(member) }) {
			members = append(members, member)
		}
	}
	return members
}

func replying(operate operation) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		sets, err := readOperands(tx, args[1:])
		if err != nil {
			return err
		}
		members := operate(sets)
		out.Set(len(members))
		for _, member := range members {
			out.Bulk(member)
		}
		return nil
	}
}

func storing(operate operation) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		sets, err := readOperands(tx, args[2:])
		if err != nil {
			return err
		}
		members, destination := operate(sets), set{tx.Open(args[1])}
		if err := destination.key.AffordElements(members); err != nil {
			return err
		}
		if len(members) > 0 {
			members = engine.CloneArgs(members) // The destination may be one of the sources.
			destination.key.Supersede()
			destination.add(members...)
			destination.key.Notify(engine.EventSet, tx.Command().Name)
		} else if destination.key.Delete() {
			destination.key.Notify(engine.EventGeneric, "del")
		}
		out.Int(int64(len(members)))
		return nil
	}
}

func sintercard(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	keyCount, err := arg.IntInOr(args[1], 1, math.MaxInt64, arg.ErrKeyCount)
	if err != nil {
		return err
	}
	if keyCount > int64(len(args)-2) {
		return errTooManyKeys
	}
	var limit, count int64
	for options := args[2+keyCount:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !arg.Is(options[0], "limit") {
			return engine.ErrSyntax
		}
		if limit, err = arg.IntInOr(options[1], 0, math.MaxInt64, errNegativeLimit); err != nil {
			return err
		}
	}
	sets, err := readOperands(tx, args[2:2+keyCount])
	if err != nil {
		return err
	}
	intersect(sets, func([]byte) bool {
		count++
		return count != limit
	})
	out.Int(count)
	return nil
}
