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

func intersection(sets []operand) [][]byte {
	members := make([][]byte, 0, min(usualResult, slices.MinFunc(sets, byLength).length))
	intersect(sets, func(member []byte) bool {
		members = append(members, member)
		return true
	})
	return members
}

// usualResult bounds the room that is made for a result that may turn out empty.
const usualResult = 4096

func byLength(a, b operand) int { return cmp.Compare(a.length, b.length) }

func intersect(sets []operand, yield func(member []byte) bool) {
	slices.SortStableFunc(sets, byLength)
	for member := range sets[0].All() {
		if !anyAnswers(sets[1:], member, false) && !yield(member) {
			return
		}
	}
}

// anyAnswers reports whether one of the sets gives this answer when asked if it has the member.
func anyAnswers(sets []operand, member []byte, answer bool) bool {
	for i := range sets {
		if sets[i].names.Key.Tx().Pace(); sets[i].Contains(member) == answer {
			return true
		}
	}
	return false
}

// lookupsPerInsert is about how many lookups cost as much as gathering one member.
const lookupsPerInsert = 4

// union looks each member up in the sets before its own, or gathers all if those are many.
func union(sets []operand) [][]byte {
	members := make([][]byte, 0, slices.MaxFunc(sets, byLength).length)
	if len(sets) > 2*lookupsPerInsert {
		members = appendUnseen(members, dict.New(), sets)
	} else {
		for i := range sets {
			members = appendMissing(members, sets[i], sets[:i])
		}
	}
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

// appendMissing appends the members of a set that none of the others has.
func appendMissing(members [][]byte, from operand, others []operand) [][]byte {
	for member := range from.All() {
		if !anyAnswers(others, member, true) {
			members = append(members, member)
		}
	}
	return members
}

// difference looks each member up in every other set, or gathers the others
// first if they are many and small.
func difference(sets []operand) [][]byte {
	first, others, total := sets[0], sets[1:], 0
	for _, s := range sets {
		total += s.length
	}
	if int64(first.length)*int64(len(others)) > lookupsPerInsert*int64(total) {
		excluded := dict.New()
		return appendUnseen(appendUnseen(nil, excluded, others)[:0], excluded, sets[:1])
	}
	return appendMissing(make([][]byte, 0, min(usualResult, first.length)), first, others)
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
			if slices.ContainsFunc(sets, func(s operand) bool { return s.names.Key == destination.key }) {
				members = engine.CloneArgs(members)
			}
			destination.key.Supersede()
			destination.members().Fill(members)
			destination.key.Record(effectAdd, members...)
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
