package link

import (
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

// A primary that is stopping refuses its last renewals, just when the writes in flight will need their marks.
func TestRefusedLeaseLeavesTheLastMark(t *testing.T) {
	const bound = time.Second
	l := NewUpstream(UpstreamConfig{Clock: time.Now, MaxStaleness: bound}).Seed()
	l.open = true
	if _, err := l.Welcome(frame.Hello{Session: "s"}, time.Now()); err != nil {
		t.Fatal(err)
	}
	for _, answer := range []struct {
		age         time.Duration
		given, want engine.Mark
	}{
		{0, engine.Mark{Term: 7, Time: 1}, engine.Mark{Term: 7, Time: 1}},
		{bound, engine.Mark{}, engine.Mark{Term: 7, Time: 1}},
		{0, engine.Mark{}, engine.Mark{}}, // from a middle edge that has come to have several owners
	} {
		l.renew(time.Now())
		out := frame.Exact.NewEncoder()
		frame.Begin(out, "lease", 0, 5)
		for _, number := range []int64{int64(bound), int64(answer.age), 0, int64(answer.given.Term), answer.given.Time} {
			out.Int(number)
		}
		if err := l.Receive(out.Bytes(), time.Now()); err != nil || l.mark != answer.want {
			t.Fatalf("after %+v: the mark is %+v, and the error %v", answer, l.mark, err)
		}
	}
}
