//go:build linux

package main

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/runtime/host"
)

const (
	// Small commands come in batches on many connections, and large ones singly on a few.
	smallBatch, fewConnections = 16, 4
	forwarded                  = "Cluster, forwarded"
	limiter                    = `local count = redis.call('incr', KEYS[1])
if count == 1 then redis.call('pexpire', KEYS[1], ARGV[2]) end
return count <= tonumber(ARGV[1]) and 'admitted' or 'refused'`
)

// A row is a command, and the write that prepares its key.
type row struct {
	name       string
	large      bool
	setUp, job job
}

func rows() (all []row) {
	// The values are JSON, whose quotes REST must escape.
	document := strings.Repeat(`{"id":1234,"name":"some words"},`, 1<<20/32)
	for i, name := range []string{"8 B", "4 KiB", "1 MiB"} {
		text := document[:[]int{8, 4 << 10, 1 << 20}[i]]
		set := job{[]string{"set", key, text}, "OK"}
		all = append(all, row{"SET of " + name, i == 2, set, set}, row{"GET of " + name, i == 2, set, job{[]string{"get", key}, text}})
	}
	afresh := func(script string, args ...string) job {
		return job{append([]string{"eval", "redis.call('del', KEYS[1]) " + script, "1", key}, args...), "admitted"}
	}
	for _, length := range []int{10, 10_000} {
		fill := afresh("for i = 1, ARGV[1] do redis.call('rpush', KEYS[1], ARGV[2]) end return 'admitted'", strconv.Itoa(length), value)
		all = append(all, row{fmt.Sprint("LRANGE of ", length), length > 10, fill, job{[]string{"lrange", key, "0", "-1"}, slices.Repeat([]string{value}, length)}})
	}
	first := afresh(limiter, "1000000000", "60000")
	digest := fmt.Sprintf("%x", sha1.Sum([]byte(first.command[1])))
	return append(all, row{"A limiter script", false, first, job{append([]string{"evalsha", digest}, first.command[2:]...), "admitted"}})
}

// A door is a column.
type door struct {
	name string
	pids []int
	dial func(j job, batch int) dialer
	// prepare, if not nil, takes dial's place for a row's setUp.
	prepare func(j job, batch int) dialer
}

func through(over func(string, job, int) dialer, address string) func(job, int) dialer {
	return func(j job, batch int) dialer { return over(address, j, batch) }
}

// matrix counts the CPU of all nodes on a command's way. Embedded, that includes the caller's check of the reply.
func (r *rig) matrix(dir string) error {
	inner, err := host.Embed(nil, nil)
	if err != nil {
		return err
	}
	defer inner.Close()
	edge, err := r.startNode("--upstream", "ws://"+r.owner.web)
	if err != nil {
		return err
	}
	alone, both := []int{r.owner.PID()}, []int{r.owner.PID(), edge.PID()}
	doors := []door{
		{name: "RESP", pids: alone, dial: through(overRESP, r.owner.Address())},
		{name: "WebSocket", pids: alone, dial: through(overWebSocket, r.owner.web)},
		{name: "REST", pids: alone, dial: through(overHTTP, r.owner.web)},
		{name: "Embedded", pids: []int{os.Getpid()}, dial: func(j job, batch int) dialer { return inProcess(inner, j, batch) }},
		{name: "Edge", pids: both, dial: through(overRESP, edge.Address())},
		{name: "Edge, missing", pids: both, dial: through(missing, edge.Address()), prepare: through(overRESP, edge.Address())},
	}
	if slices.ContainsFunc(rows(), func(row row) bool { return r.wants(row, forwarded) }) { // It takes seconds to start.
		near, far, err := r.startCluster(dir)
		if err != nil {
			return err
		}
		doors = append(doors, door{name: forwarded, pids: []int{near.PID(), far.PID()}, dial: through(overWebSocket, near.web)})
	}
	fmt.Print("\n| CPU, µs a command |")
	for _, d := range doors {
		fmt.Printf(" %s |", d.name)
	}
	fmt.Println("\n|---|" + strings.Repeat("--:|", len(doors)))
	for _, row := range rows() {
		if err := r.measure(row, doors); err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
	}
	return nil
}

func (r *rig) wants(row row, door string) bool {
	return r.only.MatchString("matrix: " + row.name + ", " + door)
}

// measure prints a row, if any of its cells is wanted. The first door is the baseline.
func (r *rig) measure(row row, doors []door) error {
	wanted := func(d door) bool {
		reads := row.job.command[0] == "get" || row.job.command[0] == "lrange"
		return r.wants(row, d.name) && (reads || d.prepare == nil)
	}
	if !slices.ContainsFunc(doors, wanted) {
		return nil
	}
	var loads []load
	for i, d := range doors {
		if i > 0 && !wanted(d) {
			continue
		}
		l, prepare := load{pids: d.pids, connections: connections, batch: smallBatch}, d.prepare
		if row.large {
			l.connections, l.batch = fewConnections, 1
		}
		if prepare == nil {
			prepare = d.dial
		}
		if err := once(prepare(row.setUp, 1)); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
		l.dial = d.dial(row.job, l.batch)
		loads = append(loads, l)
	}
	costs, err := medians(loads...)
	if err != nil {
		return err
	}
	line, rest := fmt.Sprintf("| %s | %s |", row.name, figure(costs[0])), costs[1:]
	for _, d := range doors[1:] {
		if wanted(d) {
			line, rest = line+fmt.Sprintf(" %s (%.1fx)", figure(rest[0]), rest[0]/costs[0]), rest[1:]
		}
		line += " |"
	}
	fmt.Println(line)
	return nil
}

func figure(micros float64) string {
	if micros < 10 {
		return fmt.Sprintf("%.2f", micros)
	}
	return fmt.Sprintf("%.0f", micros)
}

// missing reads keys that the edge has never held: each connection's own copies of the row's key, once each.
func missing(address string, j job, batch int) dialer {
	const batches = 8
	made := 0
	return func() (caller, error) {
		var copies, deletions []job
		reads := make([][]job, batches)
		for i := range batches * batch {
			made++
			name := fmt.Sprint("copy:", made)
			copies, deletions = append(copies, job{[]string{"copy", key, name}, 1}), append(deletions, job{[]string{"del", name}, 1})
			reads[i/batch] = append(reads[i/batch], job{slices.Concat(j.command[:1], []string{name}, j.command[2:]), j.reply})
		}
		if err := once(inTurn(address, copies)); err != nil {
			return caller{}, err
		}
		c, err := inTurn(address, reads...)()
		return caller{call: c.call, limit: batches, close: func() {
			c.close()
			_ = once(inTurn(address, deletions))
		}}, err
	}
}

// startCluster returns two primaries, of which far has the key.
func (r *rig) startCluster(dir string) (near, far node, err error) {
	near, nearErr := r.startNode("--cluster", "yes", "--cluster-dir", filepath.Join(dir, "a"))
	far, farErr := r.startNode("--cluster", "yes", "--cluster-dir", filepath.Join(dir, "b"))
	if err := errors.Join(nearErr, farErr); err != nil {
		return near, far, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	operator := &operate.Operator{Client: mesh.NewClient("", func() string { return token }, nil), URLs: []string{"ws://" + near.web, "ws://" + far.web}}
	if _, err := operator.Create(ctx, 0); err != nil {
		return near, far, err
	}
	set := job{[]string{"set", key, value}, "OK"}
	if err := once(overWebSocket(near.web, set, 1)); err != nil {
		return near, far, err
	}
	if once(overRESP(near.Address(), set, 1)) == nil { // It was not redirected.
		near, far = far, near
	}
	return near, far, nil
}
