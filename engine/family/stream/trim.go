package stream

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// defaultTrimLimit bounds the work of an approximate trim without a LIMIT, as in Redis.
const defaultTrimLimit = 100 * blockEntries

const errNoStrategy engine.Error = "ERR syntax error, XTRIM must be called with a trimming strategy"

// A trimming is the options that XADD and XTRIM share.
type trimming struct {
	byLength, byID bool
	maxLength      int64
	minID          ID
	approximate    bool // only whole blocks go
	limited        bool
	limit          int64 // zero for none
}

// option reads the option that args start with, if any, and returns how many of them it takes.
func (t *trimming) option(args [][]byte) (used int, err error) {
	byLength, byID := arg.Is(args[0], "maxlen"), arg.Is(args[0], "minid")
	switch {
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
func (t *trimming) check() error {
	switch {
	case t.limit != 0 && !t.wanted():
		return engine.Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case t.limited && !t.approximate:
		return engine.Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case t.approximate && !t.limited:
		t.limit = defaultTrimLimit
	}
	return nil
}

// excess returns the entries at the start of a block that are past the threshold.
func (t *trimming) excess(s *stream, base ID, b *block) run {
	r := run{block: b, base: base}
	if t.byID {
		r.end, _ = b.search(base, t.minID)
	} else {
		r.end = int(min(max(int64(s.length)-t.maxLength, 0), int64(len(b.starts))))
	}
	return r
}

// apply trims the stream, and returns how many entries went.
func (t *trimming) apply(s store) (removed int64) {
	for t.wanted() && s.length > 0 {
		base, b := s.blocks.first()
		r := t.excess(s.stream, base, b)
		whole := r.len() == len(b.starts)
		if r.len() == 0 || t.approximate && !whole || t.limit != 0 && removed+int64(r.len()) > t.limit {
			break
		}
		removed += int64(r.len())
		if s.trimRun(r); !whole {
			break
		}
	}
	if removed > 0 {
		s.notify("xtrim")
	}
	return removed
}
