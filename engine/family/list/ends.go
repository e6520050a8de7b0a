package list

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const (
	grows  = engine.Write | engine.DenyOOM
	pushes = grows | engine.Fast
	pops   = engine.Write | engine.Fast

	pushUsage     = "key element [element ...]"
	moveUsage     = "source destination LEFT|RIGHT LEFT|RIGHT"
	multiPopUsage = "numkeys key [key ...] LEFT|RIGHT [COUNT count]"
)

var endCommands = []engine.Spec{
	{Name: "lpush", Usage: pushUsage, Arity: -3, Flags: pushes, Keys: engine.OneKey, Run: push(left, true)},
	{Name: "rpush", Usage: pushUsage, Arity: -3, Flags: pushes, Keys: engine.OneKey, Run: push(right, true)},
	{Name: "lpushx", Usage: pushUsage, Arity: -3, Flags: pushes, Keys: engine.OneKey, Run: push(left, false)},
	{Name: "rpushx", Usage: pushUsage, Arity: -3, Flags: pushes, Keys: engine.OneKey, Run: push(right, false)},
	{Name: "lpop", Usage: "key [count]", Arity: -2, Flags: pops, Keys: engine.OneKey, Run: pop(left)},
	{Name: "rpop", Usage: "key [count]", Arity: -2, Flags: pops, Keys: engine.OneKey, Run: pop(right)},
	{Name: "lmpop", Usage: multiPopUsage, Arity: -4, Flags: engine.Write, FindKeys: arg.CountedKeys(1), Run: lmpop},
	{Name: "lmove", Usage: moveUsage, Arity: 5, Flags: grows, Keys: engine.TwoKeys, Run: lmove},
	{Name: "rpoplpush", Usage: "source destination", Arity: 3, Flags: grows, Keys: engine.TwoKeys, Run: rpoplpush},
}

func push(to side, create bool) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		l, err := open(tx, args[1])
		if err != nil {
			return err
		}
		if create || l.length > 0 {
			l.push(to, args[2:])
			l.key.Notify(engine.EventList, to.push())
		}
		out.Int(int64(l.length))
		return nil
	}
}

func pop(from side) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
		var count int64
		counted := len(args) > 2
		if len(args) > 3 {
			return engine.ArityError(tx.Command().Name)
		}
		if counted {
			if count, err = arg.Count(args[2]); err != nil {
				return err
			}
		}
		switch l, err := open(tx, args[1]); {
		case err != nil:
			return err
		case l.length == 0 && counted:
			out.NullArray()
		case l.length == 0:
			out.Null()
		case counted:
			l.popMany(from, count, out)
		default:
			l.popOne(from, out)
		}
		return nil
	}
}

func (l *list) end(s side) []byte {
	if s == left {
		return l.at(0)
	}
	return l.at(l.length - 1)
}

func (l *list) popOne(from side, out engine.Reply) {
	out.Bulk(l.end(from))
	l.drop(from, 1)
	l.key.NotifyRemoval(engine.EventList, from.pop())
}

func (l *list) popMany(from side, limit int64, out engine.Reply) {
	count := int(min(limit, int64(l.length)))
	if out.Array(count); count == 0 {
		return
	}
	if from == left {
		l.reply(0, count, out)
	} else {
		l.replyBackwards(l.length-count, out)
	}
	l.drop(from, count)
	l.key.NotifyRemoval(engine.EventList, from.pop())
}

// openFirst returns the first of the lists that has elements, or else an empty one.
func openFirst(tx *engine.Tx, keys [][]byte) (l list, err error) {
	for _, key := range keys {
		if l, err = open(tx, key); err != nil || l.length > 0 {
			break
		}
	}
	return l, err
}

// lmpop is also BLMPOP.
func lmpop(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	request, err := arg.ReadMultiPop(tx, args, "left", "right")
	if err != nil {
		return err
	}
	switch l, err := openFirst(tx, request.Keys); {
	case err != nil:
		return err
	case l.length > 0:
		out.Array(2)
		out.Bulk(l.key.Name())
		l.popMany(side(request.FromTail), request.Count, out)
	case tx.Command().Flags&engine.Blocking != 0:
		return await(tx, request.Keys, request.Timeout, out)
	default:
		out.NullArray()
	}
	return nil
}

// A route is the side from which an element moves, and the side to which.
type route struct{ from, to side }

func readRoute(from, to []byte) (route, error) {
	r := route{side(arg.Is(from, "right")), side(arg.Is(to, "right"))}
	if r.from == left && !arg.Is(from, "left") || r.to == left && !arg.Is(to, "left") {
		return r, engine.ErrSyntax
	}
	return r, nil
}

func lmove(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	r, err := readRoute(args[3], args[4])
	if err != nil {
		return err
	}
	return r.move(tx, args[1], args[2], out)
}

func rpoplpush(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	return route{right, left}.move(tx, args[1], args[2], out)
}

func (r route) move(tx *engine.Tx, sourceKey, destinationKey []byte, out engine.Reply) error {
	source, err := open(tx, sourceKey)
	if err != nil {
		return err
	}
	if source.length == 0 {
		out.Null()
		return nil
	}
	destination, err := open(tx, destinationKey)
	if err != nil {
		return err
	}
	element := source.end(r.from)
	element = append(tx.Scratch(len(element))[:0], element...)
	// Pushing first lets a list of one rotate without losing its key's deadline.
	destination.push(r.to, [][]byte{element})
	destination.key.Notify(engine.EventList, r.to.push())
	if source.key == destination.key {
		source = destination
	}
	source.drop(r.from, 1)
	source.key.NotifyRemoval(engine.EventList, r.from.pop())
	out.Bulk(element)
	return nil
}
