package str

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var rangeCommands = []engine.Spec{
	{Name: "strlen", Usage: "key", Arity: 2, Flags: reads, Keys: engine.OneKey, Run: strLen},
	{Name: "getrange", Usage: "key start end", Arity: 4, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: getRange},
	{Name: "substr", Usage: "key start end", Arity: 4, Flags: engine.ReadOnly, Keys: engine.OneKey, Run: getRange},
	{Name: "setrange", Usage: "key offset value", Arity: 4, Flags: grows, Keys: engine.OneKey, Run: setRange},
	{Name: "append", Usage: "key value", Arity: 3, Flags: grows | engine.Fast, Keys: engine.OneKey, Run: appendValue},
}

const errTooLong engine.Error = "ERR string exceeds maximum allowed size (proto-max-bulk-len)"

func strLen(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err == nil {
		out.Int(int64(len(k.Bytes())))
	}
	return err
}

// Span turns the inclusive indexes of GETRANGE and its kin into bounds within
// a length. Unlike in a list, a stop before the beginning means the first element.
func Span(start, stop, length int64) (first, end int64) {
	if start < 0 {
		start = max(start+length, 0)
	}
	if stop < 0 {
		stop = max(stop+length, 0)
	}
	if stop = min(stop, length-1); start > stop {
		return 0, 0
	}
	return start, stop + 1
}

func getRange(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	start, err := arg.Int(args[2])
	if err != nil {
		return err
	}
	stop, err := arg.Int(args[3])
	if err != nil {
		return err
	}
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil {
		return err
	}
	value := k.Bytes()
	if start < 0 && start > stop {
		value = nil
	}
	first, end := Span(start, stop, int64(len(value)))
	out.Bulk(value[first:end])
	return nil
}

func setRange(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	offset, err := arg.Int(args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return engine.Error("ERR offset is out of range")
	}
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil {
		return err
	}
	if data := args[3]; len(data) > 0 {
		if offset > int64(MaxLength-len(data)) {
			return errTooLong
		}
		if err := k.AffordSplice(int(offset) + len(data)); err != nil {
			return err
		}
		Overwrite(k, int(offset), data)
		k.Notify(engine.EventString, "setrange")
	}
	out.Int(int64(len(k.Bytes())))
	return nil
}

func appendValue(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	k, err := tx.OpenAs(args[1], engine.TypeString)
	if err != nil {
		return err
	}
	length := len(k.Bytes()) + len(args[2])
	if length > MaxLength {
		return errTooLong
	}
	if err := k.AffordSplice(length); err != nil {
		return err
	}
	extend(k, args[2])
	k.Notify(engine.EventString, "append")
	out.Int(int64(length))
	return nil
}
