package scripts

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/number"
)

const (
	errNegativeKeys engine.Error = "ERR Number of keys can't be negative"
	errTooManyKeys  engine.Error = "ERR Number of keys can't be greater than number of args"
	errBadKeyCount  engine.Error = "ERR Bad number of keys provided"
	errMayWrite     engine.Error = "ERR Can not execute a script with write flag using *_ro command."
)

// A callable is a script or a function.
type callable struct {
	chunk string // scriptChunk or functionChunk
	name  string // a script's is its digest
	flags flags
	code  *program // nil unless it is Lua
	body  body     // nil if it is Lua and nothing more
}

// A body runs a callable in place of runLua. It gets a copy of the invocation, which so stays off the heap.
type body interface {
	run(s *Service, c invocation) error
}

// An invocation is one EVAL or FCALL.
type invocation struct {
	*callable
	tx         *engine.Tx
	keys, args [][]byte
	out        engine.Reply
	readOnly   bool
}

// A finder returns what the first argument of EVAL or one of its kin names.
type finder func(tx *engine.Tx, name []byte) (*callable, error)

// runCommand makes the row of EVAL or one of its kin.
func (s *Service) runCommand(name, usage string, readOnly engine.Flags, find finder) engine.Spec {
	var errNotCount error = engine.ErrNotInteger
	if name == "fcall" || name == "fcall_ro" {
		errNotCount = errBadKeyCount
	}
	return engine.Spec{
		Name: name, Usage: usage, Arity: -3,
		Flags:    engine.NoScript | engine.OwnLocks | readOnly,
		FindKeys: arg.CountedKeys(2), LikelyKey: 3,
		Locks: func(plan *engine.Plan, args [][]byte) {
			if keys, _, err := splitKeys(args, errNotCount); err == nil {
				plan.Script(undeclared.scope(&s.limits), keys) // Flags never need more.
			}
		},
		Prepare: func(tx *engine.Tx, args [][]byte) func() {
			if found, err := find(tx, args[1]); err == nil && found.code != nil {
				found.code.compile(s)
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
			if found.flags&noCluster != 0 && s.engine.InCluster() {
				return engine.Error("ERR Can not run script on cluster, 'no-cluster' flag is set.")
			}
			if readOnly != 0 && found.flags&(noWrites|undeclared) == 0 {
				return errMayWrite
			}
			if found.flags&(undeclared|noWrites|allowOOM) == 0 {
				if err := tx.Space().Refusal(); err != nil {
					return err
				}
			}
			c := invocation{found, tx, keys, rest, out, readOnly != 0 || found.flags&noWrites != 0}
			if found.body != nil {
				return found.body.run(s, c)
			}
			return s.runLua(&c)
		},
	}
}

func splitKeys(args [][]byte, errNotCount error) (keys, rest [][]byte, err error) {
	count, ok := number.ParseInt(args[2])
	switch {
	case !ok:
		return nil, nil, errNotCount
	case count < 0:
		return nil, nil, errNegativeKeys
	case count > int64(len(args)-3):
		return nil, nil, errTooManyKeys
	}
	return args[3 : 3+count], args[3+count:], nil
}
