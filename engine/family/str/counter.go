package str

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const counts = engine.Write | engine.DenyOOM | engine.Fast

var counterCommands = []engine.Spec{
	{Name: "incr", Usage: "key", Arity: 2, Flags: counts, Keys: engine.OneKey, Run: incr},
}

func incr(tx *engine.Tx, args [][]byte, out engine.Reply) error { return add(tx, args[1], 1, out) }

func add(tx *engine.Tx, key []byte, delta int64, out engine.Reply) error {
	k, err := tx.OpenAs(key, engine.TypeString)
	if err != nil {
		return err
	}
	var old int64
	if k.Exists() {
		if old, err = arg.Int(k.Bytes()); err != nil {
			return err
		}
	}
	sum := old + delta
	if sum > old != (delta > 0) {
		return engine.ErrOverflow
	}
	k.SetString(tx.FormatInt(sum), k.Deadline())
	k.Notify(engine.EventString, "incrby")
	out.Int(sum)
	return nil
}
