package stream

import (
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

var deleteCommands = []engine.Spec{
	{Name: "xtrim", Usage: "key MAXLEN|MINID [=|~] threshold [LIMIT count] [KEEPREF|DELREF|ACKED]", Arity: -4, Flags: engine.Write, Keys: engine.OneKey, Run: xtrim},
	{Name: "xdel", Usage: "key id [id ...]", Arity: -3, Flags: engine.Write | engine.Fast, Keys: engine.OneKey, Run: xdel},
	{Name: "xdelex", Usage: "key [KEEPREF|DELREF|ACKED] IDS count id [id ...]", Arity: -5, Flags: engine.Write | engine.Fast, Keys: engine.OneKey, Run: xdelex},
	{Name: "xackdel", Usage: "key group [KEEPREF|DELREF|ACKED] IDS count id [id ...]", Arity: -6, Flags: engine.Write | engine.Fast, Keys: engine.OneKey, Run: xackdel},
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
	if err := t.check(tx); err != nil {
		return err
	}
	s, err := open(tx, args[1])
	if err == nil {
		out.Int(t.apply(s))
	}
	return err
}

func xdel(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	s, err := open(tx, args[1])
	if err != nil {
		return err
	}
	var deleted int64
	if !s.missing() {
		if deleted, err = countIDs(args[2:], s.delete); err != nil {
			return err
		}
	}
	if deleted > 0 {
		s.notify("xdel")
	}
	out.Int(deleted)
	return nil
}

// An outcome is what XDELEX and XACKDEL reply for one ID.
type outcome int64

const (
	notFound   outcome = -1
	removed    outcome = 1
	referenced outcome = 2
)

// A deletion is what an XDELEX or XACKDEL asks for.
type deletion struct {
	store
	references policy
	ids        [][]byte
}

func (d *deletion) open(tx *engine.Tx, key []byte, options [][]byte) (err error) {
	for d.store, err = open(tx, key); err == nil && len(options) > 0; options = options[1:] {
		switch {
		case d.references.option(options[0]):
		case len(options) > 1 && arg.Is(options[0], "ids"):
			d.ids, err = countedIDs(options[1:], "ERR Number of IDs must be a positive integer", "ERR The `numids` parameter must match the number of arguments")
			options = options[1+len(d.ids):]
		default:
			err = engine.ErrSyntax
		}
	}
	if err == nil && d.ids == nil {
		err = engine.Error("ERR IDS option is required")
	}
	return err
}

// maxGroupVisits bounds DELREF and ACKED, which look for each ID in each group, to about a second.
const maxGroupVisits = 1 << 26

// each replies with the outcome for each ID. If there is nothing to act on, none is found.
func (d *deletion) each(out engine.Reply, possible bool, act func(ID) outcome) error {
	if !possible {
		out.Array(len(d.ids))
		for range d.ids {
			out.Int(int64(notFound))
		}
		return nil
	}
	if slices.ContainsFunc(d.ids, notID) {
		return errBadID
	}
	if d.references > keepReferences && int64(len(d.ids))*int64(len(d.groups)) > maxGroupVisits {
		return engine.Errorf("ERR the IDs times the stream's groups pass %d; name fewer IDs at a time", maxGroupVisits)
	}
	before := d.length
	out.Array(len(d.ids))
	for _, text := range d.ids {
		out.Int(int64(act(checkedID(text))))
	}
	if d.length < before {
		d.notify("xdel")
	}
	return nil
}

func xdelex(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var d deletion
	if err := d.open(tx, args[1], args[2:]); err != nil {
		return err
	}
	return d.each(out, !d.missing(), func(id ID) outcome {
		switch {
		case !d.references.clear(d.store, id):
			return referenced
		case d.delete(id):
			return removed
		}
		return notFound
	})
}

func xackdel(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	var d deletion
	if err := d.open(tx, args[1], args[3:]); err != nil {
		return err
	}
	g := d.group(args[2])
	return d.each(out, g != nil, func(id ID) outcome {
		switch {
		case !d.acknowledge(g, id):
			return notFound
		case !d.references.clear(d.store, id):
			return referenced
		}
		d.delete(id)
		return removed
	})
}
