package set

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/internal/names"
	"github.com/brinkcache/brink/engine/internal/sample"
)

const (
	reads  = engine.ReadOnly | engine.Fast
	writes = engine.Write | engine.Fast
)

var memberCommands = []engine.Spec{
	{Name: "sadd", Usage: "key member [member ...]", Arity: -3, Flags: writes | engine.DenyOOM, Keys: engine.OneKey, Member: 2, Run: sadd},
	{Name: "srem", Usage: "key member [member ...]", Arity: -3, Flags: writes, Keys: engine.OneKey, Member: 2, Run: srem},
	{Name: "smove", Usage: "source destination member", Arity: 4, Flags: writes, Keys: engine.TwoKeys, Run: smove},
	{Name: "spop", Usage: "key [count]", Arity: -2, Flags: writes, Keys: engine.OneKey, Run: spop},
	{Name: "scard", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: reading(scard)},
	{Name: "sismember", Usage: "key member", Arity: 3, Flags: reads, Keys: engine.OneKey, Member: 2, Run: reading(sismember)},
	{Name: "smismember", Usage: "key member [member ...]", Arity: -3, Flags: reads, Keys: engine.OneKey, Member: 2, Run: reading(smismember)},
	{Name: "smembers", Usage: "key", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: reading(smembers)},
	{Name: "srandmember", Usage: "key [count]", Arity: -2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: names.Random(engine.TypeSet)},
	{Name: "sscan", Usage: "key cursor [MATCH pattern] [COUNT count]", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: names.Scan(engine.TypeSet)},
}

func sadd(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := openToGrow(tx, args[1])
	if err != nil {
		return err
	}
	added := s.add(args[2:]...)
	if added > 0 {
		s.key.Notify(engine.EventSet, "sadd")
	}
	out.Int(int64(added))
	return nil
}

func srem(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := open(tx, args[1])
	if err != nil {
		return err
	}
	removed := s.remove(args[2:]...)
	if removed > 0 {
		s.key.NotifyRemoval(engine.EventSet, "srem")
	}
	out.Int(int64(removed))
	return nil
}

func smove(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	source, err := open(tx, args[1])
	if err != nil {
		return err
	}
	if !source.key.Exists() {
		out.Int(0)
		return nil
	}
	destination, err := openToGrow(tx, args[2])
	if err != nil {
		return err
	}
	found := Read(source.key).Contains(args[3])
	if found && source != destination {
		source.remove(args[3])
		source.key.NotifyRemoval(engine.EventSet, "srem")
		if destination.add(args[3]) > 0 {
			destination.key.Notify(engine.EventSet, "sadd")
		}
	}
	out.Int(engine.OneIf(found))
	return nil
}

func spop(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	request, counted := sample.Request{Count: 1}, len(args) > 2
	if len(args) > 3 {
		return engine.ErrSyntax
	}
	if counted {
		if request.Count, err = arg.Count(args[2]); err != nil {
			return err
		}
	}
	s, err := open(tx, args[1])
	if err != nil {
		return err
	}
	v := Read(s.key)
	length := v.Len()
	count := request.Size(length)
	if counted {
		out.Set(count)
	} else if count == 0 {
		out.Null()
	}
	switch count {
	case 0:
		return nil
	case length:
		replyMembers(v, out)
		s.key.Delete()
	default:
		popped := tx.Views(count)
		v.names.Sample(request, func(member, _ []byte) {
			out.Bulk(member)
			popped = append(popped, append(tx.Scratch(len(member))[:0], member...))
		})
		s.remove(popped...)
	}
	s.key.NotifyRemoval(engine.EventSet, "spop")
	return nil
}

// reading makes the handler of a read that can fail only on the key's type.
func reading(reply func(v View, members [][]byte, out engine.Reply)) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		s, err := open(tx, args[1])
		if err == nil {
			reply(Read(s.key), args[2:], out)
		}
		return err
	}
}

func scard(v View, _ [][]byte, out engine.Reply) { out.Int(int64(v.Len())) }

func sismember(v View, members [][]byte, out engine.Reply) {
	out.Int(engine.OneIf(v.Contains(members[0])))
}

func smismember(v View, members [][]byte, out engine.Reply) {
	out.Array(len(members))
	for _, member := range members {
		out.Int(engine.OneIf(v.Contains(member)))
	}
}

func smembers(v View, _ [][]byte, out engine.Reply) {
	out.Set(v.Len())
	replyMembers(v, out)
}

func replyMembers(v View, out engine.Reply) {
	for member := range v.All() {
		out.Bulk(member)
	}
}
