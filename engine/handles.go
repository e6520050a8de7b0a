package engine

import "bytes"

// handles are the keys that a transaction has named.
type handles struct {
	all    []*Key // the first open are in use; the rest wait to be used again
	open   int
	recent *Key
	byHash map[uint64]*Key // only with more than fewHandles
}

const (
	// fewHandles are quicker to search than to index.
	fewHandles = 16
	// keptHandles and keptBytes bound what an idle client keeps of a large transaction.
	keptHandles = 128
	keptBytes   = 16 << 10
)

// handle finds or makes the handle for a name, without looking in the store.
func (tx *Tx) handle(space *Space, name []byte) *Key {
	h := &tx.handles
	if k := h.recent; k != nil && k.is(space, name) {
		return k
	}
	hash := tx.engine.hash(name)
	if h.recent = h.find(space, name, hash); h.recent == nil {
		k := tx.addHandle(space, hash, SlotOf(name))
		k.ownName = append(k.ownName[:0], name...)
		k.name = k.ownName
		tx.Retain(len(name))
	}
	return h.recent
}

func (k *Key) is(space *Space, name []byte) bool {
	return k.space == space && bytes.Equal(k.name, name)
}

func (h *handles) find(space *Space, name []byte, hash uint64) *Key {
	if h.byHash == nil {
		for _, k := range h.all[:h.open] {
			if k.hash == hash && k.is(space, name) {
				return k
			}
		}
		return nil
	}
	k := h.byHash[hash]
	for k != nil && !k.is(space, name) {
		k = k.sameHash
	}
	return k
}

// addHandleOf makes the handle for a located call's key. The call outlives it, so the name is not copied.
func (tx *Tx) addHandleOf(call *Call) {
	k := tx.addHandle(tx.space, call.hash, call.slot)
	k.name = call.Args[call.Spec.LikelyKey]
	if call.glimpse.store != nil {
		k.glimpse = call.glimpse
	}
}

// addHandle makes a handle that has yet to get its name.
func (tx *Tx) addHandle(space *Space, hash uint64, slot Slot) *Key {
	h := &tx.handles
	if h.open == len(h.all) {
		h.all = append(h.all, &Key{tx: tx})
	}
	k := h.all[h.open]
	h.open++
	k.hash, k.slot = hash, slot
	k.space, k.shard = space, &space.shards[slot.shard()]
	h.recent = k
	switch {
	case h.byHash != nil:
		h.index(k)
	case h.open > fewHandles:
		h.byHash = make(map[uint64]*Key, 4*fewHandles)
		for _, k := range h.all[:h.open] {
			h.index(k)
		}
	}
	return k
}

func (h *handles) index(k *Key) { k.sameHash, h.byHash[k.hash] = h.byHash[k.hash], k }

// closeNewest takes back the latest handle, whose key must not have been written.
func (h *handles) closeNewest() {
	h.open--
	k := h.all[h.open]
	if k.sameHash != nil {
		h.byHash[k.hash] = k.sameHash
	} else {
		delete(h.byHash, k.hash)
	}
	k.loaded, k.ref, k.entry, k.sameHash, h.recent = false, 0, nil, nil, nil
}

func (h *handles) reset() {
	for _, k := range h.all[:h.open] {
		k.loaded, k.changed, k.written, k.savedFor, k.ref, k.entry, k.sameHash = false, false, false, 0, 0, nil, nil
		k.name, k.glimpse.store, k.glimpse.entry = nil, nil, nil
		if cap(k.ownName) > keptBytes/keptHandles {
			k.ownName = nil
		}
	}
	if len(h.all) > keptHandles {
		h.all = nil
	}
	h.open, h.recent, h.byHash = 0, nil, nil
}
