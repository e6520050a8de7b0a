//go:build linux

// Command edges measures edge nodes, as real processes with 50 ms of round trip
// added to their links, and the cost of pushing a stream to many WebSockets.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/test/peer"
	"github.com/brinkcache/brink/test/proxy"
)

const (
	oneWay = 25 * time.Millisecond
	token  = "bench"
)

var trials = []struct {
	name string
	run  func(*rig) error
}{
	{"edge hits", hits}, {"edge invalidation", invalidation}, {"edge writes", writes}, {"edge quota", quota},
	{"following sockets", sockets}, {"following fan-out", fanOut}, {"growth in edges", growth},
}

func main() {
	brink := flag.String("brink", "bin/brink", "the `binary` to measure")
	only := flag.String("only", "", "run the trials whose names match this `regexp`")
	flag.Parse()
	if err := run(*brink, *only); err != nil {
		fmt.Fprintln(os.Stderr, "edges:", err)
		os.Exit(1)
	}
}

func run(brink, only string) error {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	fmt.Println("| Figure | Measured | Target |\n|---|--:|--:|")
	for _, trial := range trials {
		if !pattern.MatchString(trial.name) {
			continue
		}
		r := &rig{Context: context.Background(), brink: brink}
		err := trial.run(r)
		if r.stop(); err != nil {
			return fmt.Errorf("%s: %w", trial.name, err)
		}
	}
	return nil
}

func report(figure, target, format string, args ...any) {
	fmt.Printf("| %s | %s | %s |\n", figure, fmt.Sprintf(format, args...), target)
}

// A rig is the processes of one trial.
type rig struct {
	context.Context
	brink    string
	cleanups []func()
}

func (r *rig) stop() {
	for _, cleanup := range r.cleanups {
		cleanup()
	}
}

type node struct {
	*peer.Server
	client   *redis.Client
	httpAddr string
}

// start runs a server on the core that the benchmarks keep for servers.
func (r *rig) start(command ...string) (*node, error) {
	server, err := peer.Start(append([]string{"taskset", "-c", "0"}, command...)...)
	if err != nil {
		return nil, err
	}
	n := &node{Server: server, client: redis.NewClient(&redis.Options{Addr: server.Address(), Password: token})}
	r.cleanups = append(r.cleanups, func() { _ = n.client.Close() }, server.Stop)
	return n, nil
}

func (r *rig) startBrink(flags ...string) (*node, error) {
	port, err := peer.FreePort()
	if err != nil {
		return nil, err
	}
	n, err := r.start(append([]string{r.brink, "serve", "--token", token, "--maxclients", "20000", "--http-port", strconv.Itoa(port)}, flags...)...)
	if err != nil {
		return nil, err
	}
	n.httpAddr = "127.0.0.1:" + strconv.Itoa(port)
	return n, n.client.DBSize(r).Err() // At an edge, this waits for the link.
}

// startNodes returns an owner, followed by its edges.
func (r *rig) startNodes(edges int) ([]*node, error) {
	owner, err := r.startBrink()
	if err != nil {
		return nil, err
	}
	link, err := proxy.Start(owner.httpAddr, oneWay)
	if err != nil {
		return nil, err
	}
	r.cleanups = append(r.cleanups, link.Close)
	nodes := []*node{owner}
	for range edges {
		edge, err := r.startBrink("--upstream", "ws://"+link.Addr())
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, edge)
	}
	return nodes, nil
}

// figure returns the number that a field of INFO starts with.
func (n *node) figure(ctx context.Context, name string) (float64, error) {
	info, err := n.client.Info(ctx, "all").Result()
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(`(?m)^` + name + `:(?:calls=)?(\d+)`).FindStringSubmatch(info)
	if match == nil {
		return 0, fmt.Errorf("INFO has no %s", name)
	}
	return strconv.ParseFloat(match[1], 64)
}
