package sorting_test

import (
	"strconv"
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

func TestKeysThatPatternsNameAreNotKept(t *testing.T) {
	h := enginetest.New(t)
	h.Load("rpush l"+strings.Repeat(" 1 2", 5), "mset 7:1 a 7:2 b")
	line := "sort_ro l"
	for i := range 1000 {
		line += " get " + strconv.Itoa(i) + ":*"
	}
	call := h.Call(line)
	_ = h.Client.Do(func(plan *engine.Plan) { plan.Command(call) }, func(tx *engine.Tx) error {
		if err := tx.Invoke(call, engine.Discard); err != nil || tx.Overhead() > 1000 {
			t.Errorf("the transaction holds %d bytes; error %v", tx.Overhead(), err)
		}
		return nil
	})
	h.Expect("sort_ro l limit 4 2 get 7:* get 8:* get 7:*", `["a" nil "a" "b" nil "b"]`)
}
