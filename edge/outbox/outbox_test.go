package outbox

import (
	"bytes"
	"strings"
	"testing"

	"github.com/brinkcache/brink/edge/frame"
)

func drain(o *Outbox) string {
	var messages []string
	for message, found := o.Take(); found; message, found = o.Take() {
		messages = append(messages, string(message.Frames))
	}
	return strings.Join(messages, " ")
}

func TestPendingFramesShareAMessageAndItsGate(t *testing.T) {
	o, wakes := New(frame.Msgpack, 0), 0
	o.Attach(func() { wakes++ })
	o.Put([]byte("a"), 7)
	o.Put([]byte("b"), 3)
	if message, _ := o.Take(); string(message.Frames) != "ab" || message.Needs != 7 || wakes != 1 {
		t.Errorf("got %q behind %d, after %d wakes", message.Frames, message.Needs, wakes)
	}
}

func TestRewindReachesOnlyWhatIsKept(t *testing.T) {
	o := New(frame.Msgpack, 3)
	for _, frames := range []string{"a", "b", "c", "d"} {
		o.Put([]byte(frames), 0)
		o.Take()
	}
	o.Put([]byte("e"), 0)
	if o.Rewind(0) || o.Rewind(5) || o.Rewind(-1) {
		t.Error("it rewound past its messages")
	}
	if !o.Rewind(1) || drain(o) != "b c d e" {
		t.Error("it did not carry on after the first")
	}
	if o.Acknowledge(4); o.Rewind(3) || !o.Rewind(4) || drain(o) != "e" {
		t.Error("it did not let go of exactly what was acknowledged")
	}
}

func TestCrowdedOffersRoomOnce(t *testing.T) {
	o, offers := New(frame.Msgpack, 0), 0
	resume := func() { offers++ }
	if o.Put(make([]byte, crowdedBytes-1), 0); o.Crowded(resume) {
		t.Error("crowded below the limit")
	}
	if o.Put([]byte{0}, 0); !o.Crowded(resume) {
		t.Error("not crowded at the limit")
	}
	if drain(o); offers != 1 || o.Backlog() != 0 {
		t.Errorf("%d offers, with %d bytes left", offers, o.Backlog())
	}
}

func TestMessageBeingSentIsNotOverwritten(t *testing.T) {
	o := New(frame.Msgpack, 100)
	for range 3 {
		o.Put([]byte("first"), 0)
		sending, _ := o.Take()
		o.Acknowledge(1 << 30) // A peer may claim more than it has.
		if o.Put([]byte("other"), 0); string(sending.Frames) != "first" {
			t.Fatalf("it became %q", sending.Frames)
		}
		o.Take()
	}
}

func TestLargeMessagesArriveWholeThoughTheirBuffersAreReused(t *testing.T) {
	const burst = 8
	o := New(frame.Msgpack, 1<<20)
	frames := func(n int) []byte { return bytes.Repeat([]byte{byte(n)}, 3*ampleBytes/2) }
	for n := range burst {
		o.Put(frames(n), 0)
	}
	for n := range 20 * burst {
		sending, _ := o.Take()
		if n%burst == burst-1 {
			o.Acknowledge(1 << 30)
			for later := range burst {
				o.Put(frames(n+1+later), 0)
			}
		}
		if !bytes.Equal(sending.Frames, frames(n)) {
			t.Fatalf("message %d has %d bytes, and starts with %v", n, len(sending.Frames), sending.Frames[:1])
		}
	}
}
