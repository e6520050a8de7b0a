// Package keyspace is the commands that work on keys of any type, and on whole spaces.
package keyspace

import (
	"slices"

	"github.com/brinkcache/brink/engine"
)

// Family returns the commands on keys.
func Family() engine.Family {
	return engine.Family{
		Name:     "generic",
		Commands: slices.Concat(keyCommands, expiryCommands, moveCommands, dumpCommands, scanCommands, spaceCommands),
	}
}

const (
	reads  = engine.ReadOnly | engine.Fast
	writes = engine.Write | engine.Fast
)

var objectKey = engine.KeyRange{First: 2, Last: 2, Step: 1}

var keyCommands = []engine.Spec{
	{Name: "del", Usage: "key [key ...]", Arity: -2, Flags: engine.Write, Keys: engine.AllKeys, Run: del},
	{Name: "unlink", Usage: "key [key ...]", Arity: -2, Flags: writes, Keys: engine.AllKeys, Run: del},
	{Name: "exists", Usage: "key [key ...]", Arity: -2, Flags: reads, Keys: engine.AllKeys, Run: countPresent((*engine.Tx).Inspect)},
	{Name: "touch", Usage: "key [key ...]", Arity: -2, Flags: reads, Keys: engine.AllKeys, Run: countPresent((*engine.Tx).Open)},
	{Name: "type", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: typeOf},
	{Name: "object|encoding", Usage: "key", Arity: 3, Flags: engine.ReadOnly, Keys: objectKey, Run: object(encoding)},
	{Name: "object|freq", Usage: "key", Arity: 3, Flags: engine.ReadOnly, Keys: objectKey, Run: object(frequency)},
	{Name: "object|idletime", Usage: "key", Arity: 3, Flags: engine.ReadOnly, Keys: objectKey, Run: object(idleTime)},
	{Name: "object|refcount", Usage: "key", Arity: 3, Flags: engine.ReadOnly, Keys: objectKey, Run: object(refCount)},
}

func del(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var deleted int64
	for _, name := range args[1:] {
		if k := tx.Peek(name); k.Delete() {
			k.Notify(engine.EventGeneric, "del")
			deleted++
		}
	}
	out.Int(deleted)
	return nil
}

func countPresent(open func(*engine.Tx, []byte) *engine.Key) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		var present int64
		for _, name := range args[1:] {
			present += engine.OneIf(open(tx, name).Exists())
		}
		out.Int(present)
		return nil
	}
}

func typeOf(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	out.Status(tx.Inspect(args[1]).Type().String())
	return nil
}

func object(describe func(*engine.Key, engine.Reply)) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		if k := tx.Inspect(args[2]); k.Exists() {
			describe(k, out)
		} else {
			out.Null()
		}
		return nil
	}
}

func encoding(k *engine.Key, out engine.Reply)  { out.BulkString(k.Encoding()) }
func frequency(k *engine.Key, out engine.Reply) { out.Int(int64(k.Frequency())) }
func idleTime(k *engine.Key, out engine.Reply)  { out.Int(int64(k.Idle().Seconds())) }

// refCount is always one, because keys never share a value.
func refCount(_ *engine.Key, out engine.Reply) { out.Int(1) }
