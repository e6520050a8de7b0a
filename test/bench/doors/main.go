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
	token       = "bench"
	key         = "key:000000000001"
	value       = "0123456789abcdef0123456789abcdef"
	restAnswer  = `{"result":"` + value + `"}`
	connections = 50
	rounds      = 5
	round       = 150 * time.Millisecond
)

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
	return http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, restAnswer)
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
	fmt.Println("| Server CPU, µs a GET | Measured | Beside | Ratio | Target |\n|---|--:|--:|--:|--:|")
	for _, batch := range []int{1, 16, 64} {
		resp, socket := load{node, batch, overRESP(node.Address(), batch)}, load{node, batch, overWebSocket(web, batch)}
		if err := compare(fmt.Sprintf("WebSocket beside RESP, batches of %d", batch), resp, socket); err != nil {
			return err
		}
	}
	if err := compare("REST beside a bare handler", load{bare, 1, overHTTP(bare.Address())}, load{node, 1, overHTTP(web)}); err != nil {
		return err
	}
	return embedded()
}

// A load is batches of GETs on each of many connections.
type load struct {
	server *peer.Server
	batch  int
	dial   dialer
}

func compare(name string, base, measured load) error {
	var costs [2][]float64
	for range rounds {
		for i, l := range []load{base, measured} {
			cost, err := l.cost()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			costs[i] = append(costs[i], cost)
		}
	}
	beside, got := median(costs[0]), median(costs[1])
	fmt.Printf("| %s | %.2f | %.2f | %.2fx | 1.25x%s |\n", name, got, beside, got/beside, verdict(got <= 1.25*beside))
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func verdict(met bool) string {
	if met {
		return ""
	}
	return ", missed"
}

// cost returns the server's CPU time for one GET, in microseconds.
func (l load) cost() (float64, error) {
	var callers []caller
	for range connections {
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
	counts, end := make([]int, connections), time.Now().Add(round)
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
