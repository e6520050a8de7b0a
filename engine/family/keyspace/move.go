package keyspace

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var moveCommands = []engine.Spec{
	{Name: "rename", Usage: "key newkey", Arity: 3, Flags: engine.Write, Keys: engine.TwoKeys, Run: rename},
	{Name: "renamenx", Usage: "key newkey", Arity: 3, Flags: writes, Keys: engine.TwoKeys, Run: renameNX},
	{Name: "move", Usage: "key db", Arity: 3, Flags: writes, Keys: engine.OneKey, Locks: lockMove, Run: move},
	{
		Name: "copy", Usage: "source destination [DB db] [REPLACE]", Arity: -3,
		Flags: engine.Write | engine.DenyOOM, Keys: engine.TwoKeys, Locks: lockCopy, Run: copyKey,
	},
}

const errSameKey engine.Error = "ERR source and destination objects are the same"

func rename(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	from, to := tx.Open(args[1]), tx.Open(args[2])
	if !from.Exists() {
		return engine.ErrNoSuchKey
	}
	if from != to {
		renameKey(from, to)
	}
	out.Status("OK")
	return nil
}

func renameNX(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	from, to := tx.Open(args[1]), tx.Open(args[2])
	if !from.Exists() {
		return engine.ErrNoSuchKey
	}
	vacant := !to.Exists()
	if vacant {
		renameKey(from, to)
	}
	out.Int(engine.OneIf(vacant))
	return nil
}

func renameKey(from, to *engine.Key) {
	to.Take(from)
	from.Notify(engine.EventGeneric, "rename_from")
	to.Notify(engine.EventGeneric, "rename_to")
}

func lockMove(plan *engine.Plan, args [][]byte) {
	if space, err := spaceNumber(args[2]); err == nil {
		plan.Key(space, args[1])
	}
}

func move(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	space, err := existingSpace(tx, args[2])
	if err != nil {
		return err
	}
	from, to := tx.Open(args[1]), tx.OpenIn(space, args[1])
	if from == to {
		return errSameKey
	}
	possible := from.Exists() && !to.Exists()
	if possible {
		if err := tx.RefusalIn(space); err != nil {
			return err
		}
		if err := to.AffordTaking(from); err != nil {
			return err
		}
		to.Take(from)
		from.Notify(engine.EventGeneric, "move_from")
		to.Notify(engine.EventGeneric, "move_to")
	}
	out.Int(engine.OneIf(possible))
	return nil
}

func lockCopy(plan *engine.Plan, args [][]byte) {
	for i := 3; i+1 < len(args); i++ {
		if arg.Is(args[i], "db") {
			if space, err := spaceNumber(args[i+1]); err == nil {
				plan.Key(space, args[2])
			}
		}
	}
}

func copyKey(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
	space, replace := tx.Space().Index(), false
	for i := 3; i < len(args); i++ {
		switch {
		case arg.Is(args[i], "replace"):
			replace = true
		case arg.Is(args[i], "db") && i+1 < len(args):
			i++
			if space, err = existingSpace(tx, args[i]); err != nil {
				return err
			}
		default:
			return engine.ErrSyntax
		}
	}
	from, to := tx.Open(args[1]), tx.OpenIn(space, args[2])
	if from == to {
		return errSameKey
	}
	possible := from.Exists() && (replace || !to.Exists())
	if possible {
		if err := tx.RefusalIn(space); err != nil {
			return err
		}
		if err := to.Afford(from.Size()); err != nil {
			return err
		}
		if from.Object() == nil {
			copyPacked(from, to)
		} else if err := rebuild(to, space, appendValue(nil, from), from.Deadline()); err != nil {
			return err
		}
		to.Notify(engine.EventGeneric, "copy_to")
	}
	out.Int(engine.OneIf(possible))
	return nil
}

func copyPacked(from, to *engine.Key) {
	to.Delete()
	if to.Pack(from.Type(), from.Bytes()); to.Changed() {
		to.Export(to.Record)
	}
	if from.Deadline() != engine.NoDeadline {
		to.SetDeadline(from.Deadline())
	}
}
