//go:build !unfenced

package replica

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/brinkcache/brink/engine"
)

func TestReplyWaitsAtALapsedFence(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*fence)
		want error
	}{
		"the lease returns":          {func(f *fence) { f.set(lease{asked: time.Now()}) }, nil},
		"the replica is dropped":     {func(f *fence) { f.set(lease{needless: true}) }, nil},
		"the primary is deposed":     {func(f *fence) { f.set(lease{void: true, asked: time.Now()}) }, engine.ErrUnknown},
		"an old beat is answered":    {func(f *fence) { f.set(lease{asked: time.Now().Add(-Lease)}) }, engine.ErrUnknown},
		"no one is heard from again": {func(*fence) {}, engine.ErrUnknown},
	} {
		synctest.Test(t, func(t *testing.T) {
			f := &fence{began: time.Now()}
			if f.set(lease{asked: time.Now()}); f.Pass(t.Context()) != nil {
				t.Fatal("a new lease does not hold")
			}
			time.Sleep(Lease * 98 / 100) // The replica's clock may run that much faster.
			passed := make(chan error, 1)
			go func() { passed <- f.Pass(t.Context()) }()
			if synctest.Wait(); len(passed) > 0 {
				t.Fatalf("%s: the reply did not wait", name)
			}
			c.then(f)
			if got := <-passed; !errors.Is(got, c.want) {
				t.Errorf("%s: got %v, want %v", name, got, c.want)
			}
		})
	}
}
