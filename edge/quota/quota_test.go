package quota_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/quota"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

// An owner has a monotonic clock besides the harness's time of day.
type owner struct {
	*enginetest.Harness
	elapsed time.Duration
}

func newOwner(t *testing.T) *owner {
	o := new(owner)
	o.Harness = enginetest.NewWith(t, func(e *engine.Engine) {
		e.Register(quota.NewGrants(2*time.Second, func() time.Duration { return o.elapsed }).Family())
	})
	return o
}

func (o *owner) pass(d time.Duration) {
	o.elapsed += d
	o.Advance(d)
}

func TestGrantsThatOutliveTheirWindowAreChargedToTheNext(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(*owner) *owner
		left int
	}{
		"on time":        {func(o *owner) *owner { o.pass(time.Second); return o }, 999},
		"deleted":        {func(o *owner) *owner { o.Do("del k"); return o }, 999},
		"clock step":     {func(o *owner) *owner { o.Advance(time.Hour); return o }, 898},
		"step, and wait": {func(o *owner) *owner { o.Advance(time.Hour); o.pass(time.Second); return o }, 999},
		"takeover": {func(o *owner) *owner {
			successor := newOwner(t)
			o.Client.WithKey(0, []byte("k"), func(k *engine.Key) {
				if err := successor.Client.Replay(engine.Effects(nil).AppendKey(0, k)); err != nil {
					t.Error(err)
				}
			})
			successor.Advance(time.Hour)
			return successor
		}, 898},
	} {
		t.Run(name, func(*testing.T) {
			o := newOwner(t)
			o.Do("quota k 1000 1000")
			o.Client.Run(o.Call("quotalease k 1000 1000 100"), engine.Discard) // Do would also try it, and roll back.
			if got, want := c.end(o).Do("quota k 1000 1000"), fmt.Sprint("[1 ", c.left, " 1000]"); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		})
	}
}

func TestFixedWindow(t *testing.T) {
	h := newOwner(t)
	h.Expect("quota k 3 1000 0", "[1 3 1000]")
	h.Expect("quota k 3 1000 4", "[0 3 1000]")
	h.Expect("exists k", "0") // Only use starts a window.
	h.Expect("quota k 3 1000", "[1 2 1000]")
	h.Advance(400 * time.Millisecond)
	h.Expect("quota k 3 1000 3", "[0 2 600]")
	h.Expect("quota k 3 9000 2", "[1 0 600]") // A new length applies from the next window.
	h.Expect("quota k 2 1000", "[0 0 600]")
	h.Expect("quota k 4 1000", "[1 0 600]")
	h.Advance(599 * time.Millisecond)
	h.Expect("quota k 4 1000", "[0 0 1]")
	h.Advance(time.Millisecond)
	h.Expect("quota k 4 9000", "[1 3 9000]")
	h.Expect("persist k", "1")
	h.Expect("quota k 4 1000", "[1 2 1000]")
	h.Expect("quota huge 9223372036854775807 1 9223372036854775807", "[1 0 1]")
	h.Expect("quota huge 9223372036854775807 1", "[0 0 1]")
}

func TestBadCalls(t *testing.T) {
	h := newOwner(t)
	h.Do("set text 5")
	h.Do("rpush list a")
	for line, want := range map[string]string{
		"quota k -1 1000": "-ERR the limit", "quota k 1 0": "-ERR the window", "quota k 1 1000 -1": "-ERR the cost", "quota k 1 1000 1 1": "-ERR syntax",
		"quota k 1 9223372036854775807": "-ERR the window", "quota text 1 1000": "-WRONGTYPE", "quota list 1 1000": "-WRONGTYPE",
		"quotareturn k 0 1": "-ERR the window ID", "quotareturn k 1 -1": "-ERR the tokens",
	} {
		if got := h.Do(line); !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", line, got)
		}
	}
}

func TestGrantsAreChargedAndReturnOnlyToTheirWindow(t *testing.T) {
	h := newOwner(t)
	h.Expect("quotalease k 1001 1000 500", "[0 1001 1000 0]")
	h.Do("quota k 1001 1000")
	grant := h.Run(enginetest.Args(t, "quotalease k 1001 1000 500"))
	id := grant.Items[3].Text
	if want := "[125 875 1000 " + id + "]"; grant.String() != want {
		t.Errorf("got %s, want %s", grant, want)
	}
	h.Expect("quotalease k 300 1000 500", "[0 174 1000 "+id+"]")
	h.Expect(fmt.Sprint("quotareturn k ", id, " 25"), "25")
	h.Expect("quota k 1001 1000", "[1 899 1000]")

	h.Do("del k")
	h.Do("quota k 1001 1000 1001")
	h.Expect(fmt.Sprint("quotareturn k ", id, " 100"), "0")
	h.Expect("quota k 1001 1000", "[0 0 1000]")
}
