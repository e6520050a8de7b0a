package session

import (
	"maps"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/pubsub"
)

// EndShardChannels unsubscribes the clients that find slots themselves from the
// shard channels whose slots are lost. They then subscribe again at the new owner.
func (h *Hub) EndShardChannels(lost func(engine.Slot) bool) {
	for _, s := range h.all() {
		if !s.options.Routed && !s.options.ForEdge {
			s.lostSlots.Store(&lost)
			s.Wake()
		}
	}
}

func (s *Session) leaveShardChannels() {
	if s.lostSlots.Load() == nil {
		return
	}
	lost, names := *s.lostSlots.Swap(nil), s.subscriptions[pubsub.Shard]
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if lost(engine.SlotOf([]byte(name))) {
			s.hub.broker.Unsubscribe(pubsub.Shard, name, s)
			delete(names, name)
			s.Push(shardFarewell{name, len(names)}, 0)
		}
	}
	s.updateListening()
}

// A shardFarewell tells a client that it has been unsubscribed.
type shardFarewell struct {
	channel string
	left    int
}

func (f shardFarewell) Size() int { return len(f.channel) }

func (f shardFarewell) Play(out engine.Reply) {
	out.Push(3)
	texts(out, "sunsubscribe", f.channel)
	out.Int(int64(f.left))
}
