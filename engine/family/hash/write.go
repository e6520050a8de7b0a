package hash

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/number"
)

var writeCommands = []engine.Spec{
	{Name: "hset", Usage: "key field value [field value ...]", Arity: -4, Flags: grows, Keys: engine.OneKey, Member: 2, Run: hset},
	{Name: "hmset", Usage: "key field value [field value ...]", Arity: -4, Flags: grows, Keys: engine.OneKey, Member: 2, Run: hmset},
	{Name: "hsetnx", Usage: "key field value", Arity: 4, Flags: grows, Keys: engine.OneKey, Member: 2, Run: hsetnx},
	{Name: "hdel", Usage: "key field [field ...]", Arity: -3, Flags: writes, Keys: engine.OneKey, Member: 2, Run: hdel},
	{Name: "hincrby", Usage: "key field increment", Arity: 4, Flags: grows, Keys: engine.OneKey, Member: 2, Run: hincrby},
	{Name: "hincrbyfloat", Usage: "key field increment", Arity: 4, Flags: grows, Keys: engine.OneKey, Member: 2, Run: hincrbyfloat},
}

const (
	errValueNotInteger   engine.Error = "ERR hash value is not an integer"
	errValueNotFloat     engine.Error = "ERR hash value is not a float"
	errInfiniteIncrement engine.Error = "ERR value is NaN or Infinity"
	errInfiniteSum       engine.Error = "ERR increment would produce NaN or Infinity"
)

func hset(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	added, err := setPairs(tx, args)
	if err == nil {
		out.Int(int64(added))
	}
	return err
}

func hmset(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	_, err := setPairs(tx, args)
	if err == nil {
		out.Status("OK")
	}
	return err
}

func setPairs(tx *engine.Tx, args [][]byte) (added int, err error) {
	if len(args)%2 != 0 {
		return 0, engine.ArityError(tx.Command().Name)
	}
	h, err := openToGrow(tx, args[1])
	if err != nil {
		return 0, err
	}
	added = h.set(args[2:])
	h.key.Notify(engine.EventHash, "hset")
	return added, nil
}

func hsetnx(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	h, err := openToGrow(tx, args[1])
	if err != nil {
		return err
	}
	_, found := h.get(args[2])
	if !found {
		h.set(args[2:])
		h.key.Notify(engine.EventHash, "hset")
	}
	out.Int(engine.OneIf(!found))
	return nil
}

func hdel(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	h, err := open(tx, args[1])
	if err != nil {
		return err
	}
	removed := h.remove(args[2:]...)
	if removed > 0 {
		h.key.NotifyRemoval(engine.EventHash, "hdel")
	}
	out.Int(int64(removed))
	return nil
}

func hincrby(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	delta, err := arg.Int(args[3])
	if err != nil {
		return err
	}
	h, err := openToGrow(tx, args[1])
	if err != nil {
		return err
	}
	var old int64
	if value, found := h.get(args[2]); found {
		if old, err = arg.IntOr(value, errValueNotInteger); err != nil {
			return err
		}
	}
	sum := old + delta
	if sum > old != (delta > 0) {
		return engine.ErrOverflow
	}
	h.update(args[2], tx.FormatInt(sum))
	h.key.Notify(engine.EventHash, "hincrby")
	out.Int(sum)
	return nil
}

func hincrbyfloat(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	delta, ok := number.ParseExtended(args[3])
	if !ok {
		return engine.ErrNotFloat
	}
	if !delta.Finite() {
		return errInfiniteIncrement
	}
	h, err := openToGrow(tx, args[1])
	if err != nil {
		return err
	}
	var old number.Extended
	if value, found := h.get(args[2]); found {
		if old, ok = number.ParseExtended(value); !ok {
			return errValueNotFloat
		}
	}
	sum := old.Add(delta)
	if !sum.Finite() {
		return errInfiniteSum
	}
	text := sum.Append(tx.Scratch(number.MaxExtendedLength)[:0])
	h.update(args[2], text)
	h.key.Notify(engine.EventHash, "hincrbyfloat")
	out.Bulk(text)
	return nil
}
