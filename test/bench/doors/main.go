//go:build linux

// Command doors measures what each way into a node costs it: WebSocket beside
// RESP, REST beside a bare net/http handler, a call in process, and then a matrix of commands and doors.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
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
	connections = 50
)

var (
	get    = job{[]string{"get", key}, value}
	rounds = flag.Int("rounds", 5, "how many rounds a median is of")
	round  = flag.Duration("round", 100*time.Millisecond, "how long each takes")
)

func main() {
	brink := flag.String("brink", "bin/brink", "the `binary` to measure")
	only := flag.String("only", "", "measure the rows, and the cells as in 'matrix: GET of 8 B, REST', that match this `regexp`")
	bind, port := flag.String("bind", "", "with -port, be the bare handler at this `address`"), flag.String("port", "", "see -bind")
	flag.Parse()
	var err error
	if *port != "" {
		err = serveBare(net.JoinHostPort(*bind, *port))
	} else {
		err = run(*brink, *only)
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

// A rig is the servers, all on one core, and the choice of what to measure.
type rig struct {
	brink   string
	only    *regexp.Regexp
	owner   node
	servers []*peer.Server
}

// A node is a server, and the address of its HTTP port.
type node struct {
	*peer.Server
	web string
}

func (r *rig) start(command ...string) (*peer.Server, error) {
	server, err := peer.Start(append([]string{"taskset", "-c", "0"}, command...)...)
	if err == nil {
		r.servers = append(r.servers, server)
	}
	return server, err
}

func (r *rig) startNode(flags ...string) (node, error) {
	port, err := peer.FreePort()
	if err != nil {
		return node{}, err
	}
	server, err := r.start(append([]string{r.brink, "serve", "--token", token, "--http-port", strconv.Itoa(port)}, flags...)...)
	return node{server, "127.0.0.1:" + strconv.Itoa(port)}, err
}

func run(brink, only string) (err error) {
	r := &rig{brink: brink}
	if r.only, err = regexp.Compile(only); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "doors")
	if err != nil {
		return err
	}
	defer func() {
		for _, server := range r.servers {
			server.Stop()
		}
		_ = os.RemoveAll(dir)
	}()
	if r.owner, err = r.startNode(); err != nil {
		return err
	}
	if err := r.targets(); err != nil {
		return err
	}
	return r.matrix(dir)
}

func (r *rig) targets() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	bare, err := r.start(self)
	if err != nil {
		return err
	}
	if err := once(overRESP(r.owner.Address(), job{[]string{"set", key, value}, "OK"}, 1)); err != nil {
		return err
	}
	fmt.Println("| Server CPU, µs a GET | Measured | Beside | Ratio | Target |\n|---|--:|--:|--:|--:|")
	pids := []int{r.owner.PID()}
	for _, batch := range []int{1, 16, 64} {
		resp, socket := load{pids, connections, batch, overRESP(r.owner.Address(), get, batch)}, load{pids, connections, batch, overWebSocket(r.owner.web, get, batch)}
		if err := r.compare(fmt.Sprintf("WebSocket beside RESP, batches of %d", batch), resp, socket); err != nil {
			return err
		}
	}
	plain, rest := load{[]int{bare.PID()}, connections, 1, overHTTP(bare.Address(), get, 1)}, load{pids, connections, 1, overHTTP(r.owner.web, get, 1)}
	if err := r.compare("REST beside a bare handler", plain, rest); err != nil || !r.only.MatchString("Embedded") {
		return err
	}
	return embedded()
}

func once(dial dialer) error {
	c, err := dial()
	if err != nil {
		return err
	}
	defer c.close()
	return c.call()
}

// A load is batches of a command on each of some connections.
type load struct {
	pids               []int // of the processes that serve it
	connections, batch int
	dial               dialer
}

func (r *rig) compare(name string, base, measured load) error {
	if !r.only.MatchString(name) {
		return nil
	}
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
	costs := make([][]float64, len(loads))
	for range *rounds {
		for i, l := range loads {
			cost, err := l.cost()
			if costs[i] = append(costs[i], cost); err != nil {
				return nil, err
			}
		}
	}
	for _, all := range costs {
		slices.Sort(all)
		middle = append(middle, all[len(all)/2])
	}
	return middle, nil
}

func verdict(met bool) string {
	if met {
		return ""
	}
	return ", missed"
}

func (l load) cpuTime() (total time.Duration, err error) {
	for _, pid := range l.pids {
		used, err := peer.CPUTime(pid)
		if total += used; err != nil {
			return 0, err
		}
	}
	return total, nil
}

// cost returns the servers' CPU time for one command, in microseconds.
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
	before, err := l.cpuTime()
	if err != nil {
		return 0, err
	}
	var group errgroup.Group
	counts, end := make([]int, len(callers)), time.Now().Add(*round)
	for i, c := range callers {
		group.Go(func() (err error) {
			// The first call has been made.
			for ; err == nil && counts[i]+1 != c.limit && time.Now().Before(end); counts[i]++ {
				err = c.call()
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	after, err := l.cpuTime()
	total := 0
	for _, count := range counts {
		total += count * l.batch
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
