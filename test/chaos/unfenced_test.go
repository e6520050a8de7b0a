//go:build unix && unfenced

package chaos_test

import (
	"errors"
	"testing"
)

// In this build a primary serves without its leases, so one that is cut off goes on answering reads after it has been replaced.
func TestCheckerFailsWithoutFencing(t *testing.T) {
	expectStaleRead(t, func(w *world) { w.suffer(isolation, w.recover(), 2*faultLength) })
}

// It also goes on renewing the edge's lease.
func TestCheckerFailsAtAnEdgeWithoutFencing(t *testing.T) { expectStaleRead(t, (*world).strandEdge) }

func expectStaleRead(t *testing.T, strike func(*world)) {
	const attempts = 5 // A slow machine may not get to a stale read in one.
	for range attempts {
		var err error
		t.Run("attempt", func(t *testing.T) {
			w := startWorld(t)
			strike(w)
			err = w.verdict()
		})
		if errors.Is(err, errNotLinearizable) {
			return
		}
	}
	t.Error("the checker has found no stale read")
}
