package link

import (
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/frame"
	"github.com/brinkcache/brink/engine"
)

const testBound = time.Second

func welcomed(t *testing.T, now time.Time) *Uplink {
	l := NewUpstream(UpstreamConfig{Clock: func() time.Time { return now }, MaxStaleness: testBound}).Seed()
	l.open = true
	if _, err := l.Welcome(frame.Hello{Session: "s"}, now); err != nil {
		t.Fatal(err)
	}
	l.renewals = nil
	return l
}

// grantTo answers a renewal at once. If some slots lag, the others have no age.
func grantTo(t *testing.T, l *Uplink, now time.Time, age time.Duration, mark engine.Mark, lagging ...engine.Slot) {
	v := view{bound: testBound, age: age, time: now}
	if len(lagging) > 0 {
		v.lagging, v.lead = new(slotSet), age
	}
	for _, slot := range lagging {
		v.lagging.add(slot)
	}
	l.renew(now)
	out := frame.Exact.NewEncoder()
	v.write(out, 0, mark)
	if err := l.Receive(out.Bytes(), now); err != nil {
		t.Fatal(err)
	}
}

// A primary that is stopping refuses its last renewals, just when the writes in flight will need their marks.
func TestRefusedLeaseLeavesTheLastMark(t *testing.T) {
	now := time.Now()
	l := welcomed(t, now)
	for _, answer := range []struct {
		age         time.Duration
		given, want engine.Mark
	}{
		{0, engine.Mark{Term: 7, Time: 1}, engine.Mark{Term: 7, Time: 1}},
		{testBound, engine.Mark{}, engine.Mark{Term: 7, Time: 1}},
		{0, engine.Mark{}, engine.Mark{}}, // from a middle edge that has come to have several owners
	} {
		if grantTo(t, l, now, answer.age, answer.given); l.mark != answer.want {
			t.Fatalf("after %+v: the mark is %+v", answer, l.mark)
		}
	}
}

// A middle edge has no lease on a slot for a moment after its owner changes.
func TestSlotThatALeaseLeavesOutKeepsTheLastUntilThatEnds(t *testing.T) {
	const lost, moved, other = 1, 2, 3
	start := time.Now()
	l := welcomed(t, start)
	for _, step := range []struct {
		tenths  time.Duration // of the bound
		lagging []engine.Slot
		covered map[engine.Slot]bool
	}{
		{0, []engine.Slot{lost}, map[engine.Slot]bool{lost: false, moved: true}},
		{3, []engine.Slot{moved}, map[engine.Slot]bool{lost: true, moved: true, other: true}},
		{9, []engine.Slot{moved}, map[engine.Slot]bool{moved: true, other: true}},
		{10, []engine.Slot{moved}, map[engine.Slot]bool{moved: false, other: true}},
		{11, []engine.Slot{moved, lost}, map[engine.Slot]bool{moved: false, other: true}},
		{12, nil, map[engine.Slot]bool{lost: true, moved: true, other: true}},
	} {
		now := start.Add(testBound / 10 * step.tenths)
		grantTo(t, l, now, testBound*time.Duration(len(step.lagging)), engine.Mark{}, step.lagging...)
		for slot, want := range step.covered {
			if l.Covers(slot, now) != want {
				t.Errorf("after %d tenths of a lease, slot %d is covered: %v", step.tenths, slot, !want)
			}
		}
	}
}
