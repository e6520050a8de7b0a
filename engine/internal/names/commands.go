package names

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/internal/dict"
	"github.com/brinkcache/brink/engine/internal/sample"
)

// Random is HRANDFIELD or SRANDMEMBER.
func Random(t engine.Type) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) (err error) {
		request, counted := sample.Request{Count: 1}, len(args) > 2
		if t == engine.TypeSet && len(args) > 3 {
			return engine.ErrSyntax
		}
		if counted {
			if request, err = sample.Parse(args[2:], "withvalues"); err != nil {
				return err
			}
		}
		k, err := tx.OpenAs(args[1], t)
		if err != nil {
			return err
		}
		m := Map{k, t}
		if counted {
			if err := request.Begin(k, m.Len(), out); err != nil {
				return err
			}
		} else if !k.Exists() {
			out.Null()
		}
		m.Sample(request, func(name, value []byte) {
			request.BeginPick(out)
			if out.Bulk(name); request.Paired {
				out.Bulk(value)
			}
		})
		return nil
	}
}

// Scan is HSCAN or SSCAN. Packed names come in one reply.
func Scan(t engine.Type) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		cursor, err := arg.Cursor(args[2])
		if err != nil {
			return err
		}
		k, err := tx.OpenAs(args[1], t)
		if err != nil {
			return err
		}
		if !k.Exists() {
			arg.ReplyScan(tx, out, 0, 0)
			return nil
		}
		options, err := arg.ScanMembers(tx, args[3:], t)
		if err == nil {
			Map{k, t}.replyScan(tx, cursor, &options, out)
		}
		return err
	}
}

func (m Map) replyScan(tx *engine.Tx, cursor uint64, options *arg.ScanOptions, out engine.Reply) {
	const usualStrings = 96
	found := tx.Views(usualStrings)
	keep := func(name, value []byte) bool {
		if options.Matches(name) {
			if found = append(found, name); m.hasValues() && !options.NamesOnly {
				found = append(found, value)
			}
		}
		return true
	}
	if d := m.dict(); d != nil {
		cursor = d.Scan(cursor, options.Count, func(ref dict.Ref) { keep(d.At(ref)) })
	} else {
		cursor = 0
		m.each(keep)
	}
	arg.ReplyScan(tx, out, cursor, len(found))
	for _, s := range found {
		out.Bulk(s)
	}
}
