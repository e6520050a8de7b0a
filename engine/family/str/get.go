package str

import (
	"github.com/brinkcache/brink/engine"
)

var getCommands = []engine.Spec{
	{Name: "get", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: get},
	{Name: "mget", Usage: "key [key ...]", Arity: -2, Flags: reads, Keys: engine.AllKeys, Run: mget},
	{Name: "getdel", Usage: "key", Arity: 2, Flags: writes, Keys: engine.OneKey, Run: getDel},
	{Name: "getex", Usage: "key [" + expiryUsage + "|PERSIST]", Arity: -2, Flags: writes, Keys: engine.OneKey, Run: getEx},
}

// replyValue takes a key of another type to be missing.
func replyValue(k *engine.Key, out engine.Reply) {
	if k.Type() == engine.TypeString {
		k.ReplyString(out)
	} else {
		out.Null()
	}
}

func get(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err == nil {
		replyValue(k, out)
	}
	return err
}

func mget(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	out.Array(len(args) - 1)
	for _, name := range args[1:] {
		replyValue(tx.Open(name), out)
	}
	return nil
}

func getDel(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err == nil {
		replyValue(k, out)
		remove(k)
	}
	return err
}

func remove(k *engine.Key) bool {
	existed := k.Delete()
	if existed {
		k.Notify(engine.EventGeneric, "del")
	}
	return existed
}

func getEx(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var o options
	if err := o.read(tx, args[2:], optionPersist); err != nil {
		return err
	}
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil {
		return err
	}
	replyValue(k, out)
	switch {
	case o.has(optionPersist):
		k.Persist()
	case o.deadline != engine.NoDeadline && k.Exists():
		k.ExpireAt(o.deadline)
	}
	return nil
}
