package keyspace

import (
	"math"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

const surveys = engine.ReadOnly | engine.OwnLocks

var scanCommands = []engine.Spec{
	{Name: "scan", Usage: "cursor [MATCH pattern] [COUNT count] [TYPE type]", Arity: -2, Flags: surveys, Locks: lockScan, Run: scan},
	{Name: "keys", Usage: "pattern", Arity: 2, Flags: surveys | engine.Dangerous, Locks: lockKeys, Run: keys},
	{Name: "randomkey", Arity: 1, Flags: surveys, Locks: lockSpace, Run: randomKey},
	{Name: "dbsize", Arity: 1, Flags: surveys | engine.Fast, Locks: lockSpace, Run: dbSize},
}

// pieceKeys is how many keys a search visits between pauses: about half a millisecond's worth.
const pieceKeys = 4096

// A search gathers the names of the keys that pass SCAN's filters.
type search struct {
	arg.ScanOptions
	names engine.Tape
	found int
}

func (s *search) visit(name []byte, t engine.Type) {
	if (s.Type == engine.TypeNone || s.Type == t) && s.Matches(name) {
		s.names.Bulk(name)
		s.found++
	}
}

// run visits about count keys a piece at a time, and returns the next cursor.
func (s *search) run(tx *engine.Tx, cursor uint64, count int) uint64 {
	for {
		cursor = tx.Scan(cursor, s.Pattern, min(count, pieceKeys), s.visit)
		if count -= pieceKeys; count <= 0 || cursor == 0 {
			return cursor
		}
		time.Sleep(time.Microsecond) // On one core, only a sleep lets other clients' sockets be read.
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
	var s search
	if s.ScanOptions, err = arg.Scan(args[2:], engine.TypeNone); err != nil {
		return err
	}
	cursor = s.run(tx, cursor, s.Count)
	arg.ReplyScan(tx, out, cursor, s.found)
	s.names.Play(out)
	return nil
}

func lockKeys(plan *engine.Plan, args [][]byte) { plan.Pattern(args[1]) }

func keys(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s := search{ScanOptions: arg.ScanOptions{Pattern: args[1]}}
	s.run(tx, 0, math.MaxInt)
	out.Array(s.found)
	s.names.Play(out)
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
