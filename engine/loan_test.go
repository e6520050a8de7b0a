package engine_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

func borrow(t *testing.T, h *enginetest.Harness, line string) engine.Loan {
	t.Helper()
	out := resp.Writer{Borrows: true}
	if h.Client.Run(h.Call(line), &out); len(out.Loans) != 1 {
		t.Fatalf("%s made %d loans", line, len(out.Loans))
	}
	return out.Loans[0]
}

func TestNoWriteChangesALoan(t *testing.T) {
	old, other := strings.Repeat("o", 2*engine.MinLoan), strings.Repeat("n", 2*engine.MinLoan)
	for _, c := range []struct {
		writes []string
		after  string
	}{
		{[]string{"set k " + other}, other},
		{[]string{"getset k " + other}, other},
		{[]string{"set k " + other[9:], "append k abc"}, other[9:] + "abc"},
		{[]string{"append k abc", "setrange k 0 x"}, "x" + old[1:] + "abc"},
		{[]string{"expire k 100", "setbit k 7 0"}, "n" + old[1:]},
		{[]string{"del k", "set k " + other}, other},
		{[]string{"flushall", "set k " + other}, other},
		{[]string{"rename k j", "setrange j 0 x", "rename j k"}, "x" + old[1:]},
	} {
		h := enginetest.New(t)
		h.Do("set k " + old)
		returned, kept := borrow(t, h, "get k"), borrow(t, h, "mget missing k")
		returned.Return()
		for _, write := range c.writes {
			h.Do(write)
		}
		if string(kept.Bytes) != old || string(borrow(t, h, "get k").Bytes) != c.after {
			t.Errorf("%.20q changed the loan, or stored another value", c.writes)
		}
	}
}

func TestValueIsWrittenInPlaceOnceItsLoansAreReturned(t *testing.T) {
	h := enginetest.New(t)
	h.Do("set k " + strings.Repeat("o", engine.MinLoan))
	loan := borrow(t, h, "get k")
	loan.Return()
	h.Do("get k") // This reply is a copy.
	if h.Do("setrange k 0 new"); !bytes.HasPrefix(loan.Bytes, []byte("new")) {
		t.Error("the value has moved")
	}
}
