package set

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/internal/dict"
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

// An operation appends to an empty slice views of the distinct members of its result.
type operation func(members [][]byte, sets []operand) [][]byte

// results are slices for operations. They are full of pointers, so new ones would keep the collector busy.
var results = sync.Pool{New: func() any { return new([][]byte) }}

// maxKeptResult bounds a slice in results, to 1.5 MB.
const maxKeptResult = 64 << 10

// run shows use the result, which lasts until that returns.
func (operate operation) run(sets []operand, use func(members [][]byte) error) error {
	room := results.Get().(*[][]byte)
	members := operate(*room, sets)
	err := use(members)
	if cap(members) <= maxKeptResult {
		clear(members)
		*room = members[:0]
		results.Put(room)
	}
	return err
}

func byLength(a, b operand) int { return cmp.Compare(a.length, b.length) }

// sift visits, a batch at a time, the members of a set that all of the others have, or else that none has.
func sift(from operand, others []operand, present bool, visit func(batch [][]byte) bool) {
	tx := from.names.Key.Tx()
	batch := tx.Views(dict.Batch)
	flush := func() bool {
		kept := batch
		for i := 0; i < len(others) && len(kept) > 0; i++ {
			for range kept {
				tx.Pace()
			}
			kept = others[i].names.Sift(kept, present)
		}
		batch = batch[:0]
		return visit(kept)
	}
	for member := range from.names.All() {
		tx.Pace()
		if batch = append(batch, member); len(batch) == dict.Batch && !flush() {
			return
		}
	}
	flush()
}

func appendSifted(members [][]byte, from operand, others []operand, present bool) [][]byte {
	sift(from, others, present, func(batch [][]byte) bool {
		if len(batch) > cap(members)-len(members) { // Doubling leaves less garbage than append would.
			members = slices.Grow(members, len(members)+len(batch))
		}
		members = append(members, batch...)
		return true
	})
	return members
}

func intersection(members [][]byte, sets []operand) [][]byte {
	slices.SortStableFunc(sets, byLength)
	return appendSifted(members, sets[0], sets[1:], true)
}

// lookupsPerInsert is about how many lookups cost as much as gathering one member.
const lookupsPerInsert = 4

// union looks each member up in the sets before its own, or gathers all if those are many.
func union(members [][]byte, sets []operand) [][]byte {
	largest := slices.MaxFunc(sets, byLength)
	if largest.names.Key.Object() != nil { // The result has no order to keep, and the first set needs no lookups.
		slices.SortFunc(sets, func(a, b operand) int { return byLength(b, a) })
	}
	if members = slices.Grow(members, largest.length); len(sets) > 2*lookupsPerInsert {
		members = appendUnseen(members, dict.New(), sets)
	} else {
		for i := range sets {
			members = appendSifted(members, sets[i], sets[:i], false)
		}
	}
	if !slices.ContainsFunc(sets, func(s operand) bool { return s.length > 0 && !s.names.Sorted() }) {
		slices.SortFunc(members, compareIntegers)
	}
	return members
}

// compareIntegers orders canonical integers without reading them.
func compareIntegers(a, b []byte) int {
	switch {
	case a[0] == '-' && b[0] == '-':
		a, b = b, a
	case a[0] == '-' || b[0] == '-':
		return bytes.Compare(a, b)
	}
	return cmp.Or(len(a)-len(b), bytes.Compare(a, b))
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

// difference looks each member up in every other set, or gathers the others
// first if they are many and small.
func difference(members [][]byte, sets []operand) [][]byte {
	first, others, total := sets[0], sets[1:], 0
	for _, s := range sets {
		total += s.length
	}
	if int64(first.length)*int64(len(others)) > lookupsPerInsert*int64(total) {
		excluded := dict.New()
		appendUnseen(nil, excluded, others)
		return appendUnseen(members, excluded, sets[:1])
	}
	return appendSifted(members, first, others, false)
}

func replying(operate operation) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		sets, err := readOperands(tx, args[1:])
		if err != nil {
			return err
		}
		return operate.run(sets, func(members [][]byte) error {
			out.Set(len(members))
			for _, member := range members {
				out.Bulk(member)
			}
			return nil
		})
	}
}

func storing(operate operation) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		sets, err := readOperands(tx, args[2:])
		if err != nil {
			return err
		}
		return operate.run(sets, func(members [][]byte) error {
			destination := set{tx.Open(args[1])}
			if err := destination.key.AffordElements(members); err != nil {
				return err
			}
			if slices.ContainsFunc(sets, func(s operand) bool { return s.names.Key == destination.key }) {
				members = engine.CloneArgs(members)
			}
			destination.replace(members, tx.Command().Name)
			out.Int(int64(len(members)))
			return nil
		})
	}
}

// replace gives a key distinct members and raises event or, if there are none, deletes it.
func (s set) replace(members [][]byte, event string) {
	if len(members) > 0 {
		s.key.Supersede()
		s.members().Fill(members)
		s.key.Record(effectAdd, members...)
		s.key.Notify(engine.EventSet, event)
	} else if s.key.Delete() {
		s.key.Notify(engine.EventGeneric, "del")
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
	limit = cmp.Or(limit, math.MaxInt64)
	slices.SortStableFunc(sets, byLength)
	sift(sets[0], sets[1:], true, func(batch [][]byte) bool {
		count += int64(len(batch))
		return count < limit
	})
	out.Int(min(count, limit))
	return nil
}
