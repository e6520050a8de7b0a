package keyspace_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/engine/resp"
)

func TestKeysStepsAsideAndHoldsNoLockMeanwhile(t *testing.T) {
	const keys = 50_000
	var e *engine.Engine
	run := func(out engine.Reply, words ...string) {
		args := make([][]byte, len(words))
		for i, word := range words {
			args[i] = []byte(word)
		}
		c := e.NewClient(nil)
		defer c.Close()
		c.Run(&engine.Call{Spec: e.Commands().Lookup(args[0]), Args: args}, out)
	}
	var others resp.Writer
	e = engine.New(engine.Config{Clock: time.Now, Spaces: 1, Families: family.All(), StepAside: func() {
		others.Buffer = others.Buffer[:0]
		run(engine.Discard, "dbsize") // It takes every shard's lock.
		run(&others, "incr", "turns")
	}})
	defer e.Close()
	for i := range keys {
		run(engine.Discard, "set", "key:"+strconv.Itoa(i), "v")
	}
	run(engine.Discard, "keys", "nothing*")
	if turns, _ := strconv.Atoi(string(others.Buffer[1 : len(others.Buffer)-2])); turns < keys/5000 {
		t.Errorf("others had %d turns", turns)
	}
}
