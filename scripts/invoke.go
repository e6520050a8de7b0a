package scripts

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const (
	errNegativeKeys engine.Error = "ERR Number of keys can't be negative"
	errTooManyKeys  engine.Error = "ERR Number of keys can't be greater than number of args"
	errBadKeyCount  engine.Error = "ERR Bad number of keys provided"
	errMayWrite     engine.Error = "ERR Can not execute a script with write flag using *_ro command."
)

// A callable is a script or a function, in any language.
type callable interface {
	describe() description
	body
}

// A body is the part of a callable that depends on its language.
type body interface {
	// compile readies its machine code, which may have been dropped.
	compile(s *Service)
	// call runs it, and either replies or returns an error.
	call(s *Service, c invocation) error
}

type description struct {
	chunk string // scriptChunk or functionChunk
	name  string
	flags flags
}

// An invocation is one EVAL or FCALL.
type invocation struct {
	description
	tx         *engine.Tx
	keys, args [][]byte
	out        engine.Reply
}

// A finder returns what the first argument of EVAL or one of its kin names.
type finder func(tx *engine.Tx, name []byte) (callable, error)

// runCommand makes the row of EVAL or one of its kin.
func (s *Service) runCommand(name, usage string, readOnly engine.Flags, find finder) engine.Spec {
	var errNotCount error = engine.ErrNotInteger
	if name == "fcall" || name == "fcall_ro" {
		errNotCount = errBadKeyCount
	}
	return engine.Spec{
		Name: name, Usage: usage, Arity: -3,
		Flags:    engine.NoScript | engine.OwnLocks | readOnly,
		FindKeys: arg.CountedKeys(2),
		Locks: func(plan *engine.Plan, args [][]byte) {
			if keys, _, err := splitKeys(args, errNotCount); err == nil {
				plan.Script(undeclared.scope(&s.limits), keys) // Flags never need more.
			}
		},
		Prepare: func(tx *engine.Tx, args [][]byte) func() {
			if found, err := find(tx, args[1]); err == nil {
				found.compile(s)
			}
			return s.workers.reserve(tx)
		},
		Run: func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
			keys, rest, err := splitKeys(args, errNotCount)
			if err != nil {
				return err
			}
			found, err := find(tx, args[1])
			if err != nil {
				return err
			}
			c := invocation{found.describe(), tx, keys, rest, out}
			if readOnly != 0 {
				if c.flags&(noWrites|undeclared) == 0 {
					return errMayWrite
				}
				c.flags |= noWrites
			}
			return found.call(s, c)
		},
	}
}

func splitKeys(args [][]byte, errNotCount error) (keys, rest [][]byte, err error) {
	count, err := arg.IntInOr(args[2], math.MinInt64, math.MaxInt64, errNotCount)
	switch {
	case err != nil:
		return nil, nil, err
	case count < 0:
		return nil, nil, errNegativeKeys
	case count > int64(len(args)-3):
		return nil, nil, errTooManyKeys
	}
	return args[3 : 3+count], args[3+count:], nil
}
