//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
)

func clusterTable() table {
	return table{"| Cluster | Brink | Beside | Result | Target |\n|---|--:|--:|--:|--:|", []trial{
		{"cluster mode", onStorage(clusterMode)},
		{"cluster with an asynchronous replica", onStorage(asynchronousReplica)},
		{"cluster with a synchronous replica", onStorage(synchronousReplica("in memory"))},
		{"cluster of stores", onStorage(synchronousReplica("on both disks", "--appendonly", "yes", "--appendfsync", "always"))},
		{"cluster moving 1,000 slots", onStorage(moveUnderLoad)},
		{"cluster failing over", onStorage(failover)},
		{"cluster at rest", onStorage(restingCosts)},
	}}
}

func onStorage(measure func(*storage) error) func(options, string) error {
	return func(o options, _ string) error { return withStorage(o, measure) }
}

const setRandom = "set key:__rand_int__ __data__"

var millionKeys = group{fills: []fill{{million, setRandom}}}

func clusterMode(st *storage) error {
	c, err := st.startCluster("brink", 1, 0)
	alone, aloneErr := st.startGuarded(serverCore, []string{st.brink, "serve", "--http-port", "0"})
	if err := errors.Join(err, aloneErr); err != nil {
		return err
	}
	servers := []*server{c.nodes[0].server, alone.server}
	if err := errors.Join(servers[0].prepare(millionKeys), servers[1].prepare(millionKeys)); err != nil {
		return err
	}
	for _, r := range []row{{"GET", 64, million, "get key:__rand_int__", 0}, {"SET", 64, million, setRandom, 0}} {
		costs, err := measure(st.options, servers, r)
		if err != nil {
			return err
		}
		extra := 100 * (costs[0]/costs[1] - 1)
		fmt.Printf("| %s at pipeline 64, beside a node in no cluster | %.3f µs | %.3f µs | %+.1f%% | under 5%%%s |\n", r.name, costs[0], costs[1], extra, verdict(extra < 5))
	}
	return nil
}

// startBoth returns a cluster of Brink's and one of Valkey's.
func (st *storage) startBoth(groups, replicas int, brinkOnly []string, settings ...string) (both [2]*testCluster, err error) {
	if both[0], err = st.startCluster("brink", groups, replicas, append(brinkOnly, settings...)...); err == nil {
		both[1], err = st.startCluster("valkey", groups, replicas, settings...)
	}
	return both, err
}

func asynchronousReplica(st *storage) error {
	both, err := st.startBoth(1, 1, nil)
	if err != nil {
		return err
	}
	// The same load is timed at each primary, and then at each replica.
	for i, role := range []string{"primary", "replica"} {
		var servers []*server
		for _, c := range both {
			timed := *c.nodes[0].server
			if timed.pid = c.nodes[i].pid; i == 0 {
				err = errors.Join(err, timed.prepare(millionKeys))
			}
			timed.settle = func() { c.nodes[0].do("set settled yes"); c.nodes[0].do("wait 1 0") }
			servers = append(servers, &timed)
		}
		costs, measureErr := measure(st.options, servers, row{"SET", 64, million, setRandom, 0})
		if err := errors.Join(err, measureErr); err != nil {
			return err
		}
		ratio, target := costs[1]/costs[0], ""
		if i == 0 {
			target = "1.5x" + verdict(ratio >= 1.5)
		}
		fmt.Printf("| SET at pipeline 64 with an asynchronous replica: the %s, beside Valkey's | %.2f µs | %.2f µs | %.2fx | %s |\n", role, costs[0], costs[1], ratio, target)
	}
	return nil
}

// synchronousReplica sets Brink beside Valkey's WAIT, which does not wait for the replica's disk.
func synchronousReplica(where string, settings ...string) func(*storage) error {
	const wait = " ; wait 1 0"
	return func(st *storage) error {
		both, err := st.startBoth(1, 1, []string{"--replication", "sync"}, settings...)
		if err != nil {
			return err
		}
		for _, clients := range []int{1, connections} {
			brink, valkey := both[0].nodes[0], both[1].nodes[0]
			rates, err := rates(st.options, clients, []stream{{brink, setRandom, 1, 1}, {valkey, setRandom + wait, 1, 2}, {valkey, setRandom + wait, 2, 2}})
			if err != nil {
				return err
			}
			for i, how := range []string{"and then", "in one packet with"} {
				fmt.Printf("| SETs a second from %d, safe %s, beside Valkey's SET %s WAIT | %.0f | %.0f | %.2fx | above 1x%s |\n",
					clients, where, how, rates[0], rates[1+i], rates[0]/rates[1+i], verdict(rates[0] > rates[1+i]))
			}
		}
		return nil
	}
}

const movedSlots = 1000

func moveUnderLoad(st *storage) error {
	both, err := st.startBoth(2, 0, nil)
	if err != nil {
		return err
	}
	var took, worst [2]time.Duration
	var failed [2]int64
	for i, c := range both {
		if err := c.nodes[0].prepare(millionKeys); err != nil {
			return err
		}
		stop := c.harass(&worst[i], &failed[i])
		time.Sleep(settling / 2)
		began := time.Now()
		err := c.move()
		took[i] = time.Since(began)
		time.Sleep(settling)
		if err := errors.Join(err, stop()); err != nil {
			return err
		}
	}
	fmt.Printf("| Moving 1,000 slots of a million keys under load, beside Valkey | %d ms | %d ms | | |\n", took[0].Milliseconds(), took[1].Milliseconds())
	fmt.Printf("| The worst wait for one of them meanwhile | %.1f ms | %.1f ms | | 50 ms%s |\n", worst[0].Seconds()*1e3, worst[1].Seconds()*1e3, verdict(worst[0] < 50*time.Millisecond))
	fmt.Printf("| Requests that failed | %d | %d | | 0%s |\n", failed[0], failed[1], verdict(failed[0] == 0))
	return nil
}

func (c *testCluster) move() error {
	if source, target := c.nodes[0], c.nodes[1]; c.operator.URLs == nil {
		source.do(fmt.Sprint("cluster migrateslots slotsrange 0 ", movedSlots-1, " node ", target.do("cluster myid")))
		source.await("cluster nodes", fmt.Sprint("connected 0-", movedSlots-1))
		return errors.Join(source.err, target.err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	m, err := c.operator.Propose(ctx, topology.Change{})
	if err == nil {
		_, err = c.operator.Move(ctx, topology.Move{Slots: topology.Slots{End: movedSlots}, From: m.Groups[0].ID, To: m.Groups[1].ID})
	}
	return err
}

// harass has clients write keys of the moving slots, 16 at a time and following redirects, until stop.
func (c *testCluster) harass(worst *time.Duration, failed *int64) (stop func() error) {
	const clients, pipeline = 8, 16
	var keys []string
	for i := range million {
		if key := fmt.Sprintf("key:%012d", i); engine.SlotOf([]byte(key)) < movedSlots {
			keys = append(keys, key)
		}
	}
	var (
		tasks   sync.WaitGroup
		stopped atomic.Bool
		mu      sync.Mutex
		errs    error
	)
	for n := range clients {
		source, sourceErr := c.nodes[0].dial()
		target, targetErr := c.nodes[1].dial()
		if errs = errors.Join(errs, sourceErr, targetErr); errs != nil {
			break
		}
		tasks.Go(func() {
			at := source
			for i := n * len(keys) / clients; !stopped.Load(); i += pipeline {
				began, failures := time.Now(), int64(0)
				for again := true; again; {
					for j := range pipeline {
						at.queue("set", keys[(i+j)%len(keys)], strconv.Itoa(i))
					}
					again, at.onError = false, func(text string) {
						again, failures = true, failures+engine.OneIf(!strings.HasPrefix(text, "MOVED"))
					}
					if at.flush(); again {
						at = map[*client]*client{source: target, target: source}[at]
					}
				}
				mu.Lock()
				*worst, *failed = max(*worst, time.Since(began)), *failed+failures
				mu.Unlock()
			}
		})
	}
	return func() error {
		stopped.Store(true)
		tasks.Wait()
		return errs
	}
}

// failover kills a primary that also leads Raft, as the first node of a new cluster does.
func failover(st *storage) error {
	var times []time.Duration
	for range st.rounds {
		c, err := st.startCluster("brink", 1, 2, "--appendfsync", "always")
		if err != nil {
			return err
		}
		c.nodes[0].do("set k v")
		killed := time.Now()
		c.nodes[0].Stop()
		for i, refused := 0, true; refused; i++ {
			node := c.nodes[1+i%2]
			refused, node.onError = false, func(string) { refused = true }
			if node.do("set k v"); node.err != nil {
				return node.err
			}
			time.Sleep(time.Millisecond)
		}
		times = append(times, time.Since(killed))
		st.stopAll()
	}
	slowest := slices.Max(times)
	fmt.Printf("| From killing a store's primary, which leads Raft, to the next write: the slowest of %d | %d ms | | | 3000 ms%s |\n",
		len(times), slowest.Milliseconds(), verdict(slowest < 3*time.Second))
	return nil
}
