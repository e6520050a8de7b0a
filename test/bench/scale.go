//go:build linux

package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	commands "github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/engine/resp"
)

func scaleTable() table {
	return table{"| At scale | Brink | Beside | Ratio | Target |\n|---|--:|--:|--:|--:|", []trial{
		{"scale: tail latency", tailLatency}, {"scale: two cores", twoCores},
	}}
}

// tailLatency offers both servers the same steady load of reads and writes, in alternating rounds.
func tailLatency(o options, _ string) error {
	const keys, rate = 10 * million, 80_000 // valkey-benchmark paces each pair of commands as one.
	return withStorage(o, func(st *storage) error {
		var servers []subject
		for _, name := range contenders[:2] {
			s, err := st.start(name)
			if err != nil {
				return err
			}
			if err := s.prepare(group{fills: []fill{{keys, setRandom}}}); err != nil {
				return err
			}
			servers = append(servers, s)
		}
		tails := make([][]float64, len(servers))
		for range o.rounds {
			for i, s := range servers {
				report, err := s.benchmark(rate, keys, 1, strings.Fields("--precision 3 --rps "+strconv.Itoa(rate/2)+" -- get key:__rand_int__ ; "+setRandom)...)
				if err != nil {
					return err
				}
				found := regexp.MustCompile(`(?m)^(?:99\.9|100\.)\d+% <= ([\d.]+) milliseconds`).FindSubmatch(report)
				if found == nil {
					return errors.New("valkey-benchmark printed no percentiles")
				}
				tail, _ := strconv.ParseFloat(string(found[1]), 64)
				tails[i] = append(tails[i], tail)
			}
		}
		brink, valkey := median(tails[0]), median(tails[1])
		fmt.Printf("| p99.9 at %d commands a second on 10 million keys | %.2f ms | Valkey %.2f ms | %.2fx | 1x%s |\n",
			rate, brink, valkey, valkey/brink, verdict(brink <= valkey))
		return nil
	})
}

// twoCores runs commands on an engine in this process, from one goroutine and then from two.
func twoCores(o options, _ string) (err error) {
	if err := runOn(serverCore + "," + loadCore); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, runOn(loadCore)) }()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1, Families: commands.All()})
	defer e.Close()
	for _, command := range []string{"set KEY " + storedValue(), "get KEY"} {
		engineRate(e, command, true, 2, 2*o.round)
		for _, manner := range []string{"one by one", "in pipelines"} {
			var one, two []float64
			for range o.rounds {
				one = append(one, engineRate(e, command, manner == "in pipelines", 1, o.round))
				two = append(two, engineRate(e, command, manner == "in pipelines", 2, o.round))
			}
			ratio := median(two) / median(one)
			fmt.Printf("| The engine alone on two cores, million %ss a second %s | %.1f | one core %.1f | %.2fx | 1.8x%s |\n",
				commandName(command), manner, median(two)/million, median(one)/million, ratio, verdict(ratio >= 1.8))
		}
	}
	return nil
}

// engineRate returns the commands a second of so many clients, over a million keys.
func engineRate(e *engine.Engine, command string, pipelined bool, clients int, length time.Duration) float64 {
	var total atomic.Int64
	var running sync.WaitGroup
	started := time.Now()
	for range clients {
		running.Go(func() {
			c, out := e.NewClient(nil), new(resp.Writer)
			defer c.Close()
			var window [engine.PrefetchWindow][][]byte
			for i := range window {
				window[i], _ = resp.SplitInline([]byte(command))
			}
			spec, _ := e.Commands().Resolve(window[0])
			var calls [engine.PrefetchWindow]engine.Call
			var done int64
			for ; time.Since(started) < length; done += int64(len(calls)) {
				for i, args := range &window {
					args[1] = strconv.AppendInt(append(args[1][:0], "key:"...), million+rand.Int64N(million), 10)
					calls[i] = engine.Call{Spec: spec, Args: args}
				}
				if pipelined {
					c.Prefetch(calls[:])
				}
				for i := range calls {
					c.Run(&calls[i], out)
				}
				c.PublishFigures()
				out.Buffer = out.Buffer[:0]
			}
			total.Add(done)
		})
	}
	running.Wait()
	return float64(total.Load()) / time.Since(started).Seconds()
}

// A dimension is something of which a node may have ten times the usual amount.
type dimension struct {
	name  string
	usual int
	// grow brings a fresh node to an amount, and uses all of it.
	grow func(s subject, amount int) error
}

func growthTable() table {
	filled := func(sh shape, then string) func(subject, int) error {
		return func(s subject, amount int) error {
			sh.fill(s.client, 0, amount)
			s.do(then)
			return nil
		}
	}
	t := table{header: "| At ten times the usual size | Usual | CPU each, µs | Then | Bytes each | Then |\n|---|--:|--:|--:|--:|--:|"}
	for _, d := range []dimension{
		{"keys", million, filled(shape{command: "set KEY DATA", perKey: 1}, "keys *99999")},
		{"stream entries", million, filled(shape{command: "xadd KEY * sensor N"}, "xrevrange key:000000000000 + - count 1000")},
		{"connections", 900, connect},
		{"script lines", 500, runLongScript},
	} {
		t.trials = append(t.trials, trial{"growth in " + d.name, d.compare})
	}
	return t
}

func (d dimension) compare(o options, _ string) error {
	var times, sizes []float64
	for _, amount := range []int{d.usual, 10 * d.usual} {
		err := withServer(o, "brink", func(s subject) error {
			s.queue("eval", "return 1", "0") // The first script also compiles what all share.
			s.flush()
			size := s.status("VmRSS")
			spent, err := s.cpuDuring(func() error { return d.grow(s, amount) })
			times = append(times, spent.Seconds()*1e6/float64(amount))
			sizes = append(sizes, float64(s.status("VmHWM")-size)/float64(amount))
			return err
		})
		if err != nil {
			return err
		}
	}
	fmt.Printf("| %s | %d | %.2f | %.2f | %.0f | %.0f |\n", d.name, d.usual, times[0], times[1], sizes[0], sizes[1])
	return nil
}

func connect(s subject, count int) error {
	return s.load(10*count, million, 1, "-c", strconv.Itoa(count), "get", "key:__rand_int__")
}

func runLongScript(s subject, lines int) error {
	var source strings.Builder
	source.WriteString("local t = {}\n")
	for n := range lines {
		fmt.Fprintf(&source, "if ARGV[1] ~= 'case %d' then t[#t + 1] = tostring(%d) .. ARGV[1] end\n", n, n)
	}
	s.queue("eval", source.String()+"return #t", "0", "x")
	if reply := s.flush(); s.err == nil && reply != strconv.Itoa(lines) {
		return fmt.Errorf("a script of %d lines counted %s", lines, reply)
	}
	return nil
}
