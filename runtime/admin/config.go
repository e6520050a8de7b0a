package admin

import (
	"bytes"
	"errors"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/glob"
	"github.com/brinkcache/brink/runtime/settings"
)

func (a *Admin) configGet(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	current := a.node.Hub.Settings().Get()
	var pairs []string
	for _, row := range settings.Table() {
		for _, name := range row.Names() {
			if slices.ContainsFunc(args[2:], func(pattern []byte) bool { return glob.Match(bytes.ToLower(pattern), []byte(name)) }) {
				pairs = append(pairs, name, row.Get(current))
			}
		}
	}
	out.Map(len(pairs) / 2)
	for _, text := range pairs {
		out.BulkString(text)
	}
	return nil
}

func (a *Admin) configSet(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	if len(args)%2 != 0 {
		return engine.ErrSyntax
	}
	err := a.node.Hub.Settings().Change(func(next *settings.Settings) error {
		seen := map[string]bool{}
		for pair := range slices.Chunk(args[2:], 2) {
			row, err := settings.Lookup(string(pair[0]))
			if err != nil {
				return engine.Errorf("ERR Unknown option or number of arguments for CONFIG SET - %s", engine.Quote(pair[0]))
			}
			if reason := change(next, row, string(pair[1]), seen); reason != nil {
				return engine.Errorf("ERR CONFIG SET failed (possibly related to argument %s) - %v", engine.Quote(pair[0]), reason)
			}
		}
		return nil
	})
	if err == nil {
		out.Status("OK")
	}
	return err
}

func change(next *settings.Settings, row settings.Row, value string, seen map[string]bool) error {
	switch {
	case !row.Live:
		return errors.New("can't set immutable config")
	case seen[row.Name]:
		return errors.New("duplicate parameter")
	}
	if seen[row.Name] = true; row.Repeatable { // CONFIG SET replaces what a file's lines add up to.
		_ = row.Set(next, "")
	}
	return errors.Unwrap(row.Set(next, value))
}
