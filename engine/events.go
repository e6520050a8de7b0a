package engine

import "bytes"

// An EventClass is a set of kinds of keyspace events, as in notify-keyspace-events.
type EventClass uint16

// The classes of events.
const (
	EventGeneric EventClass = 1 << iota
	EventString
	EventList
	EventSet
	EventHash
	EventSortedSet
	EventStream
	EventExpired
	EventEvicted
	EventMiss
	EventNew
)

// An Event is something that a command did to a key, in Redis's words.
type Event struct {
	Space int
	Name  string
	Key   []byte
	// Position must be released before anyone is told.
	Position Position
}

type eventListener struct {
	classes EventClass
	hear    func(Event)
}

// Listen makes hear the receiver of the events in classes. It runs at the
// commit, under the writer's locks, so it must not wait.
func (e *Engine) Listen(classes EventClass, hear func(Event)) {
	e.events.Store(&eventListener{classes, hear})
}

// Notify raises a keyspace event at the commit, if anyone listens for its class.
func (k *Key) Notify(class EventClass, name string) {
	if listener := k.tx.engine.events.Load(); listener != nil && listener.classes&class != 0 {
		k.queueEvent(listener, name)
	}
}

func (k *Key) queueEvent(listener *eventListener, name string) {
	if k.tx.replaying || k.tx.mirroring {
		return
	}
	event := Event{Space: k.space.index, Name: name, Key: bytes.Clone(k.name)}
	k.tx.Retain(len(k.name))
	k.tx.OnCommit(func(position Position) {
		event.Position = position
		listener.hear(event)
	})
}

// A Monitor sees each command just before it runs, those of scripts included.
// It runs under the command's locks, so it must not wait.
type Monitor func(tx *Tx, spec *Spec, args [][]byte)

// SetMonitor installs the monitor, or with nil removes it.
func (e *Engine) SetMonitor(monitor Monitor) {
	if monitor == nil {
		e.monitor.Store(nil)
	} else {
		e.monitor.Store(&monitor)
	}
}
