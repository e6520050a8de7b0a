package engine

// notes remember figures that readers worked out from values, by the key's
// hash. They are no part of the data, so keeping one is not a write.
type notes [notesPerShard]note

// notesPerShard gives a space 4,096 notes in 64 KB, once it uses them.
const notesPerShard = 64

type note struct {
	hash   uint64
	figure int64
}

// Remember keeps a figure that follows from an existing key's value, until the
// key is written or the room is needed. A key has one such figure.
func (k *Key) Remember(figure int64) {
	if k.written {
		return
	}
	s := k.shard.store
	if s.notes == nil {
		s.notes = new(notes)
	}
	s.notes[k.hash%notesPerShard] = note{k.hash, figure}
}

// Recall returns what Remember kept, if it still has it.
func (k *Key) Recall() (figure int64, ok bool) {
	if k.written || !k.Exists() || k.shard.store.notes == nil {
		return 0, false
	}
	n := k.shard.store.notes[k.hash%notesPerShard]
	return n.figure, n.hash == k.hash
}

func (n *notes) forget(hash uint64) {
	if n != nil && n[hash%notesPerShard].hash == hash {
		n[hash%notesPerShard] = note{}
	}
}
