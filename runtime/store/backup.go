package store

import (
	"context"
	"slices"
	"sync"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/session"
)

// backupPieces is how many pieces, of about 100 KB and the writes meanwhile, one SNAPSHOT NEXT returns.
const backupPieces = 32

// A backup is the copy that a client is taking away, if one is.
type backup struct {
	mu      sync.Mutex
	session *session.Session
	copying *engine.Copy
	forget  func() bool
	shown   []bool // by slot, at the start
}

func (s *Store) backupCommands() []engine.Spec {
	return []engine.Spec{
		{Name: "snapshot|start", Arity: 2, Flags: controls | engine.NoMulti, Run: s.startBackup},
		{Name: "snapshot|next", Arity: 2, Flags: controls | engine.NoMulti, Run: s.continueBackup},
	}
}

// ownSpaces returns those that the node keeps on disk or, if it keeps none, all that are its own.
func (s *Store) ownSpaces() (spaces []int) {
	current := s.settings.Get()
	for space := range current.Databases {
		if current.Keeps(space) || s.dir == nil && current.Owns(space) {
			spaces = append(spaces, space)
		}
	}
	return spaces
}

// startBackup replies with about how many keys there are to come.
func (s *Store) startBackup(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	b, asker, spaces := &s.backup, session.Of(tx.Client()), s.ownSpaces()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.session != nil && b.session.Context().Err() != nil {
		b.end()
	}
	shown := s.shownSlots()
	switch {
	case asker == nil:
		return engine.Error("ERR SNAPSHOT works only on a client's own connection")
	case b.session != nil:
		return engine.Error("ERR another backup is in progress")
	case len(spaces) == 0:
		return engine.Error("ERR this node has no space of its own to back up")
	case !slices.Contains(shown, true):
		return engine.Error("ERR this node has no slots to back up: it is in no cluster yet, has been given none, or is loading its primary's data")
	}
	b.shown = shown
	b.session, b.copying = asker, s.newCopy(spaces)
	b.forget = context.AfterFunc(asker.Context(), func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.session == asker {
			b.end()
		}
	})
	out.Int(int64(usage(s.engine, spaces).Keys))
	return nil
}

// continueBackup replies with effects, the number of keys so far, and 1 if that was all.
func (s *Store) continueBackup(tx *engine.Tx, _ [][]byte, out engine.Reply) error {
	b := &s.backup
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.session == nil || b.session != session.Of(tx.Client()) {
		return engine.Error("ERR this connection has not sent SNAPSHOT START")
	}
	var (
		effects  engine.Effects
		position engine.Position
		pieces   int
	)
	complete, err := b.copying.Drain(b.session.Context(), true, func(piece engine.Effects) (bool, error) {
		effects, pieces = append(effects, piece...), pieces+1
		return pieces < backupPieces, nil
	})
	if err == nil {
		var piece engine.Effects
		piece, err = b.copying.Cut(func(last engine.Position) { position = last })
		effects = append(effects, piece...)
	}
	if err == nil {
		err = s.engine.Log().Await(b.session.Context(), position)
	}
	if err == nil && !slices.Equal(b.shown, s.shownSlots()) {
		err = engine.Error("TRYAGAIN the node's slots changed during the backup")
	}
	if err == nil {
		out.Array(3)
		out.Bulk(b.keepShown(effects))
		out.Int(int64(b.copying.Keys()))
		out.Int(engine.OneIf(complete))
	}
	if err != nil || complete {
		b.end()
	}
	return err
}

// shownSlots says for each slot whether the node has all of it. What it has of the others is left over from a move, or still arriving.
func (s *Store) shownSlots() []bool {
	shown := make([]bool, engine.Slots)
	for slot := range shown {
		shown[slot] = s.engine.Mode(engine.Slot(slot)) < engine.Arriving
	}
	return shown
}

func (b *backup) keepShown(effects engine.Effects) (kept engine.Effects) {
	if !slices.Contains(b.shown, false) {
		return effects
	}
	var effect engine.Effect
	for first, rest := effects.Cut(&effect); first != nil; first, rest = rest.Cut(&effect) {
		if !effect.Keyed || b.shown[engine.SlotOf(effect.Args[1])] {
			kept = append(kept, first...)
		}
	}
	return kept
}

func (b *backup) end() {
	if b.session != nil {
		b.forget()
		b.copying.Close()
		b.session, b.copying = nil, nil
	}
}

func (b *backup) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.end()
}
