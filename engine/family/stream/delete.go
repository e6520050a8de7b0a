package stream

import "github.com/brinkcache/brink/engine"

var deleteCommands = []engine.Spec{
	{Name: "xtrim", Usage: "key MAXLEN|MINID [=|~] threshold [LIMIT count]", Arity: -4, Flags: engine.Write, Keys: engine.OneKey, Run: xtrim},
	{Name: "xdel", Usage: "key id [id ...]", Arity: -3, Flags: engine.Write | engine.Fast, Keys: engine.OneKey, Run: xdel},
}

func xtrim(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var t trimming
	for options := args[2:]; len(options) > 0; {
		used, err := t.option(options)
		if err != nil {
			return err
		}
		if options = options[used:]; used == 0 {
			return engine.ErrSyntax
		}
	}
	if t.limit == 0 && !t.wanted() {
		return errNoStrategy
	}
	if err := t.check(); err != nil {
		return err
	}
	s, err := open(tx, args[1])
	switch {
	case err != nil:
		return err
	case s.missing():
		out.Int(0)
	default:
		out.Int(t.apply(s))
	}
	return nil
}

func xdel(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := open(tx, args[1])
	if err != nil {
		return err
	}
	var deleted int64
	if !s.missing() {
		if err := checkIDs(args[2:]); err != nil {
			return err
		}
		for _, text := range args[2:] {
			if s.delete(checkedID(text)) {
				deleted++
			}
		}
	}
	if deleted > 0 {
		s.notify("xdel")
	}
	out.Int(deleted)
	return nil
}
