//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A situation is a line of the sweep, which looks for Brink's worst ratios across many kinds of input.
type situation struct {
	name     string
	settings string // of each server, which then also gets a directory
	setup    string // a command
	fills    []string
	command  string
	// keys is the range of the placeholders. The rest default to 32 bytes, 50 and 16.
	keys, valueSize, clients, pipeline int
	// skewed draws the keys from a Zipf distribution.
	skewed bool
	// company, if set, is what 50 more connections do meanwhile.
	company func(c *client)
}

func situations() (all []situation) {
	const get, set = "get key:__rand_int__", "set key:__rand_int__ __data__"
	const keys = 200_000
	add := func(s situation, format string, args ...any) {
		s.name = "sweep " + fmt.Sprintf(format, args...)
		s.valueSize, s.clients, s.pipeline = cmp.Or(s.valueSize, 32), cmp.Or(s.clients, connections), cmp.Or(s.pipeline, 16)
		all = append(all, s)
	}
	for _, size := range []int{8, 512, 4 << 10, 64 << 10, megabyte} {
		for _, command := range []string{get, set} {
			s := situation{fills: []string{set}, command: command, keys: min(keys, 64*megabyte/size), valueSize: size, pipeline: min(16, 1+64<<10/size)}
			add(s, "values: %s of %d bytes", commandName(command), size)
		}
	}
	for _, clients := range []int{1, 500, 5000} {
		add(situation{fills: []string{set}, command: get, keys: keys, clients: clients}, "connections: GET over %d", clients)
	}
	for _, size := range []int{10, 100, 10_000} {
		for _, c := range [][2]string{
			{"hset c field:__rand_int__ __data__", "hgetall c"}, {"sadd c member:__rand_int__", "smembers c"},
			{"rpush c __data__", "lrange c 0 -1"}, {"zadd c __rand_1st__ member:__rand_2nd__", "zrange c 0 -1 withscores"},
		} {
			add(situation{fills: c[:1], command: c[1], keys: size, clients: 8, pipeline: min(16, 1+1600/size)}, "whole collections: %s of %d", commandName(c[1]), size)
		}
	}
	for _, size := range []int{100, 10_000} {
		for _, write := range []string{"hset c field:__rand_int__ __data__", "sadd c member:__rand_int__", "zadd c __rand_int__ member:__rand_int__"} {
			add(situation{fills: []string{write}, command: write, keys: size}, "members: %s among %d", commandName(write), size)
		}
	}
	sets := []string{"sadd a member:__rand_int__", "sadd b __rand_int__1", "sadd b member:__rand_int__"}
	for _, command := range []string{"sinter a b", "sunionstore c a b", "sort a alpha"} {
		add(situation{fills: sets, command: command, keys: 2000, clients: 4, pipeline: 1}, "computing: %s of 2000", commandName(command))
	}
	for _, s := range []situation{
		{name: "skewed GET", command: get, skewed: true},
		{name: "skewed SET", command: set, skewed: true},
		{name: "MGET of 10", command: "mget" + strings.Repeat(" key:__rand_int__", 10)},
		{name: "MGET of 100", command: "mget" + strings.Repeat(" key:__rand_int__", 100), pipeline: 1},
		{name: "MSET of 10", command: "mset" + strings.Repeat(" key:__rand_int__ __data__", 10)},
		{name: "MULTI", command: "multi ; " + get + " ; " + set + " ; exec"},
		{name: "SET and DEL", command: set + " ; del key:__rand_int__"},
		{name: "SET that soon expires", command: set + " px 20"},
	} {
		s.fills, s.keys = []string{set}, keys
		add(s, "keys: %s", s.name)
	}
	add(situation{setup: "config set maxmemory 16mb maxmemory-policy allkeys-lfu", fills: []string{"set old:__rand_int__ __data__"},
		command: "set key:__rand_int__:__rand_int__ __data__", keys: keys, valueSize: 100}, "full: SET that evicts")
	for _, size := range []int{32, 4 << 10} {
		add(situation{settings: "--appendonly yes --appendfsync everysec", fills: []string{set}, command: set, keys: 10_000, valueSize: size}, "log: SET of %d bytes", size)
	}
	add(situation{command: "publish news __data__", company: listen, clients: 4}, "pushes: PUBLISH to 50")
	add(situation{command: "rpush jobs __data__", company: work, clients: 4, pipeline: 1}, "pushes: RPUSH to 50 in BLPOP")
	return all
}

func commandName(command string) string { return strings.ToUpper(strings.Fields(command)[0]) }

func listen(c *client) {
	c.do("subscribe news")
	_, _ = io.Copy(io.Discard, c.reader)
}

func work(c *client) {
	for c.err == nil {
		c.do("blpop jobs 0")
	}
}

// sweep prints the situations that are asked for, the worst first.
func sweep(o options) error {
	type line struct {
		name  string
		costs []float64
	}
	var lines []line
	for _, s := range situations() {
		if !o.only.MatchString(s.name) {
			continue
		}
		err := withStorage(o, func(st *storage) error {
			costs, err := s.measure(st)
			lines = append(lines, line{strings.TrimPrefix(s.name, "sweep "), costs})
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	slices.SortFunc(lines, func(a, b line) int { return cmp.Compare(lead(a.costs), lead(b.costs)) })
	for i, l := range lines {
		if i == 0 {
			fmt.Println("\n| Sweep, µs an operation | Brink | Valkey | Redis | Ratio |\n|---|--:|--:|--:|--:|")
		}
		fmt.Printf("| %s | %.2f | %.2f | %.2f | %.2fx |\n", l.name, l.costs[0], l.costs[1], l.costs[2], lead(l.costs))
	}
	return nil
}

// measure returns each server's median cost, in rounds a quarter as long as a row's.
func (s situation) measure(st *storage) ([]float64, error) {
	var servers []*server
	for _, name := range contenders {
		started, err := st.start(name, strings.Fields(s.settings)...)
		if err == nil {
			err = s.prepare(st, started)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		servers = append(servers, started.server)
	}
	// A round is long enough for each connection to do far more than connect.
	const minBatches = 8
	batch := s.clients * s.pipeline * (1 + strings.Count(s.command, ";"))
	return medianCosts(servers, st.rounds, st.round/4, batch, minBatches*batch, s.load)
}

func (s situation) prepare(st *storage, on subject) error {
	defer on.Close()
	if s.setup != "" {
		on.do(s.setup)
	}
	for _, fill := range s.fills {
		args := append([]string{"-d", strconv.Itoa(s.valueSize), "-c", "1", "--sequential", "--"}, strings.Fields(fill)...)
		if err := on.load(s.keys, s.keys, min(s.keys, 1000, 1+megabyte/s.valueSize), args...); err != nil {
			return err
		}
	}
	if s.company == nil {
		return on.err
	}
	var company sync.WaitGroup
	st.ends = append(st.ends, company.Wait) // They end with their server.
	for range connections {
		c, err := on.dial()
		if err != nil {
			return err
		}
		company.Go(func() {
			defer c.Close()
			s.company(c)
		})
	}
	time.Sleep(20 * time.Millisecond)
	return on.err
}

func (s situation) load(on *server, operations int) error {
	if !s.skewed {
		args := []string{"-d", strconv.Itoa(s.valueSize), "-c", strconv.Itoa(s.clients), "--"}
		return on.load(operations, max(s.keys, 1), s.pipeline, append(args, strings.Fields(s.command)...)...)
	}
	var clients errgroup.Group
	for range s.clients {
		clients.Go(func() error {
			c, err := on.dial()
			if err != nil {
				return err
			}
			ranks := rand.NewZipf(rand.New(rand.NewPCG(rand.Uint64(), 0)), 1.1, 1, uint64(s.keys-1))
			args := strings.Fields(strings.ReplaceAll(s.command, "__data__", storedValue()))
			for range operations / s.clients {
				args[1] = keyName("key:", int(ranks.Uint64()))
				if c.queue(args...); c.owed == s.pipeline {
					c.flush()
				}
			}
			return errors.Join(c.err, c.Close())
		})
	}
	return clients.Wait()
}
