package engine

import (
	"bytes"
	"slices"
	"sync"
)

// handles are the keys that a transaction has named.
type handles struct {
	all    []*Key // the first open are in use; the rest wait to be used again
	open   int
	recent *Key
	// chains index them by hash, once there are more than fewHandles. The newest of each comes first.
	chains []*Key
	spares *sync.Pool // of *[]*Key, for those beyond keptHandles
}

const (
	// fewHandles are quicker to search than to index.
	fewHandles = 16
	// keptHandles and keptBytes bound what an idle client keeps of a large transaction.
	keptHandles = 128
	keptBytes   = 16 << 10
	// maxSpareHandles bounds what it leaves for the next one, to about 4 MB.
	maxSpareHandles = 16 << 10
)

// handle finds or makes the handle for a name, without looking in the store.
func (tx *Tx) handle(space *Space, name []byte) *Key {
	if k := tx.handles.recent; k != nil && k.views(space, name) {
		return k
	}
	return tx.otherHandle(space, name)
}

func (tx *Tx) otherHandle(space *Space, name []byte) *Key {
	h := &tx.handles
	if recent := h.recent; recent != nil {
		// Handlers mostly open keys in the order in which they were planned.
		next := h.all[0]
		if recent.number+1 < h.open {
			next = h.all[recent.number+1]
		}
		viewed := next.views(space, name)
		if !viewed && recent.is(space, name) {
			return recent
		}
		if viewed || next != recent && next.is(space, name) {
			h.recent = next
			return next
		}
	}
	hash := tx.engine.hash(name)
	if h.recent = h.find(space, name, hash); h.recent == nil {
		k := tx.addHandle(space, nil, &whereabouts{hash: hash, slot: SlotOf(name)})
		k.ownName = append(k.ownName[:0], name...)
		k.name = k.ownName
		tx.Retain(len(name))
	}
	return h.recent
}

// views reports whether the handle's name is these very bytes, as it is when both are a call's argument.
func (k *Key) views(space *Space, name []byte) bool {
	return len(k.name) == len(name) && len(name) > 0 && &k.name[0] == &name[0] && k.space == space
}

func (k *Key) is(space *Space, name []byte) bool {
	return k.space == space && bytes.Equal(k.name, name)
}

func (h *handles) find(space *Space, name []byte, hash uint64) *Key {
	if len(h.chains) == 0 {
		for _, k := range h.all[:h.open] {
			if k.hash == hash && k.is(space, name) {
				return k
			}
		}
		return nil
	}
	k := *h.chain(hash)
	for k != nil && (k.hash != hash || !k.is(space, name)) {
		k = k.chained
	}
	return k
}

// addHandleOf makes the handle for a located call's key. The call outlives it, so the name is not copied.
func (tx *Tx) addHandleOf(call *Call) {
	tx.addHandle(tx.space, call.Args[call.Spec.LikelyKey], &call.whereabouts)
}

// addHandle makes a handle, which keeps name.
func (tx *Tx) addHandle(space *Space, name []byte, where *whereabouts) *Key {
	h := &tx.handles
	if h.open == len(h.all) {
		h.grow(tx)
	}
	k := h.all[h.open]
	h.open++
	if where.guess != 0 || where.hash != k.hash { // A client that stays with one key need not search for it again.
		k.hash, k.version, k.guess = where.hash, where.version, where.guess
	}
	k.slot = where.slot
	k.name, k.space, k.shard, h.recent = name, space, &space.shards[where.slot.shard()], k
	if h.open > fewHandles || len(h.chains) > 0 {
		h.index()
	}
	return k
}

func (h *handles) grow(tx *Tx) {
	if len(h.all) == keptHandles {
		if spare, ok := h.spares.Get().(*[]*Key); ok {
			for _, k := range *spare {
				k.tx = tx
			}
			h.all = append(h.all, *spare...)
			return
		}
	}
	h.all = append(h.all, &Key{tx: tx, number: len(h.all)})
}

func (h *handles) chain(hash uint64) **Key { return &h.chains[hash&uint64(len(h.chains)-1)] }

// index adds the newest handle to the chains, which it makes anew if they have grown long.
func (h *handles) index() {
	unindexed := h.all[h.open-1 : h.open]
	if h.open > len(h.chains) {
		count := 4 * max(len(h.chains), 2*fewHandles)
		h.chains, unindexed = slices.Grow(h.chains[:0], count)[:count], h.all[:h.open]
		clear(h.chains)
	}
	for _, k := range unindexed {
		chain := h.chain(k.hash)
		k.chained, *chain = *chain, k
	}
}

// closeNewest takes back the latest handle, whose key must not have been written.
func (h *handles) closeNewest() {
	h.open--
	k := h.all[h.open]
	if len(h.chains) > 0 {
		*h.chain(k.hash) = k.chained
	}
	k.close()
	h.recent = nil
}

func (k *Key) close() {
	k.loaded, k.changed, k.written, k.savedFor, k.ref, k.entry, k.chained = false, false, false, 0, 0, nil, nil
	k.name = nil
	if cap(k.ownName) > keptBytes/keptHandles {
		k.ownName = nil
	}
}

func (h *handles) reset() {
	for _, k := range h.all[:h.open] {
		k.close()
	}
	h.open, h.recent, h.chains = 0, nil, h.chains[:0]
	if len(h.all) > keptHandles {
		if len(h.all) <= maxSpareHandles {
			h.spares.Put(new(h.all[keptHandles:]))
		}
		h.all, h.chains = slices.Clone(h.all[:keptHandles]), nil
	}
}
