// Package guest acts on the frames of those who connect to a node: clients, and
// edges. Like package link, it has no socket or goroutine, and the clock is passed in.
package guest

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/feed"
	"github.com/brinkcache/brink/edge/link"
	"github.com/brinkcache/brink/edge/outbox"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/pubsub"
)

// A Guest takes messages, and queues frames in its outbox. One goroutine at a
// time may use it, and another may meanwhile call Intercept.
type Guest interface {
	Outbox() *outbox.Outbox
	// Intercept deals with a message that must not wait its turn, and reports
	// whether it was one. received counts the messages so far.
	Intercept(message []byte, received int64) bool
	// Hungry reports whether the guest wants more messages.
	Hungry() bool
	// Receive takes the requests of a message, which it owns from now on. After an error,
	// give it no more: the requests before the fault still run.
	Receive(message []byte) error
	// Advance does all that can be done without waiting. With last, no more
	// requests will come. It reports whether the guest goes on.
	Advance(last bool) (open bool)
	// Close ends the guest's sessions, and Release frees the rest once nothing more is sent.
	Close()
	Release()
}

// A Line carries a guest's messages. Its methods may be called from any goroutine, under locks.
type Line interface {
	// Wake asks for a call of Advance.
	Wake()
	// Gone reports whether the guest has no socket.
	Gone() bool
	// End asks for the guest to be closed.
	End()
	// Addresses returns the two ends of the guest's first connection.
	Addresses() (remote, local string)
}

// A Node is what guests act on.
type Node struct {
	Host   Host
	Engine *engine.Engine
	Broker *pubsub.Broker
	// Feeds are for clients, and Served for edges. They differ only in a cluster, where clients follow the keys of any node.
	Feeds, Served *feed.Hub
	Changes       feed.Changes
	Downlinks     *link.Downlinks
	// Upstream is nil at an owner that is in no cluster.
	Upstream *link.Upstream
	// Clustered says that the node is one of a cluster.
	Clustered bool
	// Go runs a function, on another goroutine if it likes.
	Go    func(func())
	Clock func() time.Time
	Log   *slog.Logger

	spareRequests, spareParcels, spareTasks, spareFetches sync.Pool
}

// A Host is the node behind the door.
type Host interface {
	// Admit returns whom a token stands for. The node's own has the zero identity.
	Admit(token string) (engine.Identity, error)
	// Open starts a session, for a client that has been admitted.
	Open(options SessionOptions) (Session, error)
}

// SessionOptions describe a new session.
type SessionOptions struct {
	Door          Door
	Out           engine.Reply
	Remote, Local string
	// Identity is what Admit returned.
	Identity engine.Identity
	// OnRights, if not nil, is called when the client's rights have changed: on any goroutine, also under locks.
	OnRights func()
	// Full reports whether answers should be held back. If so, a Wake will follow.
	Full func() bool
	// InProcess says that its client is the program that embeds the node.
	InProcess bool
	// ForEdge says that it runs what an edge forwards, and is not a client of this node.
	ForEdge bool
	// OnRedirect, if not nil, gets the error of a command that did not run because its slot is not served, in place of Out.
	OnRedirect func(error)
}

// A Door is told of a session's progress. Wake and Gone may be called from any goroutine.
type Door interface {
	// EndReply and EndPush follow the values of each reply and each push.
	EndReply()
	EndPush()
	// SetProtocol asks for another version of RESP.
	SetProtocol(version int)
	// Wake asks for a Flush, and for the command that was not taken.
	Wake()
	// Gone reports whether the client cannot be reached.
	Gone() bool
}

// A Session runs one client's commands in order, and never waits for a key or another node.
type Session interface {
	Resolve(args [][]byte) engine.Call
	// AppendCall appends what Resolve returns.
	AppendCall(calls []engine.Call, args [][]byte) []engine.Call
	// Run takes a command, or returns false until after the next Wake.
	Run(call *engine.Call) (taken bool)
	// Assume runs the next commands for another identity, in its first space.
	Assume(identity engine.Identity)
	// Permit returns why the client may not run a command, if it may not.
	Permit(call *engine.Call) error
	// Flush writes what has arrived and waits at the reply gate. An error ends the session.
	Flush() error
	// Answered reports whether all commands have their replies, and Owes
	// whether one lacks it that is not waiting for a key.
	Answered() bool
	Owes() bool
	// Unblock ends the wait for a key, with an UNBLOCKED error.
	Unblock()
	// Ending reports whether the session takes no more commands.
	Ending() bool
	// Context is done once the session is killed.
	Context() context.Context
	Client() *engine.Client
	Close()
}

// A visit is what all kinds of guests have.
type visit struct {
	Line
	node       *Node
	box        *outbox.Outbox
	awaitsRoom atomic.Bool
}

func (v *visit) Outbox() *outbox.Outbox { return v.box }

// crowded reports whether the guest must read before more is run for it. If so, a Wake will follow.
func (v *visit) crowded() bool {
	if v.awaitsRoom.Swap(true) {
		return true
	}
	crowded := v.box.Crowded(v.onRoom)
	if !crowded {
		v.awaitsRoom.Store(false)
	}
	return crowded
}

func (v *visit) onRoom() {
	v.awaitsRoom.Store(false)
	v.Wake()
}

func (v *visit) warn(message string) {
	remote, _ := v.Addresses()
	v.node.Log.Warn(message, "address", remote)
}
