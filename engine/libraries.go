package engine

// LibrariesKey stands for a space's functions, and is never written. Its lock puts
// the changes to them in one order, the same as in the log, and its observers hear of each.
const LibrariesKey = "{functions}\x00libraries"

// AnnounceLibraries tells those observers of a change, at the commit. The key's lock must be held.
func (tx *Tx) AnnounceLibraries() {
	if space, key := tx.space, []byte(LibrariesKey); !space.partial {
		tx.OnCommit(func(Position) { tx.announce(space, &space.shards[SlotOf(key).shard()], key, false) })
	}
}
