package engine

import (
	"math/bits"
	"time"
)

// A Histogram counts calls by their time. Element i has those of up to 1<<i microseconds.
type Histogram [histogramBuckets]int64

// histogramBuckets reach 8 seconds, and the last takes all that are longer.
const histogramBuckets = 24

// Timings gather the times of single calls for their commands' totals and histograms.
type Timings struct {
	spec   *Spec
	bucket int
	calls  int64
	spent  time.Duration
}

// Add notes a call's time.
func (t *Timings) Add(spec *Spec, spent time.Duration) {
	bucket := min(bits.Len64(uint64(max(spent-1, 0)/time.Microsecond)), histogramBuckets-1)
	if spec != t.spec || bucket != t.bucket {
		t.Publish()
	}
	*t = Timings{spec, bucket, t.calls + 1, t.spent + spent}
}

// Publish adds what has been noted to the totals.
func (t *Timings) Publish() {
	if t.calls > 0 {
		t.spec.figures.timed[t.bucket].Add(t.calls)
		t.spec.figures.spent.Add(int64(t.spent))
		t.calls, t.spent = 0, 0
	}
}

// Histogram returns the command's calls, spread as those were that were timed singly.
func (s *Spec) Histogram() (h Histogram) {
	var timed int64
	for i := range h {
		h[i] = s.figures.timed[i].Load()
		timed += h[i]
	}
	scale := float64(s.figures.calls.Load()) / float64(max(timed, 1))
	var seen, given int64
	for i, count := range h {
		seen += count
		h[i] = int64(float64(seen)*scale+0.5) - given
		given += h[i]
	}
	return h
}
