package sorting

import (
	"bytes"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/family/hash"
)

// A query is the options of SORT.
type query struct {
	by            pattern
	gets          []pattern
	offset, count int64 // a negative count is no limit
	destination   int   // its position among the arguments, or zero

	unsorted, descending, alpha bool

	name []byte // of the key that was last looked up
}

// readQuery returns what it has read even with an error.
func readQuery(args [][]byte, mayStore bool) (q query, err error) {
	q.by.itself, q.count = true, -1
	for i := 2; i < len(args) && err == nil; i++ {
		switch name, left := args[i], len(args)-i-1; {
		case arg.Is(name, "asc"), arg.Is(name, "desc"):
			q.descending = arg.Is(name, "desc")
		case arg.Is(name, "alpha"):
			q.alpha = true
		case arg.Is(name, "limit") && left >= 2:
			if q.offset, err = arg.Int(args[i+1]); err == nil {
				q.count, err = arg.Int(args[i+2])
			}
			i += 2
		case arg.Is(name, "store") && left >= 1 && mayStore:
			i++
			q.destination = i
		case arg.Is(name, "by") && left >= 1:
			i++
			q.by, err = readPattern(args[i]), checkPattern(args[i])
			q.unsorted = q.unsorted || !q.by.starred
		case arg.Is(name, "get") && left >= 1:
			i++
			q.gets, err = append(q.gets, readPattern(args[i])), checkPattern(args[i])
		default:
			err = engine.ErrSyntax
		}
	}
	return q, err
}

// A pattern names a value for each element. The element takes the place of the
// first * in "prefix*suffix", a string, or in "prefix*suffix->field", a hash's
// field. # is the element itself, and any other pattern names nothing.
type pattern struct {
	text                  []byte
	prefix, suffix, field []byte
	starred, itself       bool
}

// maxPatternBytes bounds what is copied and hashed again for each element.
const maxPatternBytes = 1024

func checkPattern(text []byte) error {
	if len(text) > maxPatternBytes {
		return engine.Errorf("ERR a pattern of SORT may have at most %d bytes", maxPatternBytes)
	}
	return nil
}

func readPattern(text []byte) pattern {
	p := pattern{text: text, itself: string(text) == "#"}
	p.prefix, p.suffix, p.starred = bytes.Cut(text, []byte("*"))
	if suffix, field, _ := bytes.Cut(p.suffix, []byte("->")); len(field) > 0 {
		p.suffix, p.field = suffix, field
	}
	return p
}

func (p *pattern) lock(plan *engine.Plan) {
	if p.starred {
		plan.Pattern(p.text)
	}
}

// checkSlots refuses, in a cluster, the patterns that could name a key of another slot than k's, which would look missing.
func (q *query) checkSlots(k *engine.Key) error {
	const refusal = "ERR %s option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots."
	leaves := func(p pattern) bool {
		slot, pinned := engine.PatternSlot(p.text)
		return p.starred && (!pinned || slot != k.Slot())
	}
	switch {
	case !k.Tx().Engine().InCluster():
	case leaves(q.by):
		return engine.Errorf(refusal, "BY")
	case slices.ContainsFunc(q.gets, leaves):
		return engine.Errorf(refusal, "GET")
	}
	return nil
}

// lookup returns a view of the value that a pattern names, or nil if there is none.
func (q *query) lookup(tx *engine.Tx, p *pattern, element []byte) (value []byte) {
	tx.Pace()
	q.name = q.name[:0]
	if p.itself {
		return element
	}
	if !p.starred {
		return nil
	}
	q.name = append(append(append(q.name, p.prefix...), element...), p.suffix...)
	tx.ReadDerived(q.name, func(k *engine.Key) { value = p.valueOf(k) })
	return value
}

func (p *pattern) valueOf(k *engine.Key) []byte {
	if p.field != nil {
		if value, found := hash.Field(k, p.field); found {
			return present(value)
		}
	} else if k.Type() == engine.TypeString {
		return present(k.Bytes())
	}
	return nil
}

// present keeps an empty value from being taken for a missing one.
func present(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}
