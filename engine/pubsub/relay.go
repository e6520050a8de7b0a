package pubsub

// OnTopic names a function that hears when a channel or pattern gets its first
// subscriber, and when it loses its last. It runs under the broker's lock, so
// it must not wait. Call OnTopic before the first Subscribe.
func (b *Broker) OnTopic(hear func(kind Kind, name string, subscribed bool)) { b.onTopic = hear }

// SubscribeHere is Subscribe for only the messages that are published on this node. OnTopic does not hear of it.
func (b *Broker) SubscribeHere(kind Kind, name string, subscriber Subscriber) {
	b.subscribe(kind, name, subscriber, false)
}

// Relay delivers a message that another node's broker has matched to a channel
// or pattern, to the subscribers of that one alone.
func (b *Broker) Relay(name string, message *Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t := b.topics[message.Kind][name]; t != nil {
		t.deliver(new(*message), 0, true)
	}
}
