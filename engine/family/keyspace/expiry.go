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

// conditions are the options of EXPIRE.
type conditions struct{ nx, xx, gt, lt bool }

func readConditions(args [][]byte) (c conditions, err error) {
	for _, option := range args {
		switch {
		case arg.Is(option, "nx"):
			c.nx = true
		case arg.Is(option, "xx"):
			c.xx = true
		case arg.Is(option, "gt"):
			c.gt = true
		case arg.Is(option, "lt"):
			c.lt = true
		default:
			quoted := engine.Quote(option)
			return c, engine.Errorf("ERR Unsupported option %s", quoted[1:len(quoted)-1])
		}
	}
	switch {
	case c.nx && (c.xx || c.gt || c.lt):
		err = engine.Error("ERR NX and XX, GT or LT options at the same time are not compatible")
	case c.gt && c.lt:
		err = engine.Error("ERR GT and LT options at the same time are not compatible")
	}
	return c, err
}

// allow takes a key without a deadline to expire later than any other.
func (c conditions) allow(current, next int64) bool {
	if current == engine.NoDeadline {
		return !c.xx && !c.gt
	}
	return !c.nx && (!c.gt || next > current) && (!c.lt || next < current)
}

func expire(expiry arg.Expiry) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		conditions, err := readConditions(args[3:])
		if err != nil {
			return err
		}
		deadline, err := expiry.Deadline(tx, args[2], math.MinInt64)
		if err != nil {
			return err
		}
		k := tx.Open(args[1])
		allowed := k.Exists() && conditions.allow(k.Deadline(), deadline)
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

// What TTL and its kin reply when there is no deadline to show.
const (
	replyPersistent = -1
	replyMissing    = -2
)

func showDeadline(as arg.Expiry) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		k := tx.Inspect(args[1])
		switch millis := k.Deadline(); {
		case !k.Exists():
			out.Int(replyMissing)
		case millis == engine.NoDeadline:
			out.Int(replyPersistent)
		default:
			if as.Relative {
				millis = max(millis-tx.NowMilli(), 0)
			}
			out.Int(int64((uint64(millis) + uint64(as.Unit/2)) / uint64(as.Unit)))
		}
		return nil
	}
}
