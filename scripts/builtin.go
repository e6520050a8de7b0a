package scripts

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts/limiters"
)

// A builtin is a limiter, which every space has and no command removes. It runs as a script
// does, with KEYS and ARGV, and so is spared the setting up that a library needs for each call.
type builtin struct {
	callable
	limiter limiters.Limiter
}

func newBuiltin(limiter limiters.Limiter) *builtin {
	b := &builtin{limiter: limiter}
	b.callable = callable{chunk: scriptChunk, name: limiter.Name, code: &program{source: source{limiter.Name, limiter.Source()}}, body: b}
	if limiter.OnlyFrees() {
		b.flags = allowOOM
	}
	return b
}

func builtinFunctions() map[string]*builtin {
	byName := map[string]*builtin{}
	for _, limiter := range limiters.Functions() {
		byName[limiter.Name] = newBuiltin(limiter)
	}
	return byName
}

func (b *builtin) run(s *Service, c invocation) error {
	if err := b.limiter.Check(c.keys, c.args); err != nil {
		return err
	}
	return s.runLua(&c)
}

func (s *Service) throttleCommand() engine.Spec {
	b := newBuiltin(limiters.Throttle())
	return engine.Spec{
		Name: b.name, Usage: "key " + b.limiter.Usage(), Arity: -5, Keys: engine.OneKey,
		Flags: engine.Write | engine.DenyOOM | engine.NoScript | engine.OwnLocks,
		Locks: func(plan *engine.Plan, args [][]byte) { plan.Script(b.flags.scope(&s.limits), args[1:2]) },
		Prepare: func(tx *engine.Tx, _ [][]byte) func() {
			b.code.compile(s)
			return s.workers.reserve(tx)
		},
		Run: func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
			return b.run(s, invocation{callable: &b.callable, tx: tx, keys: args[1:2], args: args[2:], out: out})
		},
	}
}
