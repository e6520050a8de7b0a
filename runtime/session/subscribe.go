package session

import (
	"maps"
	"slices"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/glob"
	"github.com/brinkcache/brink/engine/pubsub"
)

func subscriptionCommands() engine.Family {
	const flags = own | engine.PubSub
	return engine.Family{Name: "pubsub", Commands: []engine.Spec{
		{Name: "subscribe", Usage: "channel [channel ...]", Arity: -2, Flags: flags, Run: subscribe(pubsub.Channel)},
		{Name: "psubscribe", Usage: "pattern [pattern ...]", Arity: -2, Flags: flags, Run: subscribe(pubsub.Pattern)},
		{Name: "ssubscribe", Usage: "shardchannel [shardchannel ...]", Arity: -2, Flags: flags, ShardChannels: engine.AllKeys, Run: subscribe(pubsub.Shard)},
		{Name: "unsubscribe", Usage: "[channel ...]", Arity: -1, Flags: flags, Run: unsubscribe(pubsub.Channel)},
		{Name: "punsubscribe", Usage: "[pattern ...]", Arity: -1, Flags: flags, Run: unsubscribe(pubsub.Pattern)},
		{Name: "sunsubscribe", Usage: "[shardchannel ...]", Arity: -1, Flags: flags, ShardChannels: engine.AllKeys, Run: unsubscribe(pubsub.Shard)},
	}}
}

// subscriptions are the names that a session has subscribed to, by kind.
type subscriptions [pubsub.Kinds]map[string]struct{}

func (s *subscriptions) any() bool { return s.count(pubsub.Channel)+s.count(pubsub.Shard) > 0 }

// count returns the figure in a confirmation, which takes channels and patterns together.
func (s *subscriptions) count(kind pubsub.Kind) int {
	if kind == pubsub.Shard {
		return len(s[pubsub.Shard])
	}
	return len(s[pubsub.Channel]) + len(s[pubsub.Pattern])
}

// Deliver implements pubsub.Subscriber.
func (s *Session) Deliver(message *pubsub.Message, position engine.Position) {
	if s.client.Rights().Hears(message.Channel, message.Payload) {
		s.Push(message, position)
	}
}

func subscribe(kind pubsub.Kind) engine.Handler {
	return handler(func(s *Session, tx *engine.Tx, args [][]byte, out engine.Reply) error {
		if kind == pubsub.Shard && tx.InMulti() {
			return engine.Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
		}
		for _, name := range args[1:] {
			if err := glob.Check(name); err != nil && kind == pubsub.Pattern {
				return err
			}
		}
		if s.subscriptions[kind] == nil {
			s.subscriptions[kind] = map[string]struct{}{}
		}
		for _, name := range args[1:] {
			s.subscriptions[kind][string(name)] = struct{}{}
			s.hub.broker.Subscribe(kind, string(name), s)
			s.confirm(tx, out, &name, kind)
		}
		return nil
	})
}

func unsubscribe(kind pubsub.Kind) engine.Handler {
	return handler(func(s *Session, tx *engine.Tx, args [][]byte, out engine.Reply) error {
		names := slices.Clip(args[1:])
		if len(names) == 0 {
			for _, name := range slices.Sorted(maps.Keys(s.subscriptions[kind])) {
				names = append(names, []byte(name))
			}
		}
		for _, name := range names {
			s.hub.broker.Unsubscribe(kind, string(name), s)
		}
		if !tx.InMulti() { // No message may follow its channel's confirmation.
			s.writePushes(s.outbox.take())
		}
		for _, name := range names {
			delete(s.subscriptions[kind], string(name))
			s.confirm(tx, out, &name, kind)
		}
		if len(names) == 0 {
			s.confirm(tx, out, nil, kind)
		}
		return nil
	})
}

// confirm acknowledges one name, or with nil that there was none.
func (s *Session) confirm(tx *engine.Tx, out engine.Reply, name *[]byte, kind pubsub.Kind) {
	if s.in(muted | mutedOnce) { // CLIENT REPLY does not silence pushes.
		out = s.options.Out
	}
	out.Push(3)
	texts(out, tx.Command().Name)
	if name == nil {
		out.Null()
	} else {
		out.Bulk(*name)
	}
	out.Int(int64(s.subscriptions.count(kind)))
	s.updateListening()
}

func (s *Session) updateListening() {
	s.set(listening, s.subscriptions.any() && s.options.Out.Protocol() == 2)
}

func (s *Session) unsubscribeAll() {
	for kind, names := range s.subscriptions {
		for name := range names {
			s.hub.broker.Unsubscribe(pubsub.Kind(kind), name, s)
		}
	}
	s.subscriptions = subscriptions{}
	s.updateListening()
}

// runListening deals with the commands that work differently for a RESP2
// subscriber, which could not tell their replies from messages.
func (s *Session) runListening(call *engine.Call) (done bool) {
	switch spec := call.Spec; {
	case spec.Flags&(own|engine.PubSub) == own|engine.PubSub, spec.Name == "quit", spec.Name == "reset":
		return false
	case spec.Name != "ping":
		s.refuse(spec, engine.Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", spec.Name))
	case len(call.Args) > 2:
		return false
	default:
		spec.AddFigures(engine.CommandFigures{Calls: 1})
		s.out.Array(2)
		texts(&s.out, "pong")
		s.out.Bulk(slices.Concat(call.Args[1:]...))
	}
	return true
}
