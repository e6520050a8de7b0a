//go:build linux

// Package soak_test runs a cluster of stores and an edge in one process, under clients that come and go and under faults, and looks for leaks.
package soak_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

var length = flag.Duration("length", 0, "how long to go on. Without it, each fault happens once, and only what is left at the end counts as a leak")

const (
	visitors = 6
	// roundLength of visits follow each fault.
	roundLength = time.Second
	// warmUp fills what is bounded by time or count: receipts, sessions that may resume, and backlogs.
	warmUp = 10 * time.Minute
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// faults spare three nodes and the edge any restart, which would hide their leaks. An operation that another fault has upset may fail.
func faults(c *clustertest.Cluster) []func(context.Context) {
	return []func(context.Context){
		func(context.Context) { c.Nodes[3].Restart() },
		func(context.Context) {
			relay := c.Nodes[rand.N(len(c.Nodes))].Proxy
			[]func(){relay.Cut, relay.BlackHole, relay.LoseReplies}[rand.N(3)]()
			time.Sleep(rand.N(2 * time.Second))
			relay.Mend()
		},
		func(ctx context.Context) {
			m := c.Map()
			_, _ = cluster.HandOver.Call(ctx, c.Client, mesh.Peer{URL: m.Node(m.Groups[rand.N(2)].Primary().ID).URL}, "")
		},
		func(ctx context.Context) {
			m := c.Map()
			from := m.Owner(0)
			to := m.Groups[slices.IndexFunc(m.Groups, func(g topology.Group) bool { return g.ID != from.ID })]
			_, _ = c.Move(ctx, topology.Move{Slots: topology.Slots{End: 4000}, From: from.ID, To: to.ID})
		},
	}
}

func TestNothingLeaks(t *testing.T) {
	c := clustertest.Start(t, clustertest.Options{
		Groups: 2, Replicas: 1, Store: true, Settings: host.Settings{"repl-backlog-size": "1mb", "auto-aof-rewrite-min-size": "8mb"},
	})
	edge, err := host.Embed(host.Settings{"port": "0", "http-port": "0", "token": clustertest.Token, "upstream": c.URLs[0] + "," + c.URLs[1], "maxmemory": "1mb"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer edge.Close()
	if *length > 0 {
		fillScriptCaches(t, c.Nodes[:3])
		for range 40 { // The same for the edge's copies, and the owners' records of them.
			var misses [][]any
			for range 1000 {
				misses = append(misses, []any{"GET", newName()})
			}
			edge.Pipeline(t.Context(), misses...)
		}
	}

	var (
		samples  []sample
		answered atomic.Int64
		all      = faults(c)
	)
	for round, began := 0, time.Now(); round < len(all) || time.Since(began) < *length; round++ {
		addresses := []address{addressOf(edge), addressOf(edge), addressOf(c.Nodes[0].Node), addressOf(c.Nodes[1].Node), addressOf(c.Nodes[2].Node)}
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		var visiting sync.WaitGroup
		for range visitors {
			visiting.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
					answered.Add(int64(visits[rand.N(len(visits))](ctx, addresses[rand.N(len(addresses))])))
				}
			})
		}
		all[round%len(all)](ctx)
		c.Settle()
		time.Sleep(roundLength)
		stop()
		visiting.Wait()
		if round%(4*len(all)) == len(all)-1 {
			samples = append(samples, takeSample(t, time.Since(began)))
			t.Logf("%v, after %d answers", samples[len(samples)-1], answered.Load())
		}
	}
	if answered.Load() == 0 {
		t.Error("no command was answered")
	}
	if *length > 0 {
		if err := growth(slices.DeleteFunc(samples, func(s sample) bool { return s.at < warmUp })); err != nil {
			t.Error(err)
		}
	}
}

// fillScriptCaches brings them to their bound, which the visits' new scripts would take the whole run to reach.
func fillScriptCaches(t *testing.T, nodes []*clustertest.Node) {
	const compiledScripts = 2000
	for _, n := range nodes {
		conn := redis.NewClient(&redis.Options{Addr: n.Addr(), Password: clustertest.Token})
		for range compiledScripts {
			if err := conn.Eval(t.Context(), "return '"+newName()+"'", nil).Err(); err != nil {
				t.Fatal(err)
			}
		}
		_ = conn.Close()
	}
}

// A sample is the process's goroutines, descriptors, live heap and resident size, the last two in KB.
type sample struct {
	at      time.Duration
	figures [4]int
}

var figureNames = [4]string{"goroutines", "descriptors", "KB of heap", "KB resident"}

func (s sample) String() (text string) {
	for i, name := range figureNames {
		text += fmt.Sprint(", ", s.figures[i], " ", name)
	}
	return s.at.Round(time.Second).String() + text
}

func takeSample(t *testing.T, at time.Duration) sample {
	debug.FreeOSMemory()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, err := os.ReadDir("/proc/self/fd")
	pages, pagesErr := os.ReadFile("/proc/self/statm")
	var resident int
	if _, scanErr := fmt.Sscan(string(pages), new(int), &resident); errors.Join(err, pagesErr, scanErr) != nil {
		t.Fatal(err, pagesErr, scanErr)
	}
	return sample{at, [4]int{runtime.NumGoroutine(), len(descriptors), int(memory.HeapAlloc >> 10), resident * os.Getpagesize() >> 10}}
}

// growth wants the median of each figure in the last third of the samples within a tenth of that in the first.
func growth(samples []sample) (err error) {
	third := len(samples) / 3
	if third == 0 {
		return fmt.Errorf("the run is too short to judge: its first %v do not count", warmUp)
	}
	for i, name := range figureNames {
		median := func(some []sample) int {
			return slices.SortedFunc(slices.Values(some), func(a, b sample) int { return a.figures[i] - b.figures[i] })[third/2].figures[i]
		}
		if first, last := median(samples[:third]), median(samples[len(samples)-third:]); last > first+first/10 {
			err = errors.Join(err, fmt.Errorf("%d %s have become %d", first, name, last))
		}
	}
	return err
}

func TestGrowthIsNoticed(t *testing.T) {
	for perSample, flat := range map[int]bool{0: true, 3: false} {
		var samples []sample
		for i := range 12 {
			samples = append(samples, sample{figures: [4]int{100 + i%3, 100 + i*perSample, 5000, 9000}})
		}
		if err := growth(samples); (err == nil) != flat {
			t.Errorf("with %d more descriptors a sample: %v", perSample, err)
		}
	}
}
