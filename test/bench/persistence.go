//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/test/peer"
)

func persistenceTable() table {
	const keys = 5 * million
	return table{"| Persistence | Brink | Beside | Result | Target |\n|---|--:|--:|--:|--:|", []trial{
		{"durable SETs", durableSets},
		{"everysec SETs", everySecondSets},
		{"snapshot of 5 million keys", snapshotUnderWrites(keys, "key:", "")},
		{"snapshot of 5 million keys under one tag", snapshotUnderWrites(keys, "{one}:", "")},
		{"snapshot of 5 million keys and a huge sorted set", snapshotUnderWrites(keys, "key:", "zadd huge N member:N")},
		{"restart with 5 million keys", restart(keys)},
	}}
}

// A storage runs servers on directories of their own, which are on the disk of the system's temporary files.
type storage struct {
	options
	root string
	ends []func()
}

func withStorage(o options, measure func(*storage) error) error {
	root, err := os.MkdirTemp("", "brink-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	st := &storage{options: o, root: root}
	defer st.stopAll()
	return measure(st)
}

func (st *storage) stopAll() {
	for _, end := range st.ends {
		end()
	}
	st.ends = nil
}

// start gives "brink" or "valkey" its directory, unless there are no settings.
func (st *storage) start(name string, settings ...string) (subject, error) {
	command := peer.Command(name)
	if name == "brink" {
		command = []string{st.brink, "serve", "--http-port", "0"}
	}
	if dir := st.root + "/" + name; len(settings) > 0 {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return subject{}, err
		}
		command = slices.Concat(command, []string{"--dir", dir}, settings)
	}
	process, err := peer.Start(append([]string{"taskset", "-c", serverCore}, command...)...)
	if err != nil {
		return subject{}, err
	}
	s := &server{port: process.Port, pid: process.PID(), Stop: process.Stop}
	st.ends = append(st.ends, s.Stop)
	c, err := s.dial()
	return subject{s, c}, err
}

// A stream is a load on one server. Each of its writes is so many commands.
type stream struct {
	subject
	command            string
	pipeline, commands int
}

// sets returns a stream of SETs for each server.
func sets(pipeline int, servers ...subject) (streams []stream) {
	for _, s := range servers {
		streams = append(streams, stream{s, setRandom, pipeline, 1})
	}
	return streams
}

// rates returns each stream's median of writes a second, over alternating rounds of about a second.
func rates(o options, clients int, streams []stream) (medians []float64, err error) {
	rounds := make([][]float64, len(streams))
	for round := range o.rounds + 1 {
		for i, s := range streams {
			batch := clients * s.pipeline
			operations := max(2000, 50*batch) // The first round only finds the pace.
			if round > 0 {
				operations = int(rounds[i][round-1]) / batch * batch
			}
			started := time.Now()
			if err := s.load(operations, million, s.pipeline, append([]string{"-c", strconv.Itoa(clients), "--"}, strings.Fields(s.command)...)...); err != nil {
				return nil, err
			}
			rounds[i] = append(rounds[i], float64(operations)/time.Since(started).Seconds())
		}
	}
	for i, all := range rounds {
		medians = append(medians, slices.Sorted(slices.Values(all[1:]))[o.rounds/2]/float64(streams[i].commands))
	}
	return medians, nil
}

func durableSets(o options, _ string) error {
	return withStorage(o, func(st *storage) error {
		always := []string{"--appendonly", "yes", "--appendfsync", "always"}
		brink, brinkErr := st.start("brink", always...)
		valkey, valkeyErr := st.start("valkey", always...)
		if err := errors.Join(brinkErr, valkeyErr); err != nil {
			return err
		}
		for _, load := range []struct {
			clients int
			target  float64
		}{{connections, 1.5}, {1, 1}} {
			r, err := rates(o, load.clients, sets(1, brink, valkey))
			if err != nil {
				return err
			}
			fmt.Printf("| Durable SETs a second, %d clients | %.0f | Valkey %.0f | %.2fx | %gx%s |\n",
				load.clients, r[0], r[1], r[0]/r[1], load.target, verdict(r[0]/r[1] >= load.target))
		}
		return nil
	})
}

func everySecondSets(o options, _ string) error {
	return withStorage(o, func(st *storage) error {
		store, storeErr := st.start("brink", "--appendfsync", "everysec")
		cache, cacheErr := st.start("brink")
		if err := errors.Join(storeErr, cacheErr); err != nil {
			return err
		}
		for _, s := range []subject{store, cache} {
			fillKeys(s.client, "key:", million)
		}
		for _, pipeline := range []int{1, 16, 64} {
			r, err := rates(o, connections, sets(pipeline, store, cache))
			if err != nil {
				return err
			}
			cost := 100 * (1 - r[0]/r[1])
			fmt.Printf("| everysec SETs a second, pipeline %d | %.0f | in memory %.0f | costs %.0f%% | 15%%%s |\n", pipeline, r[0], r[1], cost, verdict(cost < 15))
		}
		return nil
	})
}

// storedValue is as long as valkey-benchmark's, and no easier to compress than text.
func storedValue() string { return fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()) }

func keyName(prefix string, n int) string { return prefix + strconv.Itoa(1e12 + n)[1:] }

func fillKeys(c *client, prefix string, count int) {
	for n := range count {
		if c.queue("set", keyName(prefix, n), storedValue()); c.owed == fillDepth {
			c.flush()
		}
	}
	c.flush()
}

func numbered(command string, n int) []string {
	return strings.Fields(strings.ReplaceAll(command, "N", strconv.Itoa(n)))
}

// snapshotUnderWrites compares a store during SAVE with itself just before, under the same writes.
// If there is a huge command, it makes a key of a million elements, which gets one write in eight.
func snapshotUnderWrites(keys int, prefix, huge string) func(options, string) error {
	return func(o options, name string) error {
		return withStorage(o, func(st *storage) error {
			s, err := st.start("brink", "--appendfsync", "everysec", "--auto-aof-rewrite-percentage", "0")
			if err != nil {
				return err
			}
			fillKeys(s.client, prefix, keys)
			for n := 0; huge != "" && n < million; n++ {
				if s.queue(numbered(huge, n)...); s.owed == fillDepth {
					s.flush()
				}
			}
			s.flush()
			value := storedValue()
			writes, stop := s.keepWriting(func(c *client) {
				if huge != "" && c.owed%8 == 0 {
					c.queue(numbered(huge, rand.IntN(million))...)
				} else {
					c.queue("set", keyName(prefix, rand.IntN(keys)), value)
				}
			})
			time.Sleep(settling)
			usualWait, usualSize, usualErr := s.watch(prefix, func() { time.Sleep(2 * time.Second) })
			started, before := time.Now(), writes.Load()
			wait, size, err := s.watch(prefix, func() { s.do("save") })
			took, written := time.Since(started).Seconds(), float64(writes.Load()-before)
			if err := errors.Join(usualErr, err, stop(), s.err); err != nil {
				return err
			}
			added := 100 * (float64(size)/float64(usualSize) - 1)
			fmt.Printf("| A %s: resident MB | %d | before %d | adds %.1f%% | 10%%%s |\n", name, size/megabyte, usualSize/megabyte, added, verdict(added < 10))
			fmt.Printf("| Its worst wait, ms (%.1f s, %.0f writes a second) | %.1f | before %.1f | | 5 ms%s |\n",
				took, written/took, milliseconds(wait), milliseconds(usualWait), verdict(wait < 5*time.Millisecond))
			return nil
		})
	}
}

// keepWriting has some clients send pipelines of what queue adds, as fast as they can, until stop.
func (s subject) keepWriting(queue func(*client)) (writes *atomic.Int64, stop func() error) {
	const clients, pipeline = 4, 64
	var (
		stopped atomic.Bool
		running sync.WaitGroup
		errs    [clients]error
	)
	writes = new(atomic.Int64)
	for i := range clients {
		running.Go(func() {
			c, err := s.dial()
			for ; err == nil && !stopped.Load(); err = c.err {
				for range pipeline {
					queue(c)
				}
				c.flush()
				writes.Add(pipeline)
			}
			errs[i] = err
		})
	}
	return writes, func() error {
		stopped.Store(true)
		running.Wait()
		return errors.Join(errs[:]...)
	}
}

// watch returns a reader's worst wait, and the server's largest resident size, during some work.
func (s subject) watch(prefix string, work func()) (worst time.Duration, size int, err error) {
	reader, err := s.dial()
	if err != nil {
		return 0, 0, err
	}
	defer reader.Close()
	var done atomic.Bool
	go func() {
		work()
		done.Store(true)
	}()
	for n := 0; !done.Load(); n++ {
		asked := time.Now()
		reader.do("get " + keyName(prefix, n))
		if worst = max(worst, time.Since(asked)); n%16 == 0 {
			size = max(size, subject{s.server, reader}.status("VmRSS"))
		}
	}
	return worst, size, reader.err
}

func restart(keys int) func(options, string) error {
	return func(o options, _ string) error {
		return withStorage(o, func(st *storage) error {
			var took []float64
			for _, name := range []string{"brink", "valkey"} {
				seconds, err := st.reload(name, keys)
				if err != nil {
					return err
				}
				took = append(took, seconds)
			}
			fmt.Printf("| Seconds to restart from a snapshot of 5 million keys | %.2f | Valkey %.2f | %.2fx | 2x%s |\n",
				took[0], took[1], took[1]/took[0], verdict(took[1]/took[0] >= 2))
			return nil
		})
	}
}

func (st *storage) reload(name string, keys int) (seconds float64, err error) {
	defer st.stopAll()
	s, err := st.start(name, "--appendonly", "no")
	if err != nil {
		return 0, err
	}
	fillKeys(s.client, "key:", keys)
	if s.do("save"); s.err != nil {
		return 0, s.err
	}
	st.stopAll()
	started := time.Now()
	if s, err = st.start(name, "--appendonly", "no"); err != nil {
		return 0, err
	}
	for s.info("loading") == 1 {
		time.Sleep(5 * time.Millisecond)
	}
	seconds = time.Since(started).Seconds()
	if got := s.do("dbsize"); got != strconv.Itoa(keys) {
		return 0, errors.Join(s.err, fmt.Errorf("%s came back with %q keys", name, got))
	}
	return seconds, nil
}
