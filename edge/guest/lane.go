package guest

import (
	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// sendBytes of answers are gathered before they go to the outbox.
const sendBytes = 48 << 10

// A lane is a guest's session, and its Door. A client has one. An edge has
// one for each of its clients that is forwarding commands.
type lane struct {
	*visit
	door     Door
	session  Session
	answers  frame.Answers
	heldBack bool // answers wait for room in the outbox
	expected bool // the command on offer has its place among the answers
}

func (l *lane) open(frames frame.Encoder, o SessionOptions) (err error) {
	l.door, l.answers = o.Door, frame.Answers{Frames: frames, Version: 3}
	o.Out, o.Full = &l.answers, l.holdsBack
	o.Remote, o.Local = l.Addresses()
	l.session, err = l.node.Host.Open(o)
	return err
}

func (l *lane) EndReply()       { l.answers.End() }
func (l *lane) EndPush()        {}
func (l *lane) SetProtocol(int) {}

// offer gives the session a command, and reports whether it took it. If not, the same must be offered next.
func (l *lane) offer(id int64, call *engine.Call) (taken bool) {
	if !l.expected {
		l.answers.Expect(id)
	}
	l.expected = !l.session.Run(call)
	return !l.expected
}

// full reports whether it is time to flush.
func (l *lane) full() bool { return l.answers.Len() >= sendBytes }

// holdsBack keeps an edge's answers from piling up for a guest that does not read.
func (l *lane) holdsBack() bool {
	if l.heldBack = l.crowded(); !l.heldBack && l.full() {
		l.door.Wake()
		return true
	}
	return l.heldBack
}

// flush queues the answers so far, once they have passed the reply gate.
func (l *lane) flush() error {
	err := l.session.Flush()
	if err == nil {
		l.box.Move(l.answers.Frames)
	}
	l.answers.Frames.Reset()
	return err
}

// blocked reports whether the oldest unanswered command waits for a key.
func (l *lane) blocked() bool { return !l.session.Answered() && !l.session.Owes() }

// An arena hands out the argument lists of one message from few allocations.
type arena [][]byte

func (a *arena) command(f *frame.Frame) [][]byte {
	start := len(*a)
	*a = f.Command(*a)
	return (*a)[start:len(*a):len(*a)]
}
