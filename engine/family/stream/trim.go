package stream

import (
	"cmp"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// These bound the work of an approximate trim without a LIMIT, as in Redis.
const (
	defaultTrimBlocks   = 100
	maxDefaultTrimLimit = 1_000_000
)

const errNoStrategy engine.Error = "ERR syntax error, XTRIM must be called with a trimming strategy"

// A trimming is the options that XADD and XTRIM share.
type trimming struct {
	byLength, byID bool
	maxLength      int64
	minID          ID
	approximate    bool // only whole blocks go
	limited        bool
	limit          int64 // zero for none
	references     policy
}

// option reads the option that args start with, if any, and returns how many of them it takes.
func (t *trimming) option(args [][]byte) (used int, err error) {
	byLength, byID := arg.Is(args[0], "maxlen"), arg.Is(args[0], "minid")
	switch {
	case t.references.option(args[0]):
		return 1, nil
	case len(args) < 2:
		return 0, nil
	case arg.Is(args[0], "limit"):
		t.limited = true
		t.limit, err = parseNotNegative(args[1], "LIMIT")
		return 2, err
	case !byLength && !byID:
		return 0, nil
	case t.wanted():
		return 0, engine.Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	t.byLength, t.byID, used = byLength, byID, 2
	if len(args) > 2 && (string(args[1]) == "~" || string(args[1]) == "=") {
		t.approximate, used = args[1][0] == '~', 3
	}
	if byLength {
		t.maxLength, err = parseNotNegative(args[used-1], "MAXLEN")
	} else {
		t.minID, err = ParseID(args[used-1])
	}
	return used, err
}

func parseNotNegative(text []byte, option string) (int64, error) {
	n, err := arg.Int(text)
	if n < 0 {
		return 0, engine.Errorf("ERR The %s argument must be >= 0.", option)
	}
	return n, err
}

func (t *trimming) wanted() bool { return t.byLength || t.byID }

// check ends the options.
func (t *trimming) check(tx *engine.Tx) error {
	switch {
	case t.limit != 0 && !t.wanted():
		return engine.Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case t.limited && !t.approximate:
		return engine.Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case t.approximate && !t.limited:
		perBlock := cmp.Or(tx.Engine().StreamBlockEntries(), engine.DefaultStreamBlockEntries)
		t.limit = defaultTrimBlocks * int64(min(perBlock, maxDefaultTrimLimit/defaultTrimBlocks))
	}
	return nil
}

// excess returns the entries at the start of a run that are past the threshold.
func (t *trimming) excess(s *stream, r run) run {
	if t.byID {
		end, _ := r.search(r.base, t.minID)
		r.end = min(max(r.first, end), r.end)
	} else {
		r.end = r.first + int(min(max(int64(s.length)-t.maxLength, 0), int64(r.len())))
	}
	return r
}

// whole reports whether all of a block is past the threshold. As in Redis, its deleted entries count.
func (t *trimming) whole(excess run) bool {
	newest := position{excess.block, excess.base, excess.newest}
	return excess.len() == len(excess.starts) && (t.byLength || newest.id().Less(t.minID))
}

// apply trims the stream, and returns how many entries went.
func (t *trimming) apply(s store) int64 {
	if s.missing() || !t.wanted() {
		return 0
	}
	before := s.length
	for base, b := s.blocks.first(); b != nil; base, b = s.blocks.lowest(after(base)) {
		r := t.excess(s.stream, run{b, base, 0, len(b.starts)})
		whole := t.whole(r)
		if t.approximate && !whole && t.references <= keepReferences || t.limit != 0 && int64(before-s.length+len(b.starts)) > t.limit {
			break
		}
		if t.references > keepReferences && len(s.groups) > 0 {
			whole = t.trimSingly(s, r) && whole
		} else if r.len() > 0 {
			s.trimRun(r)
		}
		if !whole {
			break
		}
	}
	if s.length < before {
		s.notify("xtrim")
	}
	return int64(before - s.length)
}

// trimSingly trims the entries of a block that the policy lets go, and reports whether later ones may go too.
func (t *trimming) trimSingly(s store, r run) (more bool) {
	readByAll := s.readByAll()
	for left := len(r.starts); left > 0; left-- {
		r.end = r.first + 1
		id := r.id(r.base, r.first)
		switch {
		case t.excess(s.stream, r).len() == 0, t.references == onlyAcked && readByAll.Less(id):
			return false
		case t.references.clear(s, id):
			s.trimRun(r)
		default:
			r.first++
		}
	}
	return true
}
