package str

import (
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var pairedKeys = engine.KeyRange{First: 1, Last: -1, Step: 2}

var setCommands = []engine.Spec{
	{
		Name: "set", Usage: "key value [NX|XX|" + comparisonUsage + "] [GET] [" + expiryUsage + "|KEEPTTL]",
		Arity: -3, Flags: grows, Keys: engine.OneKey, Run: set,
	},
	{Name: "setnx", Usage: "key value", Arity: 3, Flags: grows | engine.Fast, Keys: engine.OneKey, Run: msetNX},
	{Name: "setex", Usage: "key seconds value", Arity: 4, Flags: grows, Keys: engine.OneKey, Run: setFor(arg.EX)},
	{Name: "psetex", Usage: "key milliseconds value", Arity: 4, Flags: grows, Keys: engine.OneKey, Run: setFor(arg.PX)},
	{Name: "getset", Usage: "key value", Arity: 3, Flags: grows | engine.Fast, Keys: engine.OneKey, Run: getSet},
	{Name: "mset", Usage: "key value [key value ...]", Arity: -3, Flags: grows, Keys: pairedKeys, Run: mset},
	{Name: "msetnx", Usage: "key value [key value ...]", Arity: -3, Flags: grows, Keys: pairedKeys, Run: msetNX},
	{
		Name: "msetex", Usage: "numkeys key value [key value ...] [NX|XX] [" + expiryUsage + "|KEEPTTL]",
		Arity: -4, Flags: grows, FindKeys: msetExKeys, Run: msetEx,
	},
}

// store replaces a key of any type, with the lifetime that the options ask for.
func (o *options) store(k *engine.Key, value []byte) {
	switch {
	case o.has(optionKeepTTL):
		k.SetString(value, k.Deadline())
	case o.deadline != engine.NoDeadline && k.Tx().Passed(o.deadline):
		k.ExpireNow()
		return
	default:
		k.SetString(value, o.deadline)
	}
	k.Notify(engine.EventString, "set")
	if o.deadline != engine.NoDeadline {
		k.Notify(engine.EventGeneric, "expire")
	}
}

func (o *options) set(k *engine.Key, value []byte, out engine.Reply) error {
	admitted, err := o.admits(k)
	switch {
	case err != nil:
		return err
	case o.has(optionGet) && k.Exists():
		out.Bulk(k.Bytes()) // A loan would keep the new value from taking its place.
	case o.has(optionGet):
		out.Null()
	case admitted:
		out.Status("OK")
	default:
		out.Null()
	}
	if admitted {
		o.store(k, value)
	}
	return nil
}

func set(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var o options
	if err := o.read(tx, args[3:], conditions|optionGet|optionKeepTTL); err != nil {
		return err
	}
	return o.set(tx.Open(args[1]), args[2], out)
}

func getSet(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	o := options{given: optionGet}
	return o.set(tx.Open(args[1]), args[2], out)
}

func setFor(expiry arg.Expiry) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
		var o options
		if o.deadline, err = expiry.Deadline(tx, args[2], 1); err != nil {
			return err
		}
		return o.set(tx.Open(args[1]), args[3], out)
	}
}

// storeAll stores every pair of a key and a value, unless NX or XX refuses one of them.
func (o *options) storeAll(tx *engine.Tx, pairs [][]byte) bool {
	for i := 0; i < len(pairs) && o.has(optionNX|optionXX); i += 2 {
		if tx.Open(pairs[i]).Exists() != o.has(optionXX) {
			return false
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		o.store(tx.Open(pairs[i]), pairs[i+1])
	}
	return true
}

func mset(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if len(args)%2 == 0 {
		return engine.ArityError("mset")
	}
	new(options).storeAll(tx, args[1:])
	out.Status("OK")
	return nil
}

func msetNX(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if len(args)%2 == 0 {
		return engine.ArityError("msetnx")
	}
	o := options{given: optionNX}
	out.Int(engine.OneIf(o.storeAll(tx, args[1:])))
	return nil
}

const errKeyCount engine.Error = "ERR invalid numkeys value or out of range"

// endOfPairs returns where MSETEX's options start.
func endOfPairs(args [][]byte) (int, error) {
	count, err := arg.IntInOr(args[1], 1, math.MaxInt32, errKeyCount)
	if err != nil {
		return 0, err
	}
	if 2+2*count > int64(len(args)) {
		return 0, engine.ErrSyntax
	}
	return 2 + 2*int(count), nil
}

func msetExKeys(positions []int, args [][]byte) []int {
	end, _ := endOfPairs(args)
	for i := 2; i < end; i += 2 {
		positions = append(positions, i)
	}
	return positions
}

func msetEx(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	end, err := endOfPairs(args)
	if err != nil {
		return err
	}
	var o options
	if err := o.read(tx, args[end:], optionNX|optionXX|optionKeepTTL); err != nil {
		return err
	}
	out.Int(engine.OneIf(o.storeAll(tx, args[2:end])))
	return nil
}
