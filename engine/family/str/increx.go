package str

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/number"
)

var increxCommands = []engine.Spec{{
	Name: "increx", Arity: -2, Flags: counts, Keys: engine.OneKey, Run: incrEx,
	Usage: "key [BYINT integer|BYFLOAT float] [LBOUND lowest] [UBOUND highest] [SATURATE] [" + expiryUsage + "|PERSIST] [ENX]",
}}

const (
	errBoundsCrossed   engine.Error = "ERR LBOUND can't be greater than UBOUND"
	errAppliedOverflow engine.Error = "ERR applied increment would overflow"
)

// An increment is the options of INCREX.
type increment struct {
	byInt, byFloat bool
	intDelta       int64
	floatDelta     number.Extended

	hasLowest, hasHighest, saturate bool
	lowest, highest                 []byte

	expiry       arg.Expiry
	when         []byte
	deadline     int64
	persist, enx bool
}

func (inc *increment) expires() bool { return inc.expiry != arg.Expiry{} }

// readFlag reads an option that has no value.
func (inc *increment) readFlag(name []byte) bool {
	switch {
	case arg.Is(name, "saturate") && !inc.saturate:
		inc.saturate = true
	case arg.Is(name, "enx") && !inc.enx && !inc.persist:
		inc.enx = true
	case arg.Is(name, "persist") && !inc.enx && !inc.persist && !inc.expires():
		inc.persist = true
	default:
		return false
	}
	return true
}

func (inc *increment) readValued(name, value []byte) (err error) {
	switch expiry, isExpiry := arg.ExpiryOption(name); {
	case isExpiry && !inc.persist && !inc.expires():
		inc.expiry, inc.when = expiry, value
	case arg.Is(name, "lbound") && !inc.hasLowest:
		inc.hasLowest, inc.lowest = true, value
	case arg.Is(name, "ubound") && !inc.hasHighest:
		inc.hasHighest, inc.highest = true, value
	case inc.byInt || inc.byFloat:
		return engine.ErrSyntax
	case arg.Is(name, "byint"):
		inc.byInt = true
		inc.intDelta, err = arg.IntOr(value, engine.Error("ERR Increment is not an integer or out of range"))
	case arg.Is(name, "byfloat"):
		inc.byFloat = true
		if inc.floatDelta, err = floatOr(value, engine.Error("ERR Increment is not a valid float")); !inc.floatDelta.Finite() && err == nil {
			return engine.Error("ERR BYFLOAT increment cannot be Infinity")
		}
	default:
		return engine.ErrSyntax
	}
	return err
}

// readDeadline comes after the bounds are read, because their errors come first.
func (inc *increment) readDeadline(tx *engine.Tx) (err error) {
	if inc.expires() {
		inc.deadline, err = inc.expiry.Deadline(tx, inc.when, 1)
	} else if inc.enx {
		err = engine.Error("ERR ENX flag requires an expiration")
	}
	return err
}

func incrEx(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	inc := increment{intDelta: 1}
	for i := 2; i < len(args); i++ {
		if inc.readFlag(args[i]) {
			continue
		}
		if i++; i == len(args) {
			return engine.ErrSyntax
		}
		if err := inc.readValued(args[i-1], args[i]); err != nil {
			return err
		}
	}
	if inc.byFloat {
		return inc.addFloat(tx, args[1], out)
	}
	return inc.addInt(tx, args[1], out)
}

func (inc *increment) intBounds() (lowest, highest int64, err error) {
	lowest, highest = math.MinInt64, math.MaxInt64
	if inc.hasLowest {
		lowest, err = arg.IntOr(inc.lowest, engine.Error("ERR LBOUND is not an integer or out of range"))
	}
	if inc.hasHighest && err == nil {
		highest, err = arg.IntOr(inc.highest, engine.Error("ERR UBOUND is not an integer or out of range"))
	}
	if lowest > highest && err == nil {
		err = errBoundsCrossed
	}
	return lowest, highest, err
}

func (inc *increment) addInt(tx *engine.Tx, name []byte, out engine.Reply) error {
	lowest, highest, err := inc.intBounds()
	if err == nil {
		err = inc.readDeadline(tx)
	}
	if err != nil {
		return err
	}
	k, old, err := openInt(tx, name)
	if err != nil {
		return err
	}
	sum, exact := checkedSum(old, inc.intDelta)
	if !exact {
		sum = math.MaxInt64 ^ inc.intDelta>>63 // the limit on the increment's side
	}
	value := min(max(sum, lowest), highest)
	switch {
	case (!exact || value != sum) && !inc.saturate:
		value = old
	case value > old != (value-old > 0) || value < old != (value-old < 0):
		return errAppliedOverflow
	default:
		inc.store(k, tx.FormatInt(value), "incrby")
	}
	out.Array(2)
	out.Int(value)
	out.Int(value - old)
	return nil
}

func (inc *increment) floatBounds() (lowest, highest number.Extended, err error) {
	lowest, highest = number.LargestExtended().Neg(), number.LargestExtended()
	if inc.hasLowest {
		lowest, err = floatOr(inc.lowest, engine.Error("ERR LBOUND is not a valid float"))
	}
	if inc.hasHighest && err == nil {
		highest, err = floatOr(inc.highest, engine.Error("ERR UBOUND is not a valid float"))
	}
	if lowest.Compare(highest) > 0 && err == nil {
		err = errBoundsCrossed
	}
	return lowest, highest, err
}

func (inc *increment) addFloat(tx *engine.Tx, name []byte, out engine.Reply) error {
	lowest, highest, err := inc.floatBounds()
	if err == nil {
		err = inc.readDeadline(tx)
	}
	if err != nil {
		return err
	}
	k, old, err := openFloat(tx, name)
	if err != nil {
		return err
	}
	if !old.Finite() {
		return engine.Error("ERR value cannot be Infinity")
	}
	sum := old.Add(inc.floatDelta)
	value := sum
	if sum.Compare(lowest) < 0 {
		value = lowest
	} else if sum.Compare(highest) > 0 {
		value = highest
	}
	refused := (!sum.Finite() || value != sum) && !inc.saturate
	if refused {
		value = old
	}
	applied := value.Add(old.Neg())
	if !applied.Finite() {
		return engine.Error("ERR applied increment would be Infinity")
	}
	text := formatFloat(tx, value)
	if !refused {
		inc.store(k, text, "incrbyfloat")
	}
	out.Array(2)
	engine.ReplyDigits(out, text)
	engine.ReplyDigits(out, formatFloat(tx, applied))
	return nil
}

func (inc *increment) store(k *engine.Key, value []byte, event string) {
	switch expires := inc.expires() && (!inc.enx || k.Deadline() == engine.NoDeadline); {
	case expires && k.Tx().Passed(inc.deadline):
		remove(k)
	case expires:
		k.SetString(value, inc.deadline)
		k.Notify(engine.EventString, event)
		k.Notify(engine.EventGeneric, "expire")
	default:
		k.SetString(value, k.Deadline())
		k.Notify(engine.EventString, event)
		if inc.persist {
			k.Persist()
		}
	}
}
