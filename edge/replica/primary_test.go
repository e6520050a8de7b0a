package replica

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
)

func TestPrimarysOwnStallIsNotItsReplicasSilence(t *testing.T) {
	for pause, want := range map[time.Duration]int{BeatInterval: 6, time.Minute: 3} {
		synctest.Test(t, func(t *testing.T) {
			n, _ := newNode(t, func() {})
			n.Lead("g", []topology.Member{{ID: "silent"}})
			ticks := 0
			for ; !n.Replicas()[0].Failed && ticks < 100; ticks++ {
				time.Sleep(pause)
				n.Tick(time.Now())
			}
			if ticks != want {
				t.Errorf("with %v between ticks, it gave the replica up after %d, want %d", pause, ticks, want)
			}
		})
	}
}
