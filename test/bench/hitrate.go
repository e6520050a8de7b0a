//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A trace is the keys of requests, in order. A negative key is a crawler's.
type trace []int

// syntheticLength makes the generated traces about as long as recorded ones.
const syntheticLength = 100_000

// hitRateTable also replays the files of a directory, which are xz-compressed big-endian 32-bit keys.
func hitRateTable(directory string) table {
	t := table{"| Miss ratio | Brink | Valkey LRU | Valkey LFU | Fewer misses | Target |\n|---|--:|--:|--:|--:|--:|", []trial{
		{"misses where recent keys are favoured", func(o options, name string) error {
			_, err := compareMisses(o, name, recentKeys(), fewerMisses)
			return err
		}},
	}}
	if directory != "" {
		files, _ := filepath.Glob(filepath.Join(directory, "*.xz"))
		t.trials = append(t.trials, trial{"misses on traces", func(o options, _ string) error { return replayTraces(o, files) }})
	}
	t.trials = append(t.trials, trial{"misses with a crawl", crawl})
	return t
}

// fewerMisses is the target, in percent of those of Valkey's better policy.
const fewerMisses = 10

func replayTraces(o options, files []string) error {
	var average float64
	for _, file := range files {
		keys, err := readTrace(file)
		if err != nil {
			return err
		}
		fewer, err := compareMisses(o, "misses on "+filepath.Base(file), keys, 0)
		if err != nil {
			return err
		}
		average += fewer / float64(len(files))
	}
	fmt.Printf("| average of the traces | | | | %.1f%% | above %d%%%s |\n", average, fewerMisses, verdict(average > fewerMisses))
	return nil
}

func readTrace(file string) (keys trace, err error) {
	data, err := exec.Command("xz", "-dc", "--", file).Output()
	for ; len(data) >= 4; data = data[4:] {
		keys = append(keys, int(binary.BigEndian.Uint32(data)))
	}
	return keys, err
}

// recentKeys is a news site: items keep coming, and interest in each fades.
func recentKeys() (keys trace) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range syntheticLength {
		keys = append(keys, max(0, i/5-int(r.ExpFloat64()*1000)))
	}
	return keys
}

var cachedValue = strings.Repeat("v", 100)

// roomFor returns the memory that Valkey needs for a tenth of the keys.
func roomFor(o options, keys trace) (bytes int, err error) {
	distinct := slices.Compact(slices.Sorted(slices.Values(keys)))
	err = withServer(o, "valkey", func(s subject) error {
		empty := s.warmUp()
		for i := 0; i < len(distinct); i += 10 {
			s.do("set key:" + strconv.Itoa(distinct[i]) + " " + cachedValue)
		}
		bytes = s.info("used_memory") - empty
		return nil
	})
	return bytes, err
}

// warmUp makes the server allocate what is not data, and returns its used_memory.
func (s subject) warmUp() int {
	for _, line := range []string{"set k v", "get k", "del k", "config set maxmemory 0", "info"} {
		s.do(line)
	}
	return s.info("used_memory")
}

// missRatio gets each key and sets it on a miss. It counts from a place in the trace, and never the crawler's.
func missRatio(o options, name, policy string, room int, keys trace, from int) (ratio float64, err error) {
	err = withServer(o, name, func(s subject) error {
		if s.do(fmt.Sprint("config set maxmemory ", s.warmUp()+room)); policy != "" {
			s.do("config set maxmemory-policy " + policy)
		}
		var misses, counted float64
		for i, key := range keys {
			name := "key:" + strconv.Itoa(key)
			s.queue("get", name)
			missed := s.flush() != cachedValue
			if missed {
				s.queue("set", name, cachedValue)
			}
			if i >= from && key >= 0 {
				if counted++; missed {
					misses++
				}
			}
		}
		ratio = misses / counted
		return nil
	})
	return ratio, err
}

func compareMisses(o options, name string, keys trace, target int) (fewer float64, err error) {
	room, err := roomFor(o, keys)
	var ratios [3]float64
	for i, run := range [][2]string{{"brink", ""}, {"valkey", "allkeys-lru"}, {"valkey", "allkeys-lfu"}} {
		if err == nil {
			ratios[i], err = missRatio(o, run[0], run[1], room, keys, 0)
		}
	}
	if err == nil {
		fewer = 100 * (1 - ratios[0]/min(ratios[1], ratios[2]))
		fmt.Printf("| %s | %.3f | %.3f | %.3f | %.1f%% | above %d%%%s |\n", name, ratios[0], ratios[1], ratios[2], fewer, target, verdict(fewer > float64(target)))
	}
	return fewer, err
}

// crawl adds, to the second half of a skewed load, as many requests again for keys that never come back.
func crawl(o options, _ string) error {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(3, 4)), 1.01, 1, 20_000)
	var calm, crawled trace
	for i := range syntheticLength {
		calm = append(calm, int(zipf.Uint64()))
		if crawled = append(crawled, calm[i]); i >= syntheticLength/2 {
			crawled = append(crawled, -i)
		}
	}
	room, err := roomFor(o, calm)
	var ratios [4]float64
	for i := range ratios {
		if err == nil {
			ratios[i], err = missRatio(o, "brink", []string{"", "allkeys-lru"}[i/2], room, []trace{calm, crawled}[i%2], syntheticLength/2)
		}
	}
	if err == nil {
		lost, lostByLRU := 100*(ratios[1]-ratios[0]), 100*(ratios[3]-ratios[2])
		fmt.Printf("\nA crawl costs Brink %.1f points of hit rate (target 2%s), and %.1f with allkeys-lru.\n", lost, verdict(lost <= 2), lostByLRU)
	}
	return err
}
