// Package sample is what HRANDFIELD, SRANDMEMBER, SPOP and ZRANDMEMBER share:
// the meaning of their count, and fair ways to pick.
package sample

import (
	"math"
	"math/rand/v2"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// A negative count asks for any amount of work, and of reply, in a few bytes.
// These bound it to a fraction of a second under the key's lock.
const (
	MaxRepeats     = 1_000_000
	MaxRepeatBytes = 512 << 20
)

// A Request is a command's count and option.
type Request struct {
	// Count is negative if an element may be picked more than once.
	Count int64
	// Paired asks for each element's value or score too.
	Paired bool
}

// Parse reads a count, and the option, such as "withvalues", that may follow it.
func Parse(args [][]byte, option string) (Request, error) {
	count, err := arg.IntIn(args[0], -math.MaxInt64, math.MaxInt64)
	switch {
	case err != nil:
		return Request{}, err
	case len(args) == 1:
		return Request{Count: count}, nil
	case len(args) > 2 || !arg.Is(args[1], option):
		return Request{}, engine.ErrSyntax
	case max(count, -count) > math.MaxInt64/2:
		return Request{}, engine.Error("ERR value is out of range")
	}
	return Request{Count: count, Paired: true}, nil
}

// Size returns how many picks a collection of this length gives.
func (r Request) Size(length int) int {
	if r.Count < 0 && length > 0 {
		return int(-r.Count)
	}
	return int(max(0, min(r.Count, int64(length))))
}

// Begin checks the limits against k, which has length elements, and starts the reply.
func (r Request) Begin(k *engine.Key, length int, out engine.Reply) error {
	if r.Size(length) > length { // The key's size says nothing of this reply's.
		k.Tx().Client().Lengthy = true
	}
	if r.Count < 0 && length > 0 && (-r.Count > MaxRepeats || -r.Count*int64(k.Size()/length) > MaxRepeatBytes) {
		return engine.Errorf("ERR value is out of range, a negative count may ask for at most %d elements and %d MB",
			MaxRepeats, MaxRepeatBytes>>20)
	}
	if r.Paired && out.Protocol() == 2 {
		out.Array(2 * r.Size(length))
	} else {
		out.Array(r.Size(length))
	}
	return nil
}

// BeginPick writes what comes before each pick in the reply.
func (r Request) BeginPick(out engine.Reply) {
	if r.Paired && out.Protocol() == 3 {
		out.Array(2)
	}
}

// Pick visits the picks from a collection of length elements, each known by a
// T. draw returns any element with equal probability, and next each in turn.
func Pick[T comparable](r Request, length int, draw, next func() T, visit func(T)) {
	wanted := r.Size(length)
	switch {
	case r.Count < 0 || wanted <= 1:
		for range wanted {
			visit(draw())
		}
	case wanted > length/walkRatio:
		for ; wanted > 0; length-- {
			if element := next(); rand.IntN(length) < wanted {
				visit(element)
				wanted--
			}
		}
	default:
		for picked := map[T]struct{}{}; len(picked) < wanted; {
			element, before := draw(), len(picked)
			if picked[element] = struct{}{}; len(picked) > before {
				visit(element)
			}
		}
	}
}

// walkRatio is about how many elements can be walked past for the price of one draw.
const walkRatio = 8

// Ranks is Pick for a collection whose elements are known by their rank.
func Ranks(r Request, length int, visit func(rank int)) {
	rank := -1
	next := func() int {
		rank++
		return rank
	}
	Pick(r, length, func() int { return rand.IntN(length) }, next, visit)
}
