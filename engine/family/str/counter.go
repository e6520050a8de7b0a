package str

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/number"
)

const counts = grows | engine.Fast

var counterCommands = []engine.Spec{
	{Name: "incr", Usage: "key", Arity: 2, Flags: counts, Keys: engine.OneKey, Run: incr},
	{Name: "decr", Usage: "key", Arity: 2, Flags: counts, Keys: engine.OneKey, Run: decr},
	{Name: "incrby", Usage: "key increment", Arity: 3, Flags: counts, Keys: engine.OneKey, Run: incrBy},
	{Name: "decrby", Usage: "key decrement", Arity: 3, Flags: counts, Keys: engine.OneKey, Run: decrBy},
	{Name: "incrbyfloat", Usage: "key increment", Arity: 3, Flags: counts, Keys: engine.OneKey, Run: incrByFloat},
}

func incr(tx *engine.Tx, args [][]byte, out engine.Reply) error { return add(tx, args[1], +1, out) }
func decr(tx *engine.Tx, args [][]byte, out engine.Reply) error { return add(tx, args[1], -1, out) }

func incrBy(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	delta, err := arg.Int(args[2])
	if err != nil {
		return err
	}
	return add(tx, args[1], delta, out)
}

func decrBy(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	delta, err := arg.Int(args[2])
	if err != nil {
		return err
	}
	if delta == math.MinInt64 {
		return engine.Error("ERR decrement would overflow")
	}
	return add(tx, args[1], -delta, out)
}

// openInt takes a missing key to hold zero.
func openInt(tx *engine.Tx, name []byte) (k *engine.Key, value int64, err error) {
	if k, err = tx.OpenAs(name, engine.TypeString); err == nil && k.Exists() {
		value, err = arg.Int(k.Bytes())
	}
	return k, value, err
}

// openFloat takes a missing key to hold zero.
func openFloat(tx *engine.Tx, name []byte) (k *engine.Key, value number.Extended, err error) {
	if k, err = tx.OpenAs(name, engine.TypeString); err == nil && k.Exists() {
		value, err = floatOr(k.Bytes(), engine.ErrNotFloat)
	}
	return k, value, err
}

func floatOr(text []byte, refusal error) (number.Extended, error) {
	value, ok := number.ParseExtended(text)
	if !ok {
		return value, refusal
	}
	return value, nil
}

func formatFloat(tx *engine.Tx, value number.Extended) []byte {
	return value.Append(tx.Scratch(number.MaxExtendedLength)[:0])
}

func checkedSum(a, b int64) (sum int64, ok bool) { return a + b, a+b > a == (b > 0) }

func add(tx *engine.Tx, name []byte, delta int64, out engine.Reply) error {
	k, old, err := openInt(tx, name)
	if err != nil {
		return err
	}
	sum, ok := checkedSum(old, delta)
	if !ok {
		return engine.ErrOverflow
	}
	k.SetString(tx.FormatInt(sum), k.Deadline())
	k.Notify(engine.EventString, "incrby")
	out.Int(sum)
	return nil
}

func incrByFloat(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k, old, err := openFloat(tx, args[1])
	if err != nil {
		return err
	}
	delta, err := floatOr(args[2], engine.ErrNotFloat)
	if err != nil {
		return err
	}
	sum := old.Add(delta)
	if !sum.Finite() {
		return engine.Error("ERR increment would produce NaN or Infinity")
	}
	text := formatFloat(tx, sum)
	k.SetString(text, k.Deadline())
	k.Notify(engine.EventString, "incrbyfloat")
	out.Bulk(text)
	return nil
}
