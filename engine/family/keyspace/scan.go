package keyspace

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/glob"
)

const surveys = engine.ReadOnly | engine.OwnLocks

var scanCommands = []engine.Spec{
	{Name: "scan", Usage: "cursor [MATCH pattern] [COUNT count] [TYPE type]", Arity: -2, Flags: surveys, Locks: lockScan, Run: scan},
	{Name: "keys", Usage: "pattern", Arity: 2, Flags: surveys | engine.Dangerous, Locks: lockKeys, Run: keys},
	{Name: "randomkey", Arity: 1, Flags: surveys, Locks: lockSpace, Run: randomKey},
	{Name: "dbsize", Arity: 1, Flags: surveys | engine.Fast, Locks: lockSpace, Run: dbSize},
}

const (
	// pieceKeys is how many keys a search visits between pauses: at most about half a millisecond's worth.
	pieceKeys = 4096
	// shortPattern is the length of pattern that pieceKeys allows for. A longer one may take as much longer to match.
	shortPattern = 32
	// usualBytes is room for what a SCAN with COUNT 100 finds.
	usualBytes = 4 << 10
)

// found is copies of names, each after its length. It is in pieces without
// pointers, so that millions are never moved and the collector skips them.
type found struct {
	full  [][]byte
	last  []byte
	count int
}

// search visits about o.Count keys, a piece at a time, and returns the names
// that pass the filters, and the next cursor.
func search(tx *engine.Tx, cursor uint64, o arg.ScanOptions) (found, uint64) {
	names := found{last: tx.Scratch(usualBytes)[:0]}
	visit := func(name []byte, t engine.Type) {
		if (o.Type == engine.TypeNone || o.Type == t) && o.Matches(name) {
			names.last = append(binary.AppendUvarint(names.last, uint64(len(name))), name...)
			names.count++
		}
	}
	for piece := 1 + pieceKeys/(1+len(o.Pattern)/shortPattern); ; {
		cursor = tx.Scan(cursor, o.Pattern, min(o.Count, piece), visit)
		if o.Count -= piece; o.Count <= 0 || cursor == 0 {
			return names, cursor
		}
		names.full, names.last = append(names.full, bytes.Clone(names.last)), names.last[:0]
		tx.Engine().StepAside()
	}
}

// reply lets go of each piece that it has written, so that the names are not held twice.
func (f found) reply(out engine.Reply) {
	for i, piece := range f.full {
		f.full[i] = nil
		replyNames(piece, out)
	}
	replyNames(f.last, out)
}

func replyNames(piece []byte, out engine.Reply) {
	for len(piece) > 0 {
		length, size := binary.Uvarint(piece)
		out.Bulk(piece[size:][:length])
		piece = piece[size:][length:]
	}
}

func lockScan(plan *engine.Plan, args [][]byte) {
	if options, err := arg.Scan(args[2:], engine.TypeNone); err == nil {
		plan.Pattern(options.Pattern)
	}
}

func scan(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	cursor, err := arg.Cursor(args[1])
	if err != nil {
		return err
	}
	options, err := arg.Scan(args[2:], engine.TypeNone)
	if err != nil {
		return err
	}
	names, cursor := search(tx, cursor, options)
	arg.ReplyScan(tx, out, cursor, names.count)
	names.reply(out)
	return nil
}

func lockKeys(plan *engine.Plan, args [][]byte) { plan.Pattern(args[1]) }

func keys(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	if err := glob.Check(args[1]); err != nil {
		return err
	}
	names, _ := search(tx, 0, arg.ScanOptions{Pattern: args[1], Count: math.MaxInt})
	out.Array(names.count)
	names.reply(out)
	return nil
}

func randomKey(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	if name := tx.RandomKey(); name != nil {
		out.Bulk(name)
	} else {
		out.Null()
	}
	return nil
}

func dbSize(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Int(int64(tx.CountKeys()))
	return nil
}
