//go:build linux

// Command bench runs the same loads on Brink, Valkey and Redis, and prints
// each server's CPU time for an operation and Brink's lead over the cheaper
// peer. docs/performance.md describes the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type options struct {
	brink   string
	scripts string
	traces  string
	profile string
	only    *regexp.Regexp
	rounds  int
	round   time.Duration
}

func main() {
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.brink, "brink", "bin/brink", "the `binary` to measure")
	flag.StringVar(&o.scripts, "scripts", "", "a `directory` whose Lua files replace the scripts of the same name")
	flag.StringVar(&o.traces, "traces", "", "a `directory` of cache traces to replay: *.xz files of big-endian 32-bit keys")
	flag.StringVar(&o.profile, "profile", "", "compare nothing, and write a CPU profile of the rows to this `file`")
	flag.Func("only", "run the rows whose names match this `regexp`", func(pattern string) (err error) {
		o.only, err = regexp.Compile(pattern)
		return err
	})
	flag.IntVar(&o.rounds, "rounds", 3, "rounds for each row and server")
	flag.DurationVar(&o.round, "round", 400*time.Millisecond, "about how much of a server's time a round takes")
	flag.Parse()
	if err := run(o); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options) error {
	groups, err := allGroups(o.scripts)
	if err != nil {
		return err
	}
	for i := range groups {
		groups[i].rows = slices.DeleteFunc(groups[i].rows, func(r row) bool { return !o.only.MatchString(r.name) })
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.rows) == 0 })
	if o.profile != "" {
		return profile(o, groups)
	}
	if len(groups) > 0 {
		fmt.Println("| Server CPU, µs an operation | Pipeline | Brink | Valkey | Redis | Ratio | Target |")
		fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	}
	for _, g := range groups {
		if err := runGroup(o, g); err != nil {
			return err
		}
	}
	return runTables(o)
}

var contenders = []string{"brink", "valkey", "redis"}

// runGroup gives each group fresh servers, so that none inherits another's heap.
func runGroup(o options, g group) error {
	var servers []*server
	for _, name := range contenders {
		s, err := startServer(name, o.brink)
		if err != nil {
			return err
		}
		defer s.Stop()
		if err := s.prepare(g); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		servers = append(servers, s)
	}
	for _, r := range g.rows {
		costs, err := measure(o, servers, r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		ratio := lead(costs)
		fmt.Printf("| %s | %d | %.2f | %.2f | %.2f | %.2fx | %gx%s |\n", r.name, r.pipeline, costs[0], costs[1], costs[2], ratio, r.target, verdict(ratio >= r.target))
	}
	return nil
}

// lead returns the cheaper peer's cost as a multiple of Brink's.
func lead(costs []float64) float64 { return min(costs[1], costs[2]) / costs[0] }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// measure returns each server's median cost for a row, in microseconds.
func measure(o options, servers []*server, r row) ([]float64, error) {
	args := append([]string{"-c", strconv.Itoa(connections), "--"}, strings.Fields(r.command)...)
	batch := connections * r.pipeline
	return medianCosts(servers, o.rounds, o.round, batch, max(2*batch, minWarmUp), func(s *server, operations int) error {
		return s.load(operations, r.keys, r.pipeline, args...)
	})
}

// medianCosts gives all servers the same number of operations, in alternating
// rounds of about a length. That is whole batches, and no fewer than a warm-up has.
func medianCosts(servers []*server, rounds int, length time.Duration, batch, warmUp int, load func(*server, int) error) ([]float64, error) {
	costs := make([][]float64, len(servers))
	for round, operations := 0, warmUp; round <= rounds; round++ {
		var dearest float64
		for i, s := range servers {
			cost, err := s.cost(load, operations)
			if err != nil {
				return nil, err
			}
			costs[i], dearest = append(costs[i], cost), max(dearest, cost)
		}
		if round == 0 {
			operations = max(warmUp, int(float64(length.Microseconds())/dearest)/batch*batch)
		}
	}
	medians := make([]float64, len(servers))
	for i := range medians {
		medians[i] = median(costs[i][1:])
	}
	return medians, nil
}
