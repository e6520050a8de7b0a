package store_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/brinkcache/brink/runtime/disk/disktest"
)

var seeds = flag.Uint64("seeds", 1, "how many histories each crash test runs")

// Each step changes the data, and some change two spaces at once.
var steps = []string{
	"incr n#", "append s# " + strings.Repeat("x", 100), "rpush l# # #; lpop l#; incr n#", "hincrby h f# 1; hpexpire h 9999#  fields 1 f#",
	"incr m; move m 1; copy n# c# db 2 replace", "zincrby z 1.5 m#", "sadd set #; incr n#; pexpire n# 77777#", "incr n#; swapdb 0 2",
}

func step(random *rand.Rand) string {
	line := steps[random.IntN(len(steps))]
	for strings.Contains(line, "#") {
		line = strings.Replace(line, "#", fmt.Sprint(random.IntN(5)), 1)
	}
	return line
}

// A crash is a directory as it was found after one, and the steps that had been promised by then.
type crash struct {
	where    string
	dir      *disktest.Dir
	promised int
}

// A crasher cuts the power, and kills the process, before every operation on a directory.
type crasher struct {
	mu               sync.Mutex
	crashes          []crash
	answered, synced atomic.Int64
}

func (c *crasher) watch(dir *disktest.Dir, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	dir.Before(func(operation, name string) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		answered, synced, where := int(c.answered.Load()), int(c.synced.Load()), " before "+operation+" "+name
		c.crashes = append(c.crashes, crash{"a power cut" + where, dir.CutPower(random), synced}, crash{"a kill" + where, dir.Kill(), answered})
		return nil
	})
}

// verify wants each crash to recover to the state after some whole step, no earlier than promised.
func (c *crasher) verify(t *testing.T, states []string, lines ...string) {
	t.Helper()
	for _, crash := range c.crashes {
		n, err := tryOpen(t, crash.dir, lines...)
		if err != nil {
			t.Fatalf("after %s: %v", crash.where, err)
		}
		if got := n.contents(); !slices.Contains(states[crash.promised:], got) {
			t.Fatalf("after %s the data is that of step %d, and %d were promised", crash.where, slices.Index(states, got), crash.promised)
		}
		must(t, n.close())
	}
}

func TestCrashAtEveryOperation(t *testing.T) {
	for _, mode := range []string{"always", "everysec", "no"} {
		for seed := range *seeds {
			t.Run(fmt.Sprint(mode, "/", seed), func(t *testing.T) {
				var (
					c      crasher
					saving sync.WaitGroup
					dir    = disktest.New()
					random = rand.New(rand.NewPCG(seed, 0))
				)
				c.watch(dir, seed)
				n := open(t, dir, "appendfsync "+mode)
				states := []string{n.contents()}
				for i := int64(1); i <= 40; i++ {
					n.do(step(random))
					states = append(states, n.contents())
					c.answered.Store(i)
					if mode == "always" || random.IntN(8) == 0 && n.do("waitaof 1 0 0") == "[1 0]" {
						c.synced.Store(i)
					}
					switch random.IntN(12) {
					case 0, 1: // The steps go on meanwhile.
						compacting := n
						saving.Go(func() { _ = compacting.Save() })
					case 2:
						saving.Wait()
						must(t, n.close())
						c.synced.Store(i)
						n = open(t, dir, "appendfsync "+mode)
					}
				}
				saving.Wait()
				must(t, n.close())
				c.verify(t, states)
			})
		}
	}
}

func TestCrashDuringRecovery(t *testing.T) {
	for seed := range 10 * *seeds {
		dir, random := disktest.New(), rand.New(rand.NewPCG(seed, 0))
		n := open(t, dir, "appendfsync no")
		n.fill(0, 3)
		must(t, n.Save())
		states := []string{n.contents()}
		for range 10 {
			n.do(step(random))
			states = append(states, n.contents())
		}
		var c crasher
		torn := dir.CutPower(random)
		c.watch(torn, seed)
		again := open(t, torn)
		torn.Before(nil)
		c.verify(t, states)

		// What a node has shown after a restart must stay, although it was not synced before.
		again.expect("set later 1", "+OK")
		if want := again.contents(); open(t, torn.CutPower(random)).contents() != want {
			t.Fatal("a second power cut lost what the first had left")
		}
	}
}

func TestCrashWhileTheLogIsSwitched(t *testing.T) {
	for seed := range *seeds {
		var c crasher
		dir, random := disktest.New(), rand.New(rand.NewPCG(seed, 0))
		c.watch(dir, seed)
		n := open(t, dir, "appendonly no")
		states := []string{n.contents()}
		for _, logs := range []string{"no", "yes", "no", "yes"} {
			n.set("appendonly", logs)
			for i := range 6 {
				n.do(step(random))
				states = append(states, n.contents())
				if i == 2 && logs == "yes" {
					n.expect("waitaof 1 0 0", "[1 0]")
				} else if i == 2 {
					must(t, n.Save())
				}
				if i == 2 || i > 2 && logs == "yes" {
					c.answered.Store(int64(len(states) - 1))
					c.synced.Store(int64(len(states) - 1))
				}
			}
		}
		must(t, n.close())
		c.verify(t, states)
	}
}

// Each run fails one more of the operations, and all after it.
func TestFailureAtEveryOperation(t *testing.T) {
	for working, reached := int64(0), true; reached; working++ {
		dir, random := disktest.New(), rand.New(rand.NewPCG(uint64(working), 0))
		n := open(t, dir)
		var operations atomic.Int64
		dir.Before(func(string, string) error {
			if operations.Add(1) > working {
				return syscall.ENOSPC
			}
			return nil
		})
		acknowledged, unknown := n.contents(), 0
		for i := range 8 {
			switch reply := n.do("incr n; " + step(random)); {
			case strings.HasPrefix(reply, "-UNKNOWN"):
				unknown++
			case strings.HasPrefix(reply, "[-MISCONF"):
			case unknown > 0:
				t.Fatalf("a write was taken after the failure: %s", reply)
			default:
				acknowledged = n.contents()
			}
			if i == 3 {
				_ = n.Save()
			}
		}
		if got := n.contents(); got != acknowledged || unknown > 1 || n.stopped.Load() {
			t.Fatalf("with %d operations and %d unknown outcomes, the node shows\n%s\nwant\n%s", working, unknown, got, acknowledged)
		}
		reached = operations.Load() > working
		_ = n.close()
		if got := open(t, dir.CutPower(random)).contents(); got != acknowledged && unknown == 0 {
			t.Fatalf("with %d operations, a restart shows\n%s\nwant\n%s", working, got, acknowledged)
		}
	}
}
