//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A shape is data whose size is compared. In its command, KEY and N count up from zero,
// and RANDOM is a key as long as KEY that starts like no other.
type shape struct {
	name    string
	command string
	perKey  int // commands; zero puts all in one key
	counts  []int
	target  float64
}

var keyCounts = []int{100_000, 200_000, 400_000, 700_000, million}

var shapes = []shape{
	{"counters with a TTL", "set KEY 42 ex 3600", 1, keyCounts, 1.6},
	{"32-byte strings", "set KEY DATA", 1, keyCounts, 1.25},
	{"32-byte strings under random keys", "set RANDOM DATA", 1, []int{400_000, million}, 1.25},
	{"two-field hashes", "hset KEY name user-N visits 42", 1, keyCounts, 1.4},
	{"members of one sorted set", "zadd KEY N member:N", 0, []int{300_000, million}, 1.5},
	{"members of sorted sets of 10", "zadd KEY N member:N", 10, []int{million}, 1},
	{"fields of hashes of 200", "hset KEY field:N value:N", 200, []int{million}, 1},
	{"strings of one list", "rpush KEY item:N", 0, []int{2 * million}, 1},
	{"integers of one list", "rpush KEY N", 0, []int{2 * million}, 1},
	{"strings of lists of 10", "rpush KEY item:N", 10, []int{million}, 1},
	{"strings of one set", "sadd KEY member:N", 0, []int{million}, 1},
	{"integers of sets of 100", "sadd KEY N", 100, []int{2 * million}, 1},
	{"entries of one stream", "xadd KEY * sensor N reading 19.8", 0, []int{million}, 1},
}

func sizeTable() table {
	t := table{header: "| Resident growth, bytes each | Brink | Valkey | Redis | Ratio | Target |\n|---|--:|--:|--:|--:|--:|"}
	for _, sh := range shapes {
		t.trials = append(t.trials, trial{"size of " + sh.name, sh.compare})
	}
	return t
}

func (sh shape) compare(o options, _ string) error {
	sizes := make([][]float64, len(sh.counts))
	for _, name := range []string{"brink", "valkey", "redis"} {
		err := withServer(o, name, func(s subject) error {
			s.do("ping")
			empty, done := s.settledSize(), 0
			for i, count := range sh.counts {
				sh.fill(s.client, done, count)
				done, sizes[i] = count, append(sizes[i], float64(s.settledSize()-empty)/float64(count))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, size := range sizes {
		ratio := min(size[1], size[2]) / size[0]
		fmt.Printf("| %d %s | %.1f | %.1f | %.1f | %.2fx | %gx%s |\n", sh.counts[i], sh.name, size[0], size[1], size[2], ratio, sh.target, verdict(ratio >= sh.target))
	}
	return nil
}

// fillDepth keeps the buffers that a fill needs small beside its data.
const fillDepth = 500

func (sh shape) fill(c *client, from, to int) {
	template, data := strings.Fields(sh.command), strings.Repeat("x", 32)
	args := make([]string, len(template))
	for n := from; n < to; n++ {
		key := 0
		if sh.perKey > 0 {
			key = n / sh.perKey
		}
		for i, word := range template {
			prefix, numbered := strings.CutSuffix(word, "N")
			switch args[i] = word; {
			case word == "KEY":
				args[i] = "key:" + strconv.Itoa(1e12 + key)[1:]
			case word == "RANDOM":
				args[i] = fmt.Sprintf("%016x", rand.Uint64())
			case word == "DATA":
				args[i] = data
			case numbered:
				args[i] = prefix + strconv.Itoa(n)
			}
		}
		if c.queue(args...); c.owed == fillDepth {
			c.flush()
		}
	}
	c.flush()
}
