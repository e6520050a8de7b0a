package str

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var valueCommands = []engine.Spec{
	{Name: "get", Usage: "key", Arity: 2, Flags: engine.ReadOnly | engine.Fast, Keys: engine.OneKey, Run: get},
	{Name: "set", Usage: "key value [EX seconds|PX ms|EXAT time|PXAT time]", Arity: -3, Flags: engine.Write | engine.DenyOOM, Keys: engine.OneKey, Run: set},
}

func get(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil {
		return err
	}
	if k.Exists() {
		out.Bulk(k.Bytes())
	} else {
		out.Null()
	}
	return nil
}

func set(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	var deadline int64
	if len(args) > 3 {
		expiry, ok := arg.ExpiryOption(args[3])
		if !ok || len(args) != 5 {
			return engine.ErrSyntax
		}
		if deadline, err = expiry.Deadline(tx, args[4], 1); err != nil {
			return err
		}
	}
	k := tx.Open(args[1])
	k.SetString(args[2], deadline)
	k.Notify(engine.EventString, "set")
	out.Status("OK")
	return nil
}
