//go:build linux

// Command doors measures what each way into a node costs it: WebSocket beside
// RESP, REST beside a bare net/http handler, and a call in process.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/peer"
)

const (
	token = "bench"
	key   = "key:000000000001"
	value = "0123456789abcdef0123456789abcdef"
	// connections carry the GETs, and fewConnections the large values.
	connections, fewConnections = 50, 4
	rounds                      = 5
	round                       = 150 * time.Millisecond
)

var get = job{[]string{"get", key}, value}

func main() {
	brink := flag.String("brink", "bin/brink", "the `binary` to measure")
	bind, port := flag.String("bind", "", "with -port, be the bare handler at this `address`"), flag.String("port", "", "see -bind")
	flag.Parse()
	var err error
	if *port != "" {
		err = serveBare(net.JoinHostPort(*bind, *port))
	} else {
		err = run(*brink)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "doors:", err)
		os.Exit(1)
	}
}

func serveBare(address string) error {
	answer := restAnswer(get)
	return http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer)
	}))
}

func run(brink string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	bare, err := peer.Start("taskset", "-c", "0", self)
	if err != nil {
		return err
	}
	defer bare.Stop()
	port, err := peer.FreePort()
	if err != nil {
		return err
	}
	node, err := peer.Start("taskset", "-c", "0", brink, "serve", "--token", token, "--http-port", strconv.Itoa(port))
	if err != nil {
		return err
	}
	defer node.Stop()

	web := "127.0.0.1:" + strconv.Itoa(port)
	if err := store(node, job{[]string{"set", key, value}, "OK"}); err != nil {
		return err
	}
	fmt.Println("| Server CPU, µs a GET | Measured | Beside | Ratio | Target |\n|---|--:|--:|--:|--:|")
	for _, batch := range []int{1, 16, 64} {
		resp, socket := load{node, connections, batch, overRESP(node.Address(), get, batch)}, load{node, connections, batch, overWebSocket(web, get, batch)}
		if err := compare(fmt.Sprintf("WebSocket beside RESP, batches of %d", batch), resp, socket); err != nil {
			return err
		}
	}
	plain, rest := load{bare, connections, 1, overHTTP(bare.Address(), get)}, load{node, connections, 1, overHTTP(web, get)}
	if err := compare("REST beside a bare handler", plain, rest); err != nil {
		return err
	}
	if err := embedded(); err != nil {
		return err
	}
	return large(node, web)
}

func store(node *peer.Server, j job) error {
	c, err := overRESP(node.Address(), j, 1)()
	if err != nil {
		return err
	}
	defer c.close()
	return c.call()
}

// large measures a document of JSON, whose quotes REST must escape, and a long list.
func large(node *peer.Server, web string) error {
	document := strings.Repeat(`{"id":1234,"name":"some words"},`, 1<<20/32)
	elements := slices.Repeat([]string{value}, 10_000)
	fill := []string{"eval", "for i = 1, ARGV[1] do redis.call('rpush', 'list', ARGV[2]) end return redis.status_reply('OK')", "0", strconv.Itoa(len(elements)), value}
	if err := store(node, job{fill, "OK"}); err != nil {
		return err
	}
	fmt.Println("\n| Server CPU, µs a command | RESP | WebSocket | REST |\n|---|--:|--:|--:|")
	for _, row := range []struct {
		name string
		job
	}{
		{"SET of 1 MiB", job{[]string{"set", "document", document}, "OK"}},
		{"GET of 1 MiB", job{[]string{"get", "document"}, document}},
		{"LRANGE of 10,000", job{[]string{"lrange", "list", "0", "-1"}, elements}},
	} {
		costs, err := medians(load{node, fewConnections, 1, overRESP(node.Address(), row.job, 1)},
			load{node, fewConnections, 1, overWebSocket(web, row.job, 1)}, load{node, fewConnections, 1, overHTTP(web, row.job)})
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
		fmt.Printf("| %s | %.0f | %.0f | %.0f |\n", row.name, costs[0], costs[1], costs[2])
	}
	return nil
}

// A load is batches of a command on each of some connections.
type load struct {
	server             *peer.Server
	connections, batch int
	dial               dialer
}

func compare(name string, base, measured load) error {
	costs, err := medians(base, measured)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	beside, got := costs[0], costs[1]
	fmt.Printf("| %s | %.2f | %.2f | %.2fx | 1.25x%s |\n", name, got, beside, got/beside, verdict(got <= 1.25*beside))
	return nil
}

// medians returns the cost of each load, from rounds in which they take turns.
func medians(loads ...load) (middle []float64, err error) {
	costs := make([][rounds]float64, len(loads))
	for round := range rounds {
		for i, l := range loads {
			if costs[i][round], err = l.cost(); err != nil {
				return nil, err
			}
		}
	}
	for _, all := range costs {
		slices.Sort(all[:])
		middle = append(middle, all[rounds/2])
	}
	return middle, nil
}

func verdict(met bool) string {
	if met {
		return ""
	}
	return ", missed"
}

// cost returns the server's CPU time for one command, in microseconds.
func (l load) cost() (float64, error) {
	var callers []caller
	for range l.connections {
		c, err := l.dial()
		if err != nil {
			return 0, err
		}
		defer c.close()
		if err := c.call(); err != nil {
			return 0, err
		}
		callers = append(callers, c)
	}
	before, err := peer.CPUTime(l.server.PID())
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	counts, end := make([]int, len(callers)), time.Now().Add(round)
	for i, c := range callers {
		group.Go(func() (err error) {
			for ; err == nil && time.Now().Before(end); counts[i] += l.batch {
				err = c.call()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	after, err := peer.CPUTime(l.server.PID())
	total := 0
	for _, count := range counts {
		total += count
	}
	return (after - before).Seconds() * 1e6 / float64(total), err
}

func embedded() error {
	node, err := host.Embed(nil, nil)
	if err != nil {
		return err
	}
	defer node.Close()
	ctx, name := context.Background(), strings.Clone(key)
	node.Do(ctx, "SET", name, value)
	cost := testing.Benchmark(func(b *testing.B) {
		for b.Loop() {
			if got, _ := node.Do(ctx, "GET", name).Text(); got != value {
				err = fmt.Errorf("an embedded GET got %q", got)
			}
		}
	}).NsPerOp()
	fmt.Printf("| Embedded | %.3f | | | 0.150%s |\n", float64(cost)/1000, verdict(cost < 150))
	return err
}
