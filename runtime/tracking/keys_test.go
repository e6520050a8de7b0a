package tracking

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinkcache/brink/engine"
)

func TestReadForInvalidatesAtTheEarliestEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, tracker, start := NewTable(nil), new(Tracker), time.Now()
		table.Limit(0)
		told := make(chan time.Duration, 8)
		tracker.options.Store(&Options{Invalidate: func([][]byte, engine.Position) { told <- time.Since(start) }})

		table.ReadFor(tracker, []byte("due"), 0)
		for _, life := range []time.Duration{time.Hour, time.Minute, 2 * time.Minute} {
			table.ReadFor(tracker, []byte("timed"), life)
		}
		table.ReadFor(tracker, []byte("written"), time.Second)
		table.invalidate([]byte("written"), nil, 0)
		table.Read(tracker, []byte("written"))
		time.Sleep(2 * time.Hour)

		for _, want := range []time.Duration{0, 0, time.Minute} {
			if got := <-told; got != want {
				t.Errorf("told after %v, want %v", got, want)
			}
		}
		if len(told) > 0 {
			t.Errorf("told again after %v", <-told)
		}
	})
}
