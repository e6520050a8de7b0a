package sorting_test

import (
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

func TestSuite(t *testing.T) { enginetest.Suite(t) }

func TestPatternsStayInAScriptsSlot(t *testing.T) {
	h := enginetest.New(t)
	h.Load("rpush {a}l 1 2")
	for line, allowed := range map[string]bool{
		"sort {a}l by {a}w* get # get {a}h*->f store {a}out": true,
		"sort {a}l by nosort get constant":                   true,
		"sort {a}l by w*":                                    false,
		"sort_ro {a}l get {b}w*":                             false,
		"sort {a}l store {b}out":                             false,
	} {
		call, declared := h.Call(line), [][]byte{[]byte("{a}l")}
		err := h.Client.Do(func(plan *engine.Plan) { plan.Script(engine.ScopeSlot, declared) }, func(tx *engine.Tx) error {
			if err := tx.Confine(engine.ScopeSlot, declared); err != nil {
				t.Fatal(err)
			}
			defer tx.Unconfine()
			return tx.Admit(call)
		})
		if (err == nil) != allowed {
			t.Errorf("%s: error %v", line, err)
		}
	}
}

func TestHugeResultsAreRefused(t *testing.T) {
	h := enginetest.New(t)
	h.Load("rpush l"+strings.Repeat(" 1", 5000), "setrange big1 300000 x")
	const refusal = "-ERR SORT's GET patterns yield more than 16777216 values or 1024 MB; use LIMIT"
	h.Expect("sort_ro l get big*", refusal)
	h.Expect("sort_ro l"+strings.Repeat(" get #", 4000), refusal)
}
