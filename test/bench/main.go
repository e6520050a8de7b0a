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

// runGroup gives each group fresh servers, so that none inherits another's heap.
func runGroup(o options, g group) error {
	var servers []*server
	for _, name := range []string{"brink", "valkey", "redis"} {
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
		ratio := min(costs[1], costs[2]) / costs[0]
		fmt.Printf("| %s | %d | %.2f | %.2f | %.2f | %.2fx | %gx%s |\n", r.name, r.pipeline, costs[0], costs[1], costs[2], ratio, r.target, verdict(ratio >= r.target))
	}
	return nil
}

// measure returns each server's median cost in microseconds. All get the same
// number of operations, set by a warm-up, in alternating rounds.
func measure(o options, servers []*server, r row) ([]float64, error) {
	batch := connections * r.pipeline
	var dearest float64
	for _, s := range servers {
		cost, err := s.cost(r, max(batch, minWarmUp))
		if err != nil {
			return nil, err
		}
		dearest = max(dearest, cost)
	}
	operations := max(2, int(float64(o.round.Microseconds())/dearest)/batch) * batch

	rounds := make([][]float64, len(servers))
	for range o.rounds {
		for i, s := range servers {
			cost, err := s.cost(r, operations)
			if err != nil {
				return nil, err
			}
			rounds[i] = append(rounds[i], cost)
		}
	}
	medians := make([]float64, len(servers))
	for i, costs := range rounds {
		slices.Sort(costs)
		medians[i] = costs[len(costs)/2]
	}
	return medians, nil
}
