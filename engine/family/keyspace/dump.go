package keyspace

import (
	"math"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/family/stream"
)

var dumpCommands = []engine.Spec{
	{Name: "dump", Usage: "key", Arity: 2, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: dump},
	{
		Name: "restore", Usage: "key ttl payload [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]", Arity: -4,
		Flags: engine.Write | engine.DenyOOM | engine.Dangerous, Keys: engine.OneKey, Run: restore,
	},
}

const (
	errBadData engine.Error = "ERR Bad data format"
	errBusyKey engine.Error = "BUSYKEY Target key name already exists."
)

func dump(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k := tx.Open(args[1])
	if !k.Exists() {
		out.Null()
		return nil
	}
	out.Bulk(appendValue(nil, k).Seal())
	return nil
}

// appendValue adds the effects that rebuild a value, on an empty name in space 0.
func appendValue(effects engine.Effects, k *engine.Key) engine.Effects {
	k.Export(func(command string, args ...[]byte) { effects = effects.Append(0, command, nil, args...) })
	return effects
}

// rebuild replaces k, which is in the given space, with the value that
// appendValue wrote. If that fails, k is as it was.
func rebuild(k *engine.Key, space int, value engine.Effects, deadline int64) error {
	tx := k.Tx()
	mark := tx.Savepoint()
	err := k.Rebuild(func() error {
		return value.Each(func(effect *engine.Effect) error {
			if !effect.Keyed || !buildsValue(tx, effect.Args[0]) {
				return errBadData
			}
			effect.Space, effect.Args[1] = space, k.Name()
			return tx.Apply(effect)
		})
	})
	if err != nil || !k.Exists() {
		tx.Rollback(mark)
		return errBadData
	}
	if k.Deadline() != deadline {
		k.SetDeadline(deadline)
	}
	stream.Renew(k)
	tx.Release(mark)
	k.Notify(engine.EventNew, "new")
	return nil
}

// buildsValue reports whether an export may use a command. Of the public ones,
// the others could make a short payload ask for much work, or hold another payload.
func buildsValue(tx *engine.Tx, command []byte) bool {
	switch string(command) {
	case "rpush", "sadd", "hset", "zadd", "xadd":
		return true
	}
	return tx.Engine().Commands().Lookup(command) == nil
}

type restoreOptions struct {
	replace, absolute bool
	idle, frequency   int64 // -1 unless given
}

func readRestoreOptions(args [][]byte) (o restoreOptions, err error) {
	o.idle, o.frequency = -1, -1
	for i := 0; i < len(args) && err == nil; i++ {
		switch hasValue := i+1 < len(args); {
		case arg.Is(args[i], "replace"):
			o.replace = true
		case arg.Is(args[i], "absttl"):
			o.absolute = true
		case arg.Is(args[i], "idletime") && hasValue && o.frequency < 0:
			i++
			o.idle, err = upTo(args[i], math.MaxInt64, "ERR Invalid IDLETIME value, must be >= 0")
		case arg.Is(args[i], "freq") && hasValue && o.idle < 0:
			i++
			o.frequency, err = upTo(args[i], math.MaxUint8, "ERR Invalid FREQ value, must be >= 0 and <= 255")
		default:
			err = engine.ErrSyntax
		}
	}
	return o, err
}

func upTo(text []byte, highest int64, outOfRange engine.Error) (int64, error) {
	n, err := arg.Int(text)
	if err == nil && (n < 0 || n > highest) {
		return 0, outOfRange
	}
	return n, err
}

func restore(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	options, err := readRestoreOptions(args[4:])
	if err != nil {
		return err
	}
	k := tx.Open(args[1])

	if k.Exists() && !options.replace {
		return errBusyKey
	}
	deadline, err := upTo(args[2], math.MaxInt64, "ERR Invalid TTL value, must be >= 0")
	if deadline != engine.NoDeadline && !options.absolute {
		deadline, err = arg.PX.Deadline(tx, args[2], 1)
	}
	if err != nil {
		return err
	}
	value, err := engine.Unseal(args[3])
	if err != nil {
		return err
	}
	if deadline != engine.NoDeadline && tx.Passed(deadline) {
		if k.Delete() {
			k.Notify(engine.EventGeneric, "del")
		}
		out.Status("OK")
		return nil
	}
	if err := rebuild(k, tx.Space().Index(), value, deadline); err != nil {
		return err
	}
	if options.idle >= 0 {
		k.SetIdle(time.Duration(min(options.idle, math.MaxInt32)) * time.Second)
	}
	if options.frequency >= 0 {
		k.SetFrequency(uint8(options.frequency))
	}
	k.Notify(engine.EventGeneric, "restore")
	out.Status("OK")
	return nil
}
