package keyspace

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var expiryCommands = []engine.Spec{
	{Name: "expire", Usage: "key seconds [NX|XX|GT|LT]", Arity: -3, Flags: writes, Keys: engine.OneKey, Run: expire(arg.EX)},
	{Name: "pexpire", Usage: "key milliseconds [NX|XX|GT|LT]", Arity: -3, Flags: writes, Keys: engine.OneKey, Run: expire(arg.PX)},
	{Name: "expireat", Usage: "key unix-seconds [NX|XX|GT|LT]", Arity: -3, Flags: writes, Keys: engine.OneKey, Run: expire(arg.EXAT)},
	{Name: "pexpireat", Usage: "key unix-milliseconds [NX|XX|GT|LT]", Arity: -3, Flags: writes, Keys: engine.OneKey, Run: expire(arg.PXAT)},
	{Name: "persist", Usage: "key", Arity: 2, Flags: writes, Keys: engine.OneKey, Run: persist},
	{Name: "ttl", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: showDeadline(arg.EX)},
	{Name: "pttl", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: showDeadline(arg.PX)},
	{Name: "expiretime", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: showDeadline(arg.EXAT)},
	{Name: "pexpiretime", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: showDeadline(arg.PXAT)},
}

func expire(expiry arg.Expiry) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		conditions, err := arg.ReadConditions(args[3:])
		if err != nil {
			return err
		}
		deadline, err := expiry.Deadline(tx, args[2], math.MinInt64)
		if err != nil {
			return err
		}
		k := tx.Open(args[1])
		allowed := k.Exists() && conditions.Allow(k.Deadline(), deadline)
		if allowed {
			k.ExpireAt(deadline)
		}
		out.Int(engine.OneIf(allowed))
		return nil
	}
}

func persist(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	out.Int(engine.OneIf(tx.Open(args[1]).Persist()))
	return nil
}

func showDeadline(as arg.Expiry) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		k := tx.Inspect(args[1])
		out.Int(as.Show(tx, k.Deadline(), k.Exists()))
		return nil
	}
}
