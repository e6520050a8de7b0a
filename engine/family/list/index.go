package list

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var indexCommands = []engine.Spec{
	{Name: "llen", Usage: "key", Arity: 2, Flags: engine.ReadOnly | engine.Fast, Keys: engine.OneKey, Run: llen},
	{Name: "lindex", Usage: "key index", Arity: 3, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: lindex},
	{Name: "lrange", Usage: "key start stop", Arity: 4, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: lrange},
	{Name: "lset", Usage: "key index element", Arity: 4, Flags: grows, Keys: engine.OneKey, Run: lset},
	{Name: "ltrim", Usage: "key start stop", Arity: 4, Flags: engine.Write, Keys: engine.OneKey, Run: ltrim},
	{Name: effectSplice, Arity: -4, Flags: engine.Write | engine.Internal, Keys: engine.OneKey, Run: replaySplice},
}

const errIndex engine.Error = "ERR index out of range"

func llen(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	l, err := open(tx, args[1])
	if err == nil {
		out.Int(int64(l.length))
	}
	return err
}

// readIndex reads an index, which counts from the end if negative.
func (l *list) readIndex(text []byte) (index int, inRange bool, err error) {
	n, err := arg.Int(text)
	if n < 0 {
		n += int64(l.length)
	}
	return int(n), n >= 0 && n < int64(l.length), err
}

func lindex(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	l, err := open(tx, args[1])
	if err != nil {
		return err
	}
	switch index, inRange, err := l.readIndex(args[2]); {
	case err != nil && l.length > 0:
		return err
	case inRange:
		out.Bulk(l.at(index))
	default:
		out.Null()
	}
	return nil
}

func lset(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	l, err := open(tx, args[1])
	if err != nil {
		return err
	}
	index, inRange, err := l.readIndex(args[2])
	switch {
	case l.length == 0:
		return engine.ErrNoSuchKey
	case err != nil:
		return err
	case !inRange:
		return errIndex
	}
	l.replace(index, index+1, args[3:])
	l.key.Notify(engine.EventList, "lset")
	out.Status("OK")
	return nil
}

// openRange reads the key, start and stop of LRANGE and LTRIM.
func openRange(tx *engine.Tx, args [][]byte) (l list, first, end int, err error) {
	start, err := arg.Int(args[2])
	if err != nil {
		return l, 0, 0, err
	}
	stop, err := arg.Int(args[3])
	if err != nil {
		return l, 0, 0, err
	}
	l, err = open(tx, args[1])
	first, end = arg.Span(start, stop, l.length)
	return l, first, end, err
}

func lrange(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	l, first, end, err := openRange(tx, args)
	if err != nil {
		return err
	}
	out.Array(end - first)
	l.reply(first, end, out)
	return nil
}

func ltrim(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	l, first, end, err := openRange(tx, args)
	if err != nil {
		return err
	}
	if l.length > 0 {
		l.drop(right, l.length-end)
		l.drop(left, first)
		l.key.NotifyRemoval(engine.EventList, "ltrim")
	}
	out.Status("OK")
	return nil
}

func replaySplice(tx *engine.Tx, args [][]byte, _ engine.Reply) error {
	l, err := open(tx, args[1])
	if err != nil {
		return err
	}
	first, err := arg.IntInOr(args[2], 0, int64(l.length), errIndex)
	if err != nil {
		return err
	}
	end, err := arg.IntInOr(args[3], first, int64(l.length), errIndex)
	if err == nil {
		l.replace(int(first), int(end), args[4:])
	}
	return err
}
