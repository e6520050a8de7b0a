package limiters_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A request was admitted at a time in ms.
type request struct{ at, cost int64 }

// A model works out from all that was ever admitted how much of the limit is in use at a time.
type model func(history []request, now int64) int64

func sum(history []request, from, to int64) (total int64) {
	for _, r := range history {
		if r.at >= from && r.at < to {
			total += r.cost
		}
	}
	return total
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func models(rate, window int64) map[string]model {
	return map[string]model{
		"fixed_window": func(history []request, now int64) int64 {
			var end int64
			for _, r := range history {
				if r.at >= end {
					end = r.at + window
				}
			}
			if now >= end {
				return 0
			}
			return sum(history, end-window, end)
		},
		"sliding_window": func(history []request, now int64) int64 {
			start := now - now%window
			return sum(history, start, now+1) + ceilDiv(sum(history, start-window, start)*(start+window-now), window)
		},
		"sliding_log": func(history []request, now int64) int64 { return sum(history, now-window+1, now+1) },
		"token_bucket": func(history []request, now int64) (taken int64) {
			var nextRefill int64
			for _, r := range append(slices.Clip(history), request{at: now}) {
				for ; taken > 0 && nextRefill <= r.at; nextRefill += window {
					taken = max(taken-rate, 0)
				}
				if taken == 0 {
					nextRefill = r.at + window
				}
				taken += r.cost
			}
			return taken
		},
		"gcra": func(history []request, now int64) int64 {
			var arrival int64 // The theoretical one, in units of 1/rate ms.
			for _, r := range history {
				arrival = max(arrival, r.at*rate) + r.cost*window
			}
			return ceilDiv(max(arrival-now*rate, 0), window)
		},
	}
}

// waitUntil counts the milliseconds until no more than most is in use.
func (used model) waitUntil(history []request, now, most int64) (wait int64) {
	for used(history, now+wait) > most {
		wait++
	}
	return wait
}

func TestLimitersAgreeWithModels(t *testing.T) {
	h := newNode(t)
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit, rate, window := 1+random.Int64N(20), 1+random.Int64N(7), 1+random.Int64N(60)
		all := models(rate, window)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			used, settings := all[name], fmt.Sprint(limit, window)
			if name == "token_bucket" || name == "gcra" {
				settings = fmt.Sprint(limit, rate, window)
			}
			var history []request
			for range 150 {
				h.Advance(time.Duration(random.Int64N([]int64{1, 3, 3, window, 3 * window}[random.IntN(5)])) * time.Millisecond)
				now, cost := h.Now.UnixMilli(), []int64{1, 1, random.Int64N(limit + 2)}[random.IntN(3)]
				allowed, retryAfter := 0, int64(-1)
				if cost <= limit {
					retryAfter = used.waitUntil(history, now, limit-cost)
				}
				if retryAfter == 0 {
					if allowed = 1; cost > 0 {
						history = append(history, request{now, cost})
					}
				}
				h.Expect(fmt.Sprintf("fcall brink.%s 1 %[1]s%d %s %d", name, seed, settings, cost),
					fmt.Sprintf("[%d %d %d %d]", allowed, limit-used(history, now), retryAfter, used.waitUntil(history, now, 0)))
				if t.Failed() {
					t.Fatalf("at %d, after %v", now, history)
				}
			}
		}
	}
}

func TestLeasesAgreeWithAModel(t *testing.T) {
	h, random := newNode(t), rand.New(rand.NewPCG(1, 0))
	deadlines := map[int]int64{}
	for i := 0; i < 3000 && !t.Failed(); i++ {
		h.Advance(time.Duration(random.IntN(6)) * time.Millisecond)
		now, holder, limit, lease := h.Now.UnixMilli(), random.IntN(10), 2+random.IntN(3), 1+random.Int64N(60)
		maps.DeleteFunc(deadlines, func(_ int, deadline int64) bool { return deadline <= now })
		_, holds := deadlines[holder]
		if random.IntN(4) == 0 {
			delete(deadlines, holder)
			h.Expect(fmt.Sprint("fcall brink.release 1 k ", holder), map[bool]string{true: "1", false: "0"}[holds])
			continue
		}
		allowed, retryAfter := 1, int64(0)
		if holds || len(deadlines) < limit {
			deadlines[holder] = now + lease
		} else {
			allowed, retryAfter = 0, slices.Sorted(maps.Values(deadlines))[len(deadlines)-limit]-now
		}
		reset := slices.Max(slices.Collect(maps.Values(deadlines))) - now
		h.Expect(fmt.Sprint("fcall brink.acquire 1 k ", limit, lease, holder),
			fmt.Sprintf("[%d %d %d %d]", allowed, max(limit-len(deadlines), 0), retryAfter, reset))
	}
}
