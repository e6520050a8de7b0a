package hash

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/names"
)

var readCommands = []engine.Spec{
	{Name: "hget", Usage: "key field", Arity: 3, Flags: reads, Keys: engine.OneKey, Run: reading(hget)},
	{Name: "hmget", Usage: "key field [field ...]", Arity: -3, Flags: reads, Keys: engine.OneKey, Run: reading(hmget)},
	{Name: "hexists", Usage: "key field", Arity: 3, Flags: reads, Keys: engine.OneKey, Run: reading(hexists)},
	{Name: "hstrlen", Usage: "key field", Arity: 3, Flags: reads, Keys: engine.OneKey, Run: reading(hstrlen)},
	{Name: "hlen", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: reading(hlen)},
	{Name: "hgetall", Usage: "key", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: reading(hgetall)},
	{Name: "hkeys", Usage: "key", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: reading(hkeys)},
	{Name: "hvals", Usage: "key", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: reading(hvals)},
	{Name: "hrandfield", Usage: "key [count [WITHVALUES]]", Arity: -2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: names.Random(engine.TypeHash)},
	{Name: "hscan", Usage: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: names.Scan(engine.TypeHash)},
}

// reading makes the handler of a read that can fail only on the key's type.
func reading(reply func(v names.View, fields [][]byte, out engine.Reply)) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		h, err := open(tx, args[1])
		if err == nil {
			reply(view(h.key), args[2:], out)
		}
		return err
	}
}

func replyValue(v names.View, field []byte, out engine.Reply) {
	if value, found := v.Get(field); found {
		out.Bulk(value)
	} else {
		out.Null()
	}
}

func hget(v names.View, fields [][]byte, out engine.Reply) { replyValue(v, fields[0], out) }

func hmget(v names.View, fields [][]byte, out engine.Reply) {
	out.Array(len(fields))
	for _, field := range fields {
		replyValue(v, field, out)
	}
}

func hexists(v names.View, fields [][]byte, out engine.Reply) {
	_, found := v.Get(fields[0])
	out.Int(engine.OneIf(found))
}

func hstrlen(v names.View, fields [][]byte, out engine.Reply) {
	value, _ := v.Get(fields[0])
	out.Int(int64(len(value)))
}

func hlen(v names.View, _ [][]byte, out engine.Reply) { out.Int(int64(v.Len())) }

func hgetall(v names.View, _ [][]byte, out engine.Reply) {
	out.Map(v.Len())
	for field, value := range v.All() {
		out.Bulk(field)
		out.Bulk(value)
	}
}

func hkeys(v names.View, _ [][]byte, out engine.Reply) {
	out.Array(v.Len())
	for field := range v.All() {
		out.Bulk(field)
	}
}

func hvals(v names.View, _ [][]byte, out engine.Reply) {
	out.Array(v.Len())
	for _, value := range v.All() {
		out.Bulk(value)
	}
}
