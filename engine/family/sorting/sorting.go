// Package sorting is SORT, which reads lists, sets and sorted sets, and through
// its patterns strings and hashes.
package sorting

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/list"
	"github.com/brinkcache/brink/engine/family/str"
)

const usage = "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA]"

// Family returns SORT and SORT_RO.
func Family() engine.Family {
	return engine.Family{Name: "generic", Commands: []engine.Spec{
		{
			Name: "sort", Usage: usage + " [STORE destination]", Arity: -2, Flags: engine.Write | engine.DenyOOM | engine.Dangerous,
			Keys: engine.OneKey, FindKeys: findDestination, Locks: lockPatterns, Run: sort,
		},
		{
			Name: "sort_ro", Usage: usage, Arity: -2, Flags: engine.ReadOnly | engine.Dangerous,
			Keys: engine.OneKey, Locks: lockPatterns, Run: sort,
		},
	}}
}

// GET multiplies a collection by the number of patterns and the size of what
// they name, or of the name if that is more, so a short command could otherwise ask for any amount of memory.
const (
	maxGetValues = 1 << 24
	maxGetBytes  = 2 * str.MaxLength
)

func errTooMuch() error {
	return engine.Errorf("ERR SORT's GET patterns yield more than %d values or %d MB; use LIMIT", maxGetValues, maxGetBytes>>20)
}

func findDestination(positions []int, args [][]byte) []int {
	if q, _ := readQuery(args, true); q.destination > 0 {
		return append(positions, q.destination)
	}
	return positions
}

func lockPatterns(plan *engine.Plan, args [][]byte) {
	q, _ := readQuery(args, true)
	q.by.lock(plan)
	for _, get := range q.gets {
		get.lock(plan)
	}
}

func sort(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	q, err := readQuery(args, tx.Command().Flags&engine.Write != 0)
	if err != nil {
		return err
	}
	items, err := q.arrange(tx.Open(args[1]))
	if err != nil {
		return err
	}
	width := max(len(q.gets), 1)
	if len(q.gets) > 0 && len(items) > maxGetValues/width {
		return errTooMuch()
	}
	count := len(items) * width
	if q.destination == 0 && count > maxHeldValues {
		return q.replyUnheld(tx, items, count, out)
	}
	values := make([][]byte, 0, count)
	if err := q.project(tx, items, func(value []byte) { values = append(values, value) }); err != nil {
		return err
	}
	if q.destination > 0 {
		destination := tx.Open(args[q.destination])
		if err := destination.AffordElements(values); err != nil {
			return err
		}
		store(destination, values)
		out.Int(int64(count))
		return nil
	}
	out.Array(count)
	for _, value := range values {
		replyValue(value, out)
	}
	return nil
}

// maxHeldValues bounds the list of a reply's values, which takes several times the reply's own memory.
const maxHeldValues = 1 << 16

// replyUnheld looks everything up twice: to see that it is not too much, and then to write it.
func (q *query) replyUnheld(tx *engine.Tx, items []item, count int, out engine.Reply) error {
	if err := q.project(tx, items, func([]byte) {}); err != nil {
		return err
	}
	out.Array(count)
	return q.project(tx, items, func(value []byte) { replyValue(value, out) })
}

func replyValue(value []byte, out engine.Reply) {
	if value == nil {
		out.Null()
	} else {
		out.Bulk(value)
	}
}

// project visits views of what the query gives for each item, with nil for what is missing.
func (q *query) project(tx *engine.Tx, items []item, visit func(value []byte)) error {
	size := 0
	for _, it := range items {
		if len(q.gets) == 0 {
			visit(it.element)
		}
		for i := range q.gets {
			value := q.lookup(tx, &q.gets[i], it.element)
			if size += max(len(value), len(q.name)); size > maxGetBytes {
				return errTooMuch()
			}
			visit(value)
		}
	}
	return nil
}

func store(k *engine.Key, values [][]byte) {
	if len(values) == 0 {
		if k.Delete() {
			k.Notify(engine.EventGeneric, "del")
		}
		return
	}
	values = engine.CloneArgs(values) // They may be views of k.
	k.Supersede()
	list.Append(k, values)
	k.Notify(engine.EventList, "sortstore")
}
