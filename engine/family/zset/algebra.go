package zset

import (
	"math"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const weighing = " [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT]"

var algebraCommands = []engine.Spec{
	{Name: "zunion", Usage: "numkeys key [key ...]" + weighing + " [WITHSCORES]", Arity: -3, Flags: reads, FindKeys: arg.CountedKeys(1), Run: listResult(union, takesWeights)},
	{Name: "zinter", Usage: "numkeys key [key ...]" + weighing + " [WITHSCORES]", Arity: -3, Flags: reads, FindKeys: arg.CountedKeys(1), Run: listResult(intersection, takesWeights)},
	{Name: "zdiff", Usage: "numkeys key [key ...] [WITHSCORES]", Arity: -3, Flags: reads, FindKeys: arg.CountedKeys(1), Run: listResult(difference, 0)},
	{Name: "zunionstore", Usage: "destination numkeys key [key ...]" + weighing, Arity: -4, Flags: grows, Keys: engine.OneKey, FindKeys: arg.CountedKeys(2), Run: storeResult(union, takesWeights)},
	{Name: "zinterstore", Usage: "destination numkeys key [key ...]" + weighing, Arity: -4, Flags: grows, Keys: engine.OneKey, FindKeys: arg.CountedKeys(2), Run: storeResult(intersection, takesWeights)},
	{Name: "zdiffstore", Usage: "destination numkeys key [key ...]", Arity: -4, Flags: grows, Keys: engine.OneKey, FindKeys: arg.CountedKeys(2), Run: storeResult(difference, 0)},
	{Name: "zintercard", Usage: "numkeys key [key ...] [LIMIT limit]", Arity: -3, Flags: reads, FindKeys: arg.CountedKeys(1), Run: zintercard},
}

const (
	errWeight        engine.Error = "ERR weight value is not a float"
	errNegativeLimit engine.Error = "ERR LIMIT can't be negative"
)

// A syntax says which options a command takes.
type syntax uint8

const (
	takesWeights syntax = 1 << iota // and AGGREGATE
	takesWithScores
	takesLimit
)

// operands are the arguments of a command that combines sets.
type operands struct {
	sources    []source
	aggregate  func(a, b float64) float64
	counts     bool // every score is taken to be 1
	withScores bool
	limit      int64
}

// readOperands takes the arguments from numkeys on.
func readOperands(tx *engine.Tx, args [][]byte, takes syntax) (o operands, err error) {
	count, err := arg.Int(args[0])
	switch {
	case err != nil:
		return o, err
	case count < 1:
		return o, engine.Errorf("ERR at least 1 input key is needed for '%s' command", tx.Command().Name)
	case count >= int64(len(args)):
		return o, engine.ErrSyntax
	}
	if err := arg.CheckRepeats(tx, args[1:1+count]); err != nil {
		return o, err
	}
	o = operands{sources: make([]source, count), aggregate: sum}
	for i := range o.sources {
		if o.sources[i], err = openSource(tx, args[1+i]); err != nil {
			return o, err
		}
	}
	for rest := args[1+count:]; len(rest) > 0 && err == nil; {
		rest, err = o.readOption(rest[0], rest[1:], takes)
	}
	return o, err
}

// readOption returns the arguments that follow the option's own.
func (o *operands) readOption(name []byte, rest [][]byte, takes syntax) (_ [][]byte, err error) {
	switch {
	case takes&takesWeights != 0 && arg.Is(name, "weights") && len(rest) >= len(o.sources):
		for i := range o.sources {
			if o.sources[i].weight, err = arg.FloatOr(rest[i], errWeight); err != nil {
				return nil, err
			}
		}
		return rest[len(o.sources):], nil
	case takes&takesWeights != 0 && arg.Is(name, "aggregate") && len(rest) > 0:
		o.aggregate, err = readAggregate(rest[0])
		o.counts = arg.Is(rest[0], "count")
		return rest[1:], err
	case takes&takesWithScores != 0 && arg.Is(name, "withscores"):
		o.withScores = true
		return rest, nil
	case takes&takesLimit != 0 && arg.Is(name, "limit") && len(rest) > 0:
		o.limit, err = arg.IntInOr(rest[0], 0, math.MaxInt64, errNegativeLimit)
		return rest[1:], err
	}
	return nil, engine.ErrSyntax
}

func readAggregate(name []byte) (func(a, b float64) float64, error) {
	switch {
	case arg.Is(name, "sum"), arg.Is(name, "count"):
		return sum, nil
	case arg.Is(name, "min"):
		return lesser, nil
	case arg.Is(name, "max"):
		return greater, nil
	}
	return nil, engine.ErrSyntax
}

// An operation returns distinct members in any order, as views of its sources.
type operation func(*operands) []Entry

func listResult(combine operation, takes syntax) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		o, err := readOperands(tx, args[1:], takes|takesWithScores)
		if err != nil {
			return err
		}
		entries, list := combine(&o), newListing(out, o.withScores)
		sortEntries(tx, entries)
		list.begin(len(entries))
		for _, e := range entries {
			list.add(e.Member, e.Score)
		}
		return nil
	}
}

func sortEntries(tx *engine.Tx, entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int {
		tx.Pace()
		return compareEntries(a, b)
	})
}

func storeResult(combine operation, takes syntax) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		o, err := readOperands(tx, args[2:], takes)
		if err != nil {
			return err
		}
		entries := combine(&o)
		if err := Store(tx.Open(args[1]), entries, tx.Command().Name); err != nil {
			return err
		}
		out.Int(int64(len(entries)))
		return nil
	}
}

func zintercard(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	o, err := readOperands(tx, args[1:], takesLimit)
	if err != nil {
		return err
	}
	var count int64
	o.eachCommon(func([]byte, float64) bool {
		count++
		return count != o.limit
	})
	out.Int(count)
	return nil
}
