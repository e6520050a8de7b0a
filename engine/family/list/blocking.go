package list

import (
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const waits = engine.Write | engine.Blocking

var keysBeforeTimeout = engine.KeyRange{First: 1, Last: -2, Step: 1}

var blockingCommands = []engine.Spec{
	{Name: "blpop", Usage: "key [key ...] timeout", Arity: -3, Flags: waits, Keys: keysBeforeTimeout, Run: blockingPop(left)},
	{Name: "brpop", Usage: "key [key ...] timeout", Arity: -3, Flags: waits, Keys: keysBeforeTimeout, Run: blockingPop(right)},
	{Name: "blmpop", Usage: "timeout " + multiPopUsage, Arity: -5, Flags: waits, FindKeys: arg.CountedKeys(2), Run: lmpop},
	{Name: "blmove", Usage: moveUsage + " timeout", Arity: 6, Flags: waits | engine.DenyOOM, Keys: engine.TwoKeys, Run: blmove},
	{Name: "brpoplpush", Usage: "source destination timeout", Arity: 4, Flags: waits | engine.DenyOOM, Keys: engine.TwoKeys, Run: route{right, left}.moveOrAwait},
}

func await(tx *engine.Tx, keys [][]byte, timeout time.Duration, out engine.Reply) error {
	return tx.Block(engine.Wait{Keys: keys, For: engine.TypeList, Timeout: timeout}, out)
}

func blockingPop(from side) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		keys := args[1 : len(args)-1]
		timeout, err := arg.TimeoutSeconds(tx, args[len(args)-1])
		if err != nil {
			return err
		}
		l, err := openFirst(tx, keys)
		if err != nil {
			return err
		}
		if l.length == 0 {
			return await(tx, keys, timeout, out)
		}
		out.Array(2)
		out.Bulk(l.key.Name())
		l.popOne(from, out)
		return nil
	}
}

func blmove(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	r, err := readRoute(args[3], args[4])
	if err != nil {
		return err
	}
	return r.moveOrAwait(tx, args, out)
}

func (r route) moveOrAwait(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	timeout, err := arg.TimeoutSeconds(tx, args[len(args)-1])
	if err != nil {
		return err
	}
	if tx.MayBlock() && !tx.Peek(args[1]).Exists() {
		return await(tx, args[1:2], timeout, out)
	}
	return r.move(tx, args[1], args[2], out)
}
