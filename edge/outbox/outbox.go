// Package outbox queues the frames that one end of a WebSocket has yet to
// send. It has no socket, goroutine or clock.
//
// An outbox can outlive its socket. It then numbers its messages and keeps
// those that the peer has not acknowledged, so that a new socket carries on
// where the peer stopped receiving: nothing is lost, and nothing comes twice.
package outbox

import (
	"slices"
	"sync"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/spare"
)

const (
	// crowdedBytes of unsent frames make those who can wait do so.
	crowdedBytes = 256 << 10
	// ampleBytes are worth a write of their own, which costs less than moving them to a larger buffer.
	ampleBytes = 32 << 10
	// copiedBytes cost less to copy than an encoder's new buffer does.
	copiedBytes = 4 << 10
	// MaxBacklogBytes is how far a peer may fall behind on pushes that cannot
	// wait. It is Redis's limit for a subscriber.
	MaxBacklogBytes = 32 << 20
)

// A Message is frames that travel together.
type Message struct {
	Frames []byte
	// Needs must be released before the message is sent.
	Needs engine.Position
}

// An Outbox is safe for concurrent use. No method waits.
type Outbox struct {
	// Sending must be held from a Take until its message is sent, if two sockets may take at once.
	Sending sync.Mutex

	format    frame.Format
	keepBytes int

	mu     sync.Mutex
	open   frame.Encoder // frames that are not yet part of a message; made on first use
	tail   Message       // the same, once encoded
	sealed []Message     // the first sent of them were sent
	sent   int
	first  int64 // how many messages came before sealed[0]
	kept   int   // bytes in the sent messages
	unsent int   // bytes in all others
	closed bool
	lent   []byte // a forgotten message that the sender may still be writing
	// expected is about the last message's size. A busy link's next will be alike, though its first frame is small.
	expected int

	wake   func()
	awake  bool // the sender will call Take again unasked
	onRoom []func()
}

// New returns an outbox that keeps up to keepBytes of sent messages for Rewind.
func New(format frame.Format, keepBytes int) *Outbox {
	return &Outbox{format: format, keepBytes: keepBytes}
}

// Format returns how the frames must be encoded.
func (o *Outbox) Format() frame.Format { return o.format }

// Put queues encoded frames.
func (o *Outbox) Put(frames []byte, needs engine.Position) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.put(frames, needs)
}

// Move queues an encoder's frames, which have passed the reply gate, and resets it.
func (o *Outbox) Move(from frame.Encoder) {
	if len(from.Bytes()) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.move(from, 0)
}

// move spares a large value its copy.
func (o *Outbox) move(from frame.Encoder, needs engine.Position) {
	frames := from.Bytes()
	// A buffer that is mostly empty is not taken, because messages are counted by their length.
	if held := len(o.tail.Frames); len(frames) <= copiedBytes || o.closed || len(frames) < cap(frames)/4 || held > 0 && held+len(frames) < ampleBytes {
		o.put(frames, needs)
		from.Reset()
		return
	}
	o.seal()
	o.tail, o.unsent = Message{from.Take(), needs}, o.unsent+len(frames)
	o.rouse()
}

// Write queues the frames that write encodes. It must not use the outbox.
func (o *Outbox) Write(needs engine.Position, write func(out engine.Reply)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.write(needs, write)
}

// WriteAlone is Write for frames that must have a message to themselves.
func (o *Outbox) WriteAlone(write func(out engine.Reply)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.seal()
	o.write(0, write)
	o.seal()
}

func (o *Outbox) write(needs engine.Position, write func(out engine.Reply)) {
	if o.open == nil {
		o.open = o.format.NewEncoder()
	}
	write(o.open)
	o.move(o.open, needs)
}

func (o *Outbox) put(frames []byte, needs engine.Position) {
	if o.closed || len(frames) == 0 {
		return
	}
	if held := len(o.tail.Frames); held >= ampleBytes && held+len(frames) > cap(o.tail.Frames) {
		o.seal()
	}
	if o.tail.Frames == nil {
		o.tail.Frames = spare.Take(max(len(frames), o.expected))
	}
	o.tail = Message{Frames: append(spare.Grow(o.tail.Frames, len(frames)), frames...), Needs: max(o.tail.Needs, needs)}
	o.unsent += len(frames)
	o.rouse()
}

func (o *Outbox) rouse() {
	if !o.awake && o.wake != nil && o.unsent > 0 {
		o.awake = true
		o.wake()
	}
}

func (o *Outbox) seal() {
	if len(o.tail.Frames) > 0 {
		o.expected = min(len(o.tail.Frames), 2*ampleBytes)
		o.sealed, o.tail = append(o.sealed, o.tail), Message{}
	}
}

// Attach names the function to call when there is something to send. It runs
// under the outbox's lock, and not again until Take has returned nothing.
func (o *Outbox) Attach(wake func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.wake, o.awake = wake, false
	o.rouse()
}

// Hold makes the caller the sender, and reports whether it did: not if there is one at work.
// It must then call Take until that returns nothing.
func (o *Outbox) Hold() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	held := !o.awake
	o.awake = true
	return held
}

// Take returns the next message, if there is one. Pending frames share it until it is ample.
// Its bytes last until the next Take.
func (o *Outbox) Take() (message Message, found bool) {
	o.mu.Lock()
	spare.Give(o.lent)
	if o.lent = nil; o.sent == len(o.sealed) {
		o.seal()
	}
	if found = o.sent < len(o.sealed); found {
		message = o.sealed[o.sent]
		o.sent++
		o.unsent -= len(message.Frames)
		o.kept += len(message.Frames)
		for o.kept > o.keepBytes {
			o.forgetOldest()
		}
	}
	o.awake = found
	o.unlockAndOfferRoom()
	return message, found
}

func (o *Outbox) forgetOldest() {
	o.kept -= len(o.sealed[0].Frames)
	if o.sent > 1 {
		spare.Give(o.sealed[0].Frames)
	} else {
		o.lent = o.sealed[0].Frames
	}
	o.sealed[0] = Message{}
	if len(o.sealed) == 1 {
		o.sealed = o.sealed[:0] // Keeps the array.
	} else {
		o.sealed = o.sealed[1:]
	}
	o.sent--
	o.first++
}

// Acknowledge lets go of the messages that the peer has received.
func (o *Outbox) Acknowledge(received int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.first < received && o.sent > 0 {
		o.forgetOldest()
	}
}

// Rewind makes Take carry on after the messages that the peer has received,
// and reports whether it can.
func (o *Outbox) Rewind(received int64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed || received < o.first || received > o.first+int64(o.sent) {
		return false
	}
	for ; o.first+int64(o.sent) > received; o.sent-- {
		size := len(o.sealed[o.sent-1].Frames)
		o.kept, o.unsent = o.kept-size, o.unsent+size
	}
	return true
}

// Interject queues a message ahead of all that are unsent. It may follow Rewind, before the next Take.
func (o *Outbox) Interject(write func(out engine.Reply)) {
	frames := o.format.NewEncoder()
	write(frames)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sealed = slices.Insert(o.sealed, o.sent, Message{Frames: frames.Bytes()})
	o.unsent += len(frames.Bytes())
}

// Backlog returns how many bytes wait to be sent.
func (o *Outbox) Backlog() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.unsent
}

// Crowded reports whether those who can wait should. If so, it calls resume
// once, under none of its locks, when there is room again or it is closed.
func (o *Outbox) Crowded(resume func()) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.unsent < crowdedBytes {
		return false
	}
	o.onRoom = append(o.onRoom, resume)
	return true
}

func (o *Outbox) unlockAndOfferRoom() {
	var waiting []func()
	if o.unsent < crowdedBytes {
		waiting, o.onRoom = o.onRoom, nil
	}
	o.mu.Unlock()
	for _, resume := range waiting {
		resume()
	}
}

// Close drops what is queued, and all that is put from now on.
func (o *Outbox) Close() {
	o.mu.Lock()
	o.closed, o.tail, o.sealed, o.sent, o.kept, o.unsent = true, Message{}, nil, 0, 0, 0
	o.unlockAndOfferRoom()
}
