package engine_test

import (
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

func TestScope(t *testing.T) {
	for _, c := range []struct {
		scope          engine.Scope
		declared, body string
		want           string
	}{
		{engine.ScopeSlot, "{a}1", "set {a}2 v;get a", "+OK"},
		{engine.ScopeSlot, "{a}1 ''", "get {a}1", "+OK"},
		{engine.ScopeSlot, "a", "get b", "-ERR Script attempted to access keys that do not hash to the same slot: 'b'"},
		{engine.ScopeSlot, "a b", "get a", "-CROSSSLOT Keys in request don't hash to the same slot: 'a' and 'b'"},
		{engine.ScopeSlot, "", "set a 1;get {a}2", "+OK"},
		{engine.ScopeSlot, "", "get a;get b", "-ERR Script attempted to access keys"},
		{engine.ScopeSlot, "a", "p.flush", "-ERR Script attempted a command that needs the whole keyspace"},
		{engine.ScopeDeclared, "a b c", "p.del c b a {b}2", "+OK"},
		{engine.ScopeDeclared, "a b", "get c", "-ERR Script attempted to access keys"},
		{engine.ScopeNode, "a", "get b;p.flush", "+OK"},
	} {
		var h *enginetest.Harness
		h = enginetest.New(t, probes, engine.Family{Commands: []engine.Spec{{
			Name: "script", Arity: -1, Flags: engine.OwnLocks,
			Locks: func(plan *engine.Plan, args [][]byte) { plan.Script(c.scope, args[1:]) },
			Run: func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
				if err := tx.Confine(c.scope, args[1:]); err != nil {
					return err
				}
				defer tx.Unconfine()
				for line := range strings.SplitSeq(c.body, ";") {
					call := h.Call(line)
					if err := tx.Admit(call); err != nil {
						return err
					}
					_ = tx.Invoke(call, engine.Discard)
				}
				out.Status("OK")
				return nil
			},
		}}})
		alone, queued := run(t, h, h.Client, "script "+c.declared), multi(t, h, h.Client, "script "+c.declared)
		if !strings.HasPrefix(alone, c.want) || queued != "["+alone+"]" {
			t.Errorf("%s with keys %s: got %s, and in a MULTI %s; want %s", c.body, c.declared, alone, queued, c.want)
		}
	}
}
