package arg

import (
	"math"
	"time"

	"github.com/brinkcache/brink/engine"
)

const (
	// ErrKeyCount refuses a number of keys that is not positive.
	ErrKeyCount engine.Error = "ERR numkeys should be greater than 0"
	errPopCount engine.Error = "ERR count should be greater than 0"
)

// A MultiPop is what LMPOP, ZMPOP and their blocking forms ask for.
type MultiPop struct {
	Keys [][]byte
	// FromTail is RIGHT or MAX.
	FromTail bool
	// Count is at least one.
	Count int64
	// Timeout is that of a blocking form.
	Timeout time.Duration
}

// ReadMultiPop reads a whole command of the form
//
//	name [timeout] numkeys key [key ...] head|tail [COUNT count]
//
// where head and tail are lower-case words. It has a timeout if the running command is Blocking.
func ReadMultiPop(tx *engine.Tx, args [][]byte, head, tail string) (pop MultiPop, err error) {
	blocking, rest := tx.Command().Flags&engine.Blocking != 0, args[1:]
	if blocking {
		rest = rest[1:]
	}
	keys, err := IntInOr(rest[0], 1, math.MaxInt64, ErrKeyCount)
	if err != nil {
		return pop, err
	}
	if rest = rest[1:]; keys >= int64(len(rest)) {
		return pop, engine.ErrSyntax
	}
	pop = MultiPop{Keys: rest[:keys], FromTail: Is(rest[keys], tail), Count: 1}
	if !pop.FromTail && !Is(rest[keys], head) {
		return pop, engine.ErrSyntax
	}
	if rest = rest[keys+1:]; len(rest) >= 2 && Is(rest[0], "count") {
		if pop.Count, err = IntInOr(rest[1], 1, math.MaxInt64, errPopCount); err != nil {
			return pop, err
		}
		rest = rest[2:]
	}
	if len(rest) > 0 {
		return pop, engine.ErrSyntax
	}
	if blocking {
		pop.Timeout, err = TimeoutSeconds(tx, args[1])
	}
	return pop, err
}
