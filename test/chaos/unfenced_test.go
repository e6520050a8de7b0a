//go:build unix && unfenced

package chaos_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// In this build a primary serves without its leases, so one that is cut off goes on answering reads after it has been replaced.
func TestCheckerFailsWithoutFencing(t *testing.T) { expectStaleRead(t, isolation, func(*world) {}) }

// It also goes on renewing the edge's lease.
func TestCheckerFailsAtAnEdgeWithoutFencing(t *testing.T) {
	expectStaleRead(t, stranding, func(w *world) {
		w.stopClients()
		for key, operations := range w.history.accesses {
			w.history.accesses[key] = slices.DeleteFunc(operations, func(o porcupine.Operation) bool {
				return !o.Input.(access).writes && time.Duration(o.Return-o.Call) < staleness // Those of the edge are all longer.
			})
		}
	})
}

func expectStaleRead(t *testing.T, f fault, sift func(*world)) {
	const attempts = 5 // A slow machine may not get to a stale read in one.
	for range attempts {
		var err error
		t.Run("attempt", func(t *testing.T) {
			w := startWorld(t)
			w.suffer(f, w.recover(), 2*faultLength)
			sift(w)
			err = w.verdict()
		})
		if errors.Is(err, errNotLinearizable) {
			return
		}
	}
	t.Error("the checker has found no stale read")
}
