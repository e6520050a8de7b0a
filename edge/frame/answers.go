package frame

import (
	"strings"

	"github.com/brinkcache/brink/engine"
)

// Unheard stands for the ID of a request whose reply nobody wants.
const Unheard = -1

// Answers is an engine.Reply that puts each reply in the frame that answers
// its request: "err" for an error, else "ok". A push gets a frame of its own.
type Answers struct {
	Frames Encoder
	// Version is what Protocol returns.
	Version int

	ids       []int64 // of the requests that await End, from next on
	next      int
	begun     bool // the oldest has its frame
	withdrawn bool // the oldest wants no word of being unblocked

	target engine.Reply
	left   int // values that the current frame lacks
}

// Expect says that the reply after those already expected is for this request.
func (a *Answers) Expect(id int64) { a.ids = append(a.ids, id) }

// Len returns the bytes of the frames so far.
func (a *Answers) Len() int { return len(a.Frames.Bytes()) }

// Owed returns the IDs of the requests that await End, oldest first.
func (a *Answers) Owed() []int64 { return a.ids[a.next:] }

// Withdraw leaves the oldest request unanswered if its reply is that it was unblocked.
func (a *Answers) Withdraw() { a.withdrawn = true }

// End ends the oldest request's reply. One that had only pushes is answered with a null.
func (a *Answers) End() {
	if !a.begun {
		a.Null()
	}
	a.begun, a.withdrawn = false, false
	if a.next++; a.next == len(a.ids) {
		a.ids, a.next = a.ids[:0], 0
	} else if 2*a.next >= len(a.ids) {
		a.ids, a.next = a.ids[:copy(a.ids, a.Owed())], 0
	}
}

// value prepares for a value that has so many others inside it.
func (a *Answers) value(inside int) engine.Reply {
	if a.left == 0 {
		a.beginFrame()
	}
	a.left += inside - 1
	return a.target
}

func (a *Answers) beginFrame() {
	replies := a.replies()
	a.target, a.left = a.Frames, 1
	switch {
	case !replies:
		Begin(a.Frames, "push", 0, 1)
		return
	case a.ids[a.next] == Unheard:
		a.target = engine.Discard
	default:
		if e, isMsgpack := a.Frames.(*msgpackEncoder); isMsgpack {
			e.grow(slackBytes)
			e.data = append(e.data, okStart...)
			e.Int(a.ids[a.next])
		} else {
			Begin(a.Frames, "ok", a.ids[a.next], 1)
		}
	}
	a.begun = true
}

// replies reports whether the next value starts a reply.
func (a *Answers) replies() bool { return a.left == 0 && !a.begun && a.next < len(a.ids) }

// These methods implement engine.Reply.

func (a *Answers) Null()                               { a.value(0).Null() }
func (a *Answers) NullArray()                          { a.value(0).NullArray() }
func (a *Answers) Bool(value bool)                     { a.value(0).Bool(value) }
func (a *Answers) Int(value int64)                     { a.value(0).Int(value) }
func (a *Answers) Double(value float64)                { a.value(0).Double(value) }
func (a *Answers) BigNumber(digits []byte)             { a.value(0).BigNumber(digits) }
func (a *Answers) Status(text string)                  { a.value(0).Status(text) }
func (a *Answers) Bulk(value []byte)                   { a.value(0).BulkString(viewOf(value)) }
func (a *Answers) BulkString(value string)             { a.value(0).BulkString(value) }
func (a *Answers) Verbatim(format string, text []byte) { a.value(0).Verbatim(format, text) }
func (a *Answers) Array(length int)                    { a.value(length).Array(length) }
func (a *Answers) Set(length int)                      { a.value(length).Set(length) }
func (a *Answers) Map(pairs int)                       { a.value(2 * pairs).Map(pairs) }
func (a *Answers) Protocol() int                       { return a.Version }

func (a *Answers) Error(message string) {
	if !a.replies() {
		a.value(0).Error(message)
		return
	}
	a.begun = true
	if id := a.ids[a.next]; id != Unheard && (!a.withdrawn || !Unblocked(message)) {
		Refuse(a.Frames, id, message)
	}
}

func (a *Answers) Push(length int) {
	if a.left == 0 {
		a.target, a.left = a.Frames, 1
		Begin(a.Frames, "push", 0, 1)
	}
	a.value(length).Push(length)
}

// Unblocked reports whether an error says that a waiting command was given up.
func Unblocked(message string) bool { return strings.HasPrefix(message, "UNBLOCKED ") }
