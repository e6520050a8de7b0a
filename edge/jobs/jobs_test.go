package jobs

import (
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestJobsThatWaitHoldUpNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 3 * keptJobs
		var q Queue
		var group sync.WaitGroup
		var started, followed atomic.Int64
		gate := make(chan struct{})
		for i := range count {
			q.Go(&group, func() {
				if started.Add(1); i%100 == 0 {
					<-gate
				}
				q.Go(&group, func() { followed.Add(1) })
			})
		}
		if synctest.Wait(); started.Load() != count {
			t.Errorf("%d of %d have started", started.Load(), count)
		}
		close(gate)
		if group.Wait(); followed.Load() != count {
			t.Errorf("%d of %d have run", followed.Load(), count)
		}
	})
}
