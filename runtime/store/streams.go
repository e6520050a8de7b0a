package store

import (
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family/stream"
	"github.com/brinkcache/brink/runtime/settings"
)

// streamNames are those that a stream has had, in any space, since the snapshot.
type streamNames map[string]struct{}

func (names streamNames) note(effect *engine.Effect) {
	if effect.Keyed && string(effect.Args[0]) == stream.EffectHeader {
		names[string(effect.Args[1])] = struct{}{}
	}
}

// mayLackWrites reports whether clients may have seen writes to a space that
// were not loaded. A snapshot with no log may be a backup, or a repair.
func (l *loader) mayLackWrites(current *settings.Settings, space int) bool {
	switch {
	case len(l.segments) == 0 || !current.Logs():
		return true
	case l.endsEmpty && l.end.segment == l.segments[len(l.segments)-1]: // The node was closed.
		return false
	}
	return current.Durability(space) != settings.SyncAlways
}

// noteLosses starts a new history for the receipts and streams that may have been
// rolled back. A stream's followers would otherwise skip entries that reuse the lost IDs.
func (s *Store) noteLosses(l *loader) {
	client := s.engine.NewClient(nil)
	defer client.Close()
	for _, space := range s.spaces {
		if !l.mayLackWrites(s.settings.Get(), space) {
			continue
		}
		if client.MayHaveLostWritesIn(space); s.engine.Space(space).Usage().Keys > 0 {
			for name := range l.streams {
				client.WithKey(space, []byte(name), stream.Renew)
			}
		}
	}
}
