package zset

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var addCommands = []engine.Spec{
	{Name: "zadd", Usage: "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]", Arity: -4, Flags: grows | fast, Keys: engine.OneKey, Member: 3, Run: zadd},
	{Name: "zincrby", Usage: "key increment member", Arity: 4, Flags: grows | fast, Keys: engine.OneKey, Member: 3, Run: zincrby},
}

const (
	errNXAndXX   engine.Error = "ERR XX and NX options at the same time are not compatible"
	errGTLTAndNX engine.Error = "ERR GT, LT, and/or NX options at the same time are not compatible"
	errIncrMany  engine.Error = "ERR INCR option supports a single increment-element pair"
	errNaN       engine.Error = "ERR resulting score is not a number (NaN)"
)

// AddOptions are a set of ZADD's options.
type AddOptions uint8

// The options.
const (
	NX AddOptions = 1 << iota // only add
	XX                        // only update
	GT                        // update only upwards
	LT                        // update only downwards
	CH                        // count updates too
	increment
)

// AddOption returns the option that an argument names, or zero.
func AddOption(word []byte) AddOptions {
	switch {
	case len(word) == 0 || word[0] <= '9': // a score, most of the time
	case arg.Is(word, "nx"):
		return NX
	case arg.Is(word, "xx"):
		return XX
	case arg.Is(word, "gt"):
		return GT
	case arg.Is(word, "lt"):
		return LT
	case arg.Is(word, "ch"):
		return CH
	case arg.Is(word, "incr"):
		return increment
	}
	return 0
}

func (o AddOptions) has(options AddOptions) bool { return o&options == options }

// allow reports whether the member at a place may get a score.
func (o AddOptions) allow(p place, score float64) bool {
	if !p.found {
		return !o.has(XX)
	}
	return !o.has(NX) && (!o.has(GT) || score > p.score) && (!o.has(LT) || score < p.score)
}

// FewEntries is room, on a caller's stack, for what most commands add.
type FewEntries [8]Entry

// Add does what ZADD does with valid options, and returns its reply.
func Add(tx *engine.Tx, key []byte, options AddOptions, entries []Entry) (int64, error) {
	var s Set
	if err := s.openToGrow(tx, key); err != nil {
		return 0, err
	}
	var added, changed int64
	for _, e := range entries {
		p := s.find(e.Member)
		if !options.allow(p, e.Score) || p.found && p.score == e.Score {
			continue
		}
		s.put(p, e.Member, e.Score)
		if changed++; !p.found {
			added++
		}
	}
	if changed > 0 {
		s.key.Notify(engine.EventSortedSet, "zadd")
	}
	if options.has(CH) {
		return changed, nil
	}
	return added, nil
}

func zadd(tx *engine.Tx, args [][]byte, out engine.Reply) error { return addWith(tx, args, 0, out) }

func zincrby(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	return addWith(tx, args, increment, out)
}

func addWith(tx *engine.Tx, args [][]byte, options AddOptions, out engine.Reply) error {
	pairs := args[2:]
	for len(pairs) > 0 {
		option := AddOption(pairs[0])
		if option == 0 {
			break
		}
		options, pairs = options|option, pairs[1:]
	}
	switch {
	case len(pairs) == 0 || len(pairs)%2 != 0:
		return engine.ErrSyntax
	case options.has(NX | XX):
		return errNXAndXX
	case options.has(NX|GT) || options.has(NX|LT) || options.has(GT|LT):
		return errGTLTAndNX
	case options.has(increment) && len(pairs) > 2:
		return errIncrMany
	}
	entries := new(FewEntries)[:0]
	for i := 0; i < len(pairs); i += 2 {
		score, err := arg.Float(pairs[i])
		if err != nil {
			return err
		}
		entries = append(entries, Entry{pairs[i+1], score})
	}
	if options.has(increment) {
		return incrementScore(tx, args[1], options, entries[0], out)
	}
	count, err := Add(tx, args[1], options, entries)
	if err == nil {
		out.Int(count)
	}
	return err
}

func incrementScore(tx *engine.Tx, key []byte, options AddOptions, by Entry, out engine.Reply) error {
	var s Set
	if err := s.openToGrow(tx, key); err != nil {
		return err
	}
	p, score := s.find(by.Member), by.Score
	if p.found {
		score += p.score
	}
	switch {
	case math.IsNaN(score) && !options.has(NX):
		return errNaN
	case !options.allow(p, score):
		out.Null()
		return nil
	case !p.found || score != p.score:
		s.put(p, by.Member, score)
		s.key.Notify(engine.EventSortedSet, "zincr")
	}
	out.Double(score)
	return nil
}
