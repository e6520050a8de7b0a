//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/test/peer"
)

// load runs valkey-benchmark with 50 connections, and returns the node's CPU time and the time that passed.
func (n *node) load(operations, keys, pipeline int, command string) (cpu, wall time.Duration, err error) {
	start := time.Now()
	cpu, err = n.cpuDuring(func() error {
		args := fmt.Sprintf("-c 1 valkey-benchmark -q -a %s -p %d -d 32 -n %d -r %d -P %d --sequential -- %s", token, n.Port, operations, keys, pipeline, command)
		if output, err := exec.Command("taskset", strings.Fields(args)...).CombinedOutput(); err != nil {
			return fmt.Errorf("valkey-benchmark: %w: %s", err, output)
		}
		return nil
	})
	return cpu, time.Since(start), err
}

func (n *node) cpuDuring(work func() error) (time.Duration, error) {
	before, err := peer.CPUTime(n.PID())
	if err == nil {
		err = work()
	}
	after, lastErr := peer.CPUTime(n.PID())
	return after - before, errors.Join(err, lastErr)
}

func percentile(values []time.Duration, percent int) time.Duration {
	slices.Sort(values)
	return values[len(values)*percent/100]
}

const get, set = "get key:__rand_int__", "set key:__rand_int__ __data__"

func hits(r *rig) error {
	const keys, operations, rounds = 100_000, 960_000, 5
	nodes, err := r.startNodes(1)
	if err != nil {
		return err
	}
	owner, edge := nodes[0], nodes[1]
	_, _, setErr := owner.load(keys, keys, 100, set)
	_, _, getErr := edge.load(keys, keys, 500, get)
	if err := errors.Join(setErr, getErr); err != nil {
		return err
	}
	var costs [2][]time.Duration
	for i := range 2 * rounds {
		cpu, _, err := nodes[i%2].load(operations, keys, 64, get)
		if costs[i%2] = append(costs[i%2], cpu/operations); err != nil {
			return err
		}
	}
	atOwner, atEdge := percentile(costs[0], 50), percentile(costs[1], 50)
	report("CPU of a GET at an edge, against an owner, pipeline 64", "1.10x", "%.2fx (%v, %v)", float64(atEdge)/float64(atOwner), atEdge, atOwner)

	time.Sleep(1200 * time.Millisecond) // The edge has yet to touch its sample of those keys.
	before, beforeErr := owner.figure(r, "keyspace_hits")
	_, wall, err := edge.load(operations, 1, 64, "get hot")
	after, afterErr := owner.figure(r, "keyspace_hits")
	report("Owner's reads for an unchanging hot key", "12 a second", "%.0f in %s, for %d at the edge", after-before, wall.Round(time.Millisecond), operations)
	return errors.Join(beforeErr, err, afterErr)
}

// invalidation times a SET at the owner until a tracking client at the edge hears of it.
func invalidation(r *rig) error {
	const keys = 1000
	nodes, err := r.startNodes(1)
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", nodes[1].Address())
	if err != nil {
		return err
	}
	defer conn.Close()
	names := make([]string, keys)
	for i := range names {
		names[i] = "k" + strconv.Itoa(i)
	}
	reader := bufio.NewReader(conn)
	for _, line := range []string{"auth " + token, "hello 3", "client tracking on", "mget " + strings.Join(names, " ")} {
		fmt.Fprintf(conn, "%s\r\n", line)
		if reply, err := enginetest.ReadValue(reader); err != nil || reply.Kind == '-' {
			return fmt.Errorf("%s: %w", reply, err)
		}
	}
	sent, lags := make(chan time.Time, keys), []time.Duration(nil)
	var writer errgroup.Group
	writer.Go(func() error {
		defer close(sent)
		for _, name := range names {
			time.Sleep(2 * time.Millisecond)
			sent <- time.Now()
			if err := nodes[0].client.Set(r, name, "v", 0).Err(); err != nil {
				return err
			}
		}
		return nil
	})
	for at := range sent {
		if _, err := enginetest.ReadValue(reader); err != nil {
			return err
		}
		lags = append(lags, time.Since(at)-oneWay)
	}
	report("Invalidation beyond the one-way delay, p99", "2 ms", "%v", percentile(lags, 99).Round(10*time.Microsecond))
	return writer.Wait()
}

func writes(r *rig) error {
	const operations = 1_000_000
	nodes, err := r.startNodes(1)
	if err != nil {
		return err
	}
	_, wall, err := nodes[1].load(operations, 100_000, 1000, set)
	report("Forwarded SETs on one link, pipeline 1,000", "100,000 a second", "%.0f a second", operations/wall.Seconds())
	return err
}

// quota offers three edges 30,000 calls a second for one window, half as much again as its limit.
func quota(r *rig) error {
	const (
		limit, window = 200_000, 10 * time.Second
		batch, every  = 50, 5 * time.Millisecond
	)
	nodes, err := r.startNodes(3)
	if err != nil {
		return err
	}
	var calls, admitted atomic.Int64
	var callers errgroup.Group
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for start := time.Now(); time.Since(start) < window-4*oneWay; <-ticker.C {
		for _, edge := range nodes[1:] {
			callers.Go(func() error {
				replies, err := edge.client.Pipelined(r, func(p redis.Pipeliner) error {
					for range batch {
						p.Do(r, "quota", "api", limit, window.Milliseconds())
					}
					return nil
				})
				for _, reply := range replies {
					if values, err := reply.(*redis.Cmd).Int64Slice(); err == nil {
						calls.Add(1)
						admitted.Add(values[0])
					}
				}
				return err
			})
		}
	}
	if err := callers.Wait(); err != nil {
		return err
	}
	atOwner, err := nodes[0].figure(r, "cmdstat_quota")
	report("QUOTA decisions made at three edges", "95%", "%.1f%%", 100-100*atOwner/float64(calls.Load()))
	report("Share of its limit that was admitted", "95% to 100%", "%.2f%%", 100*float64(admitted.Load())/limit)
	return err
}
