package hash

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/internal/names"
)

var readCommands = []engine.Spec{
	{Name: "hget", Usage: "key field", Arity: 3, Flags: reads, Keys: engine.OneKey, Member: 2, Run: reading(hget)},
	{Name: "hmget", Usage: "key field [field ...]", Arity: -3, Flags: reads, Keys: engine.OneKey, Member: 2, Run: reading(hmget)},
	{Name: "hexists", Usage: "key field", Arity: 3, Flags: reads, Keys: engine.OneKey, Member: 2, Run: reading(hexists)},
	{Name: "hstrlen", Usage: "key field", Arity: 3, Flags: reads, Keys: engine.OneKey, Member: 2, Run: reading(hstrlen)},
	{Name: "hlen", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: reading(hlen)},
	{Name: "hgetall", Usage: "key", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: reading(hgetall)},
	{Name: "hkeys", Usage: "key", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: reading(hkeys)},
	{Name: "hvals", Usage: "key", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: reading(hvals)},
	{Name: "hrandfield", Usage: "key [count [WITHVALUES]]", Arity: -2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: names.Random(engine.TypeHash)},
	{Name: "hscan", Usage: "key cursor [MATCH pattern] [COUNT count] [NOVALUES]", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: names.Scan(engine.TypeHash)},
}

// reading makes the handler of a read that can fail only on the key's type.
func reading(reply func(m names.Map, fields [][]byte, out engine.Reply)) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		h, err := open(tx, args[1])
		if err == nil {
			reply(h.fields(), args[2:], out)
		}
		return err
	}
}

func replyValue(m names.Map, field []byte, out engine.Reply) {
	if value, found := m.Get(field); found {
		out.Bulk(value)
	} else {
		out.Null()
	}
}

func hget(m names.Map, fields [][]byte, out engine.Reply) { replyValue(m, fields[0], out) }

func hmget(m names.Map, fields [][]byte, out engine.Reply) {
	out.Array(len(fields))
	for _, field := range fields {
		replyValue(m, field, out)
	}
}

func hexists(m names.Map, fields [][]byte, out engine.Reply) {
	_, found := m.Get(fields[0])
	out.Int(engine.OneIf(found))
}

func hstrlen(m names.Map, fields [][]byte, out engine.Reply) {
	value, _ := m.Get(fields[0])
	out.Int(int64(len(value)))
}

func hlen(m names.Map, _ [][]byte, out engine.Reply) { out.Int(int64(m.Len())) }

func hgetall(m names.Map, _ [][]byte, out engine.Reply) {
	out.Map(m.Len())
	for field, value := range m.All() {
		out.Bulk(field)
		out.Bulk(value)
	}
}

func hkeys(m names.Map, _ [][]byte, out engine.Reply) {
	out.Array(m.Len())
	for field := range m.All() {
		out.Bulk(field)
	}
}

func hvals(m names.Map, _ [][]byte, out engine.Reply) {
	out.Array(m.Len())
	for _, value := range m.All() {
		out.Bulk(value)
	}
}
