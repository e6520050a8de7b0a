package engine_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

// probes expose the core's calls as commands, so that these tests need no family but strings.
var probes = engine.Family{Name: "probe", Commands: []engine.Spec{
	{Name: "p.del", Arity: -2, Flags: engine.Write, Keys: engine.AllKeys, Run: func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		var deleted int64
		for _, key := range args[1:] {
			deleted += engine.OneIf(tx.Open(key).Delete())
		}
		out.Int(deleted)
		return nil
	}},
	{Name: "p.splice", Arity: 5, Flags: engine.Write, Keys: engine.OneKey, Run: func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		k := tx.Open(args[1])
		at := min(number(args[2]), len(k.Bytes()))
		drop := min(number(args[3]), len(k.Bytes())-at)
		copy(k.Splice(engine.TypeString, at, drop, len(args[4])), args[4])
		k.Record("p.splice", args[2:]...)
		out.Int(int64(len(k.Bytes())))
		return nil
	}},
	{Name: "p.deadline", Arity: 3, Flags: engine.Write, Keys: engine.OneKey, Run: func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		k := tx.Open(args[1])
		if deadline, _ := strconv.ParseInt(string(args[2]), 10, 64); k.Exists() {
			k.SetDeadline(deadline)
		}
		out.Int(k.Deadline())
		return nil
	}},
	{Name: "p.watch", Arity: 2, Keys: engine.OneKey, Run: func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		tx.Peek(args[1]).Watch()
		out.Status("OK")
		return nil
	}},
	{Name: "p.take", Arity: -2, Flags: engine.Write | engine.Blocking, Keys: engine.AllKeys, Run: func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		for _, key := range args[1:] {
			if k := tx.Open(key); k.Exists() {
				out.Bulk(k.Bytes())
				k.Delete()
				return nil
			}
		}
		return tx.Block(engine.Wait{Keys: args[1:], For: engine.TypeString, Timeout: time.Second}, out)
	}},
	{Name: "p.flush", Arity: 1, Flags: engine.Write, Locks: lockAll, Run: func(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
		tx.Flush(tx.Space().Index())
		out.Status("OK")
		return nil
	}},
	{Name: "p.swap", Arity: 1, Flags: engine.Write, Locks: lockAll, Run: func(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
		tx.Swap(0, 1)
		out.Status("OK")
		return nil
	}},
}}

func lockAll(plan *engine.Plan, _ [][]byte) { plan.AllSpaces() }

func number(text []byte) int {
	n, _ := strconv.ParseUint(string(text), 10, 30)
	return int(n)
}

// run runs a line on any client, without the harness's checks.
func run(t *testing.T, h *enginetest.Harness, client *engine.Client, line string) string {
	t.Helper()
	out := resp.Writer{RESP3: true}
	if client.Run(h.Call(line), &out) != nil {
		t.Fatalf("%s blocked", line)
	}
	return enginetest.Decode(t, out.Buffer).String()
}

// multi runs lines, separated by semicolons, as one transaction.
func multi(t *testing.T, h *enginetest.Harness, client *engine.Client, lines string) string {
	t.Helper()
	var calls []engine.Call
	for line := range strings.SplitSeq(lines, ";") {
		calls = append(calls, *h.Call(line))
	}
	out := resp.Writer{RESP3: true}
	client.RunAll(calls, &out)
	return enginetest.Decode(t, out.Buffer).String()
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
