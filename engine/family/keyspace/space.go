package keyspace

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const wipes = engine.Write | engine.Dangerous

var spaceCommands = []engine.Spec{
	{Name: "flushdb", Usage: "[ASYNC|SYNC]", Arity: -1, Flags: wipes, Locks: lockSpace, Run: flushDB},
	{Name: "flushall", Usage: "[ASYNC|SYNC]", Arity: -1, Flags: wipes, Locks: lockAllSpaces, Run: flushAll},
	{Name: "swapdb", Usage: "index1 index2", Arity: 3, Flags: wipes | engine.Fast, Locks: lockSwap, Run: swapDB},
}

func lockSpace(plan *engine.Plan, _ [][]byte)     { plan.Space(plan.Current()) }
func lockAllSpaces(plan *engine.Plan, _ [][]byte) { plan.AllSpaces() }

func spaceNumber(text []byte) (int, error) {
	n, err := arg.IntIn(text, math.MinInt32, math.MaxInt32)
	return int(n), err
}

func hasSpace(tx *engine.Tx, space int) bool { return space >= 0 && space < tx.Engine().Spaces() }

func existingSpace(tx *engine.Tx, text []byte) (int, error) {
	space, err := spaceNumber(text)
	if err == nil && !hasSpace(tx, space) {
		return 0, engine.ErrBadSpace
	}
	return space, err
}

// checkFlushMode accepts either mode: a flush takes no time for each key anyway.
func checkFlushMode(args [][]byte) error {
	if len(args) > 2 || len(args) == 2 && !arg.Is(args[1], "sync") && !arg.Is(args[1], "async") {
		return engine.ErrSyntax
	}
	return nil
}

func flushDB(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if err := checkFlushMode(args); err != nil {
		return err
	}
	tx.Flush(tx.Space().Index())
	out.Status("OK")
	return nil
}

func flushAll(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if err := checkFlushMode(args); err != nil {
		return err
	}
	for space := range tx.Engine().Spaces() {
		tx.Flush(space)
	}
	out.Status("OK")
	return nil
}

func lockSwap(plan *engine.Plan, args [][]byte) {
	for _, text := range args[1:] {
		if space, err := spaceNumber(text); err == nil {
			plan.Space(space)
		}
	}
}

func swapDB(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if tx.Engine().InCluster() {
		return engine.Error("ERR SWAPDB is not allowed in cluster mode")
	}
	first, err := spaceNumber(args[1])
	if err != nil {
		return engine.Error("ERR invalid first DB index")
	}
	second, err := spaceNumber(args[2])
	if err != nil {
		return engine.Error("ERR invalid second DB index")
	}
	if !hasSpace(tx, first) || !hasSpace(tx, second) {
		return engine.ErrBadSpace
	}
	if err := tx.Engine().Space(first).CheckSwap(tx.Engine().Space(second)); err != nil {
		return err
	}
	tx.Swap(first, second)
	out.Status("OK")
	return nil
}
