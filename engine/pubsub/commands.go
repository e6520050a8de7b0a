package pubsub

import (
	"fmt"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/glob"
)

// Family returns PUBLISH, SPUBLISH and PUBSUB.
func (b *Broker) Family() engine.Family {
	const asks = engine.PubSub | engine.Local
	return engine.Family{Name: "pubsub", Commands: []engine.Spec{
		{Name: "publish", Usage: "channel message", Arity: 3, Flags: engine.PubSub | engine.Fast, Run: b.publish(Channel)},
		{Name: "spublish", Usage: "shardchannel message", Arity: 3, Flags: engine.PubSub | engine.Fast, ShardChannels: engine.OneKey, Run: b.publish(Shard)},
		{Name: "pubsub|channels", Usage: "[pattern]", Arity: -2, Flags: asks, Run: b.channels(Channel)},
		{Name: "pubsub|shardchannels", Usage: "[pattern]", Arity: -2, Flags: asks, Run: b.channels(Shard)},
		{Name: "pubsub|numsub", Usage: "[channel ...]", Arity: -2, Flags: asks, Run: b.numSub(Channel)},
		{Name: "pubsub|shardnumsub", Usage: "[shardchannel ...]", Arity: -2, Flags: asks, Run: b.numSub(Shard)},
		{Name: "pubsub|numpat", Arity: 2, Flags: asks, Run: b.numPat},
	}}
}

// publish delivers at the commit, so a script that is rolled back has published nothing.
func (b *Broker) publish(kind Kind) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		p := b.address(kind, args[1], args[2])
		if p.receivers > 0 {
			tx.Retain(p.size())
			tx.OnCommit(p.deliver)
		}
		out.Int(int64(p.receivers))
		return nil
	}
}

func (b *Broker) channels(kind Kind) engine.Handler {
	return func(tx *engine.Tx, args [][]byte, out engine.Reply) error {
		if len(args) > 3 {
			return engine.Errorf("ERR unknown subcommand or wrong number of arguments for %s. Try PUBSUB HELP.", engine.Quote(args[1]))
		}
		if err := glob.Check(args[len(args)-1]); err != nil {
			return err
		}
		var names []string
		b.mu.Lock()
		for name, t := range b.topics[kind] {
			if (len(args) == 2 || glob.Match(args[2], t.name)) && tx.Client().Rights().Uses(t.name) {
				names = append(names, name)
			}
		}
		b.mu.Unlock()
		slices.Sort(names)
		out.Array(len(names))
		for _, name := range names {
			out.BulkString(name)
		}
		return nil
	}
}

func (b *Broker) numSub(kind Kind) engine.Handler {
	return func(_ *engine.Tx, args [][]byte, out engine.Reply) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		out.Array(2 * len(args[2:]))
		for _, name := range args[2:] {
			subscribers := 0
			if t := b.topics[kind][string(name)]; t != nil {
				subscribers = len(t.subscribers)
			}
			out.Bulk(name)
			out.Int(int64(subscribers))
		}
		return nil
	}
}

func (b *Broker) numPat(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Int(int64(b.Count(Pattern)))
	return nil
}

// Notifier returns a receiver for Engine.Listen that publishes each event on
// its key's channel, on its own channel, or on both.
func (b *Broker) Notifier(keyspace, keyevent bool) func(engine.Event) {
	return func(event engine.Event) {
		if keyspace {
			b.Publish(Channel, fmt.Appendf(nil, "__keyspace@%d__:%s", event.Space, event.Key), []byte(event.Name), event.Position)
		}
		if keyevent {
			b.Publish(Channel, fmt.Appendf(nil, "__keyevent@%d__:%s", event.Space, event.Name), event.Key, event.Position)
		}
	}
}
