package stream

import (
	"bytes"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var addCommands = []engine.Spec{
	{Name: "xadd", Usage: "key [NOMKSTREAM] [KEEPREF|DELREF|ACKED] [IDMP producer token|IDMPAUTO producer] " +
		"[MAXLEN|MINID [=|~] threshold [LIMIT count]] *|id field value [field value ...]",
		Arity: -5, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: engine.OneKey, Run: xadd},
	{Name: "xsetid", Usage: "key last-id [ENTRIESADDED count] [MAXDELETEDID id]",
		Arity: -3, Flags: engine.Write | engine.DenyOOM | engine.Fast, Keys: engine.OneKey, Run: xsetid},
}

const (
	errZeroID    engine.Error = "ERR The ID specified in XADD must be greater than 0-0"
	errStaleID   engine.Error = "ERR The ID specified in XADD is equal or smaller than the target stream top item"
	errExhausted engine.Error = "ERR The stream has exhausted the last possible ID, unable to add more items"
)

// A wantedID is XADD's "*", "millis-*" or whole ID.
type wantedID struct {
	ID
	anyMillis, anySequence bool
}

func parseWantedID(text []byte) (want wantedID, err error) {
	if string(text) == "*" {
		return wantedID{anyMillis: true, anySequence: true}, nil
	}
	text, want.anySequence = bytes.CutSuffix(text, []byte("-*"))
	if want.anySequence && bytes.IndexByte(text, '-') >= 0 {
		return want, errBadID
	}
	want.ID, err = ParseID(text)
	return want, err
}

// following returns the ID that an entry gets after last.
func (want wantedID) following(tx *engine.Tx, last ID) (ID, error) {
	next, ok := last.next()
	switch {
	case !ok:
		return last, errExhausted
	case want.anyMillis:
		return later(next, ID{Millis: uint64(max(tx.NowMilli(), 0))}), nil
	case want.anySequence && want.Millis == next.Millis:
		return next, nil
	case last.Less(want.ID):
		return want.ID, nil
	}
	return last, errStaleID
}

// An addition is what an XADD asks for.
type addition struct {
	trim     trimming
	existing bool // NOMKSTREAM
	id       wantedID
	fields   [][]byte

	producer, token []byte // nil unless given
}

func (a *addition) parse(tx *engine.Tx, args [][]byte) (err error) {
	for len(args) > 0 {
		used, err := a.option(args)
		if err != nil {
			return err
		}
		if used == 0 {
			break
		}
		args = args[used:]
	}
	if len(args) > 0 {
		if a.id, err = parseWantedID(args[0]); err != nil {
			return err
		}
		if a.fields = args[1:]; a.producer != nil && !a.id.anyMillis {
			return engine.Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")
		}
	}
	switch err := a.trim.check(tx); {
	case err != nil:
		return err
	case len(a.fields) == 0 || len(a.fields)%2 != 0:
		return engine.ArityError("xadd")
	case a.id == wantedID{}:
		return errZeroID
	}
	return nil
}

// option reads the option that args start with, if any, and returns how many of them it takes.
func (a *addition) option(args [][]byte) (used int, err error) {
	switch {
	case len(args[0]) == 0 || args[0][0] <= '9':
		return 0, nil
	case arg.Is(args[0], "nomkstream"):
		a.existing = true
		return 1, nil
	case len(args) > 1 && arg.Is(args[0], "idmpauto"):
		return 2, a.identify("IDMPAUTO", args[1], nil)
	case len(args) > 2 && arg.Is(args[0], "idmp"):
		return 3, a.identify("IDMP", args[1], args[2])
	}
	return a.trim.option(args)
}

func (a *addition) identify(option string, producer, token []byte) error {
	switch {
	case a.producer != nil:
		return engine.Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	case len(producer) == 0:
		return engine.Errorf("ERR syntax error, %s requires a non-empty producer ID", option)
	case option == "IDMP" && len(token) == 0:
		return engine.Error("ERR syntax error, IDMP requires a non-empty idempotent ID")
	}
	a.producer, a.token = producer, token
	return nil
}

// duplicate returns the entry that the producer has added already, if it has, and counts the repeat.
func (a *addition) duplicate(s store) (id ID, found bool) {
	if a.token == nil {
		a.token = contentToken(s.tx, a.fields)
	}
	if id, found = s.receiptFor(a.producer, a.token); found {
		state := s.dedupState()
		state.duplicates++
		s.setDedupState(state)
	}
	return id, found
}

func xadd(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var a addition
	if err := a.parse(tx, args[2:]); err != nil {
		return err
	}
	s, err := open(tx, args[1])
	if err != nil {
		return err
	}
	var last ID
	if !s.missing() {
		last = s.last
	} else if a.existing {
		out.Null()
		return nil
	}
	if a.producer != nil {
		if id, found := a.duplicate(s); found {
			out.Bulk(id.text(tx))
			return nil
		}
	}
	id, err := a.id.following(tx, last)
	if err != nil {
		return err
	}
	text := id.text(tx)
	s = s.orNew()
	s.add(id, append(append(tx.Views(1+len(a.fields)), text), a.fields...))
	s.notify("xadd")
	if a.producer != nil {
		state := s.dedupState()
		state.added++
		s.setDedupState(state)
		s.remember(id, a.producer, a.token)
	}
	a.trim.apply(s)
	out.Bulk(text)
	return nil
}

func xsetid(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	const smaller = "ERR The ID specified in XSETID is smaller than "
	last, err := ParseID(args[2])
	added, maxDeleted := int64(-1), ID{}
	for options := args[3:]; err == nil && len(options) > 0; options = options[2:] {
		switch {
		case len(options) > 1 && arg.Is(options[0], "entriesadded"):
			if added, err = arg.Int(options[1]); added < 0 {
				return engine.Error("ERR entries_added must be positive")
			}
		case len(options) > 1 && arg.Is(options[0], "maxdeletedid"):
			if maxDeleted, err = ParseID(options[1]); last.Less(maxDeleted) {
				return engine.Error(smaller + "the provided max_deleted_entry_id")
			}
		default:
			return engine.ErrSyntax
		}
	}
	if err != nil {
		return err
	}
	s, err := open(tx, args[1])
	switch {
	case err != nil:
		return err
	case s.missing():
		return engine.ErrNoSuchKey
	case last.Less(s.maxDeleted):
		return engine.Error(smaller + "current max_deleted_entry_id")
	case last.Less(s.topID()):
		return engine.Error(smaller + "the target stream top item")
	case added >= 0 && added < int64(s.length):
		return engine.Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	h := s.header
	if h.last = last; last.Less(s.last) {
		h.epoch, h.trimmed = newEpoch(), ID{}
	}
	if added >= 0 {
		h.added = added
	}
	if maxDeleted != (ID{}) {
		h.maxDeleted = maxDeleted
	}
	s.withHeader(h).notify("xsetid")
	out.Status("OK")
	return nil
}
