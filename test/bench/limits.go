//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const megabyte = 1 << 20

func limitTable() table {
	return table{"| Brink alone | Measured | Target |\n|---|--:|--:|", []trial{
		{"limit: an idle node", idleNode},
		{"limit: shifting value sizes", shiftingSizes},
		{"hot key", hotKey},
		{"hot key sampling", samplingCost},
	}}
}

func atMost(what string, measured, target float64, unit string) {
	fmt.Printf("| %s | %.1f %s | %.0f %s%s |\n", what, measured, unit, target, unit, verdict(measured <= target))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func idleNode(o options, _ string) error {
	started := time.Now()
	return withServer(o, "brink", func(s subject) error {
		s.do("ping")
		atMost("From starting to the first answer", milliseconds(time.Since(started)), 50, "ms")
		atMost("Resident size when idle", float64(s.settledSize())/megabyte, 20, "MB")
		return nil
	})
}

// shiftingSizes writes twice the limit in each size, and keeps some keys of the earlier sizes in use.
func shiftingSizes(o options, _ string) error {
	const limit = 256 * megabyte
	return withServer(o, "brink", func(s subject) error {
		s.do(fmt.Sprint("config set maxmemory ", limit))
		for _, size := range []int{150, 900, 300, 5000, 1500, 60_000, 200, 3000} {
			value := strings.Repeat("v", size*5/4)
			for written := 0; written < 2*limit; written += size {
				s.queue("set", "key:"+strconv.Itoa(rand.IntN(3*million)), value[:size*3/4+rand.IntN(size/2)])
				if len(s.out.Buffer) > 256<<10 {
					s.queue("get", "key:"+strconv.Itoa(rand.IntN(million)))
					s.flush()
				}
			}
			s.flush()
		}
		s.flush()
		atMost("Peak resident size under shifting value sizes, with maxmemory 256mb", float64(s.status("VmHWM"))/megabyte, 1.15*limit/megabyte+32, "MB")
		for key := range 3 * million {
			if key%100 != 0 {
				s.queue("del", "key:"+strconv.Itoa(key))
			}
			if s.owed == fillDepth {
				s.flush()
			}
		}
		s.flush()
		atMost("Resident size after deleting 99% of the keys", float64(s.settledSize())/megabyte, limit/4/megabyte, "MB")
		return nil
	})
}

// hotKey gives one key 5% of the reads, on a node that has been busy with the others for a while.
func hotKey(o options, _ string) error {
	return withServer(o, "brink", func(s subject) error {
		shapes[1].fill(s.client, 0, million)
		read := func(hotShare int) {
			for range fillDepth {
				key := 1e12 + rand.IntN(million)
				if rand.IntN(100) < hotShare {
					key = 1e12
				}
				s.queue("get", "key:"+strconv.Itoa(key)[1:])
			}
			s.flush()
		}
		for started := time.Now(); time.Since(started) < 2*time.Second; {
			read(0)
		}
		started := time.Now()
		for !strings.Contains(s.do("info hotkeys"), "hotkey_by_requests_0:key=key:000000000000,") && time.Since(started) < 10*time.Second {
			for range 20 {
				read(5)
			}
		}
		atMost("Until a key with 5% of the reads among a million is reported", milliseconds(time.Since(started)), 2000, "ms")
		return nil
	})
}
