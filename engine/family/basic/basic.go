// Package basic has the commands that need neither a key nor a session, so that scripts can call them.
package basic

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/number"
)

// Family returns PING, ECHO, TIME and SELECT.
func Family() engine.Family {
	const flags = engine.Fast | engine.Local
	return engine.Family{Name: "connection", Commands: []engine.Spec{
		{Name: "ping", Usage: "[message]", Arity: -1, Flags: flags, Run: ping},
		{Name: "echo", Usage: "message", Arity: 2, Flags: flags, Run: echo},
		{Name: "time", Arity: 1, Flags: flags, Run: now},
		{Name: "select", Usage: "index", Arity: 2, Flags: flags | engine.OwnLocks, Locks: planSelect, Run: selectSpace},
	}}
}

func ping(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	switch len(args) {
	case 1:
		out.Status("PONG")
		return nil
	case 2:
		return echo(tx, args, out)
	}
	return engine.ArityError("ping")
}

func echo(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	out.Bulk(args[1])
	return nil
}

func now(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	t := tx.Now()
	out.Array(2)
	out.Bulk(tx.FormatInt(t.Unix()))
	out.Bulk(tx.FormatInt(int64(t.Nanosecond() / 1000)))
	return nil
}

func planSelect(plan *engine.Plan, args [][]byte) {
	if index, ok := number.ParseInt(args[1]); ok && index == int64(int32(index)) {
		plan.Select(int(index))
	}
}

func selectSpace(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	index, err := arg.IntIn(args[1], math.MinInt32, math.MaxInt32)
	if err != nil {
		return err
	}
	if index < 0 || index >= int64(tx.Engine().Spaces()) {
		return engine.ErrBadSpace
	}
	tx.Select(int(index))
	out.Status("OK")
	return nil
}
