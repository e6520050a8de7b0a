package zset_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

// filled returns a harness whose key z has members with the scores 0 to size-1.
func filled(t testing.TB, size int) *enginetest.Harness {
	h := enginetest.New(t)
	add := h.Call("zadd z 0 member:0000000")
	for _, i := range rand.Perm(size) {
		add.Args[2], add.Args[3] = strconv.AppendInt(nil, int64(i), 10), fmt.Appendf(nil, "member:%07d", i)
		h.Client.Run(add, engine.Discard)
	}
	return h
}

func TestHotCommandsDoNotAllocate(t *testing.T) {
	for _, size := range []int{10, 120, 1000} {
		h := filled(t, size)
		var out resp.Writer
		for _, line := range []string{
			"zadd z 5 member:0000003", "zincrby z 1.5 member:0000003", "zscore z member:0000003", "zrank z member:0000003", "zcard z",
			"zrange z 0 9 withscores", "zrevrangebyscore z +inf (2 limit 1 5", "zcount z 1 5", "zremrangebyscore z -inf -1", "zrandmember z",
		} {
			call := h.Call(line)
			if allocations := testing.AllocsPerRun(50, func() {
				out.Buffer = out.Buffer[:0]
				h.Client.Run(call, &out)
			}); allocations > 0 {
				t.Errorf("%s on %d members allocates %v times", line, size, allocations)
			}
		}
	}
}

// setDigits writes a number over the last digits of an argument.
func setDigits(arg []byte, digits, n int) {
	for i := range digits {
		arg[len(arg)-1-i], n = '0'+byte(n%10), n/10
	}
}

func BenchmarkCommands(b *testing.B) {
	for _, size := range []int{10, 100, 1_000_000} {
		h := filled(b, size)
		for _, command := range []struct {
			line          string
			score, member int // which arguments are random
		}{
			{"zscore z m", 0, 2}, {"zrank z m", 0, 2}, {"zrangebyscore z 0 +inf limit 0 10", 2, 0}, {"zadd z 0 m", 2, 3},
		} {
			call, member, score := h.Call(command.line), []byte("member:0000000"), make([]byte, 0, 20)
			b.Run(fmt.Sprintf("%s/%d", call.Spec.Name, size), func(b *testing.B) {
				var out resp.Writer
				for b.Loop() {
					if command.score > 0 {
						call.Args[command.score] = strconv.AppendInt(score, rand.Int64N(int64(size)), 10)
					}
					if command.member > 0 {
						setDigits(member, 7, rand.IntN(size))
						call.Args[command.member] = member
					}
					out.Buffer = out.Buffer[:0]
					h.Client.Run(call, &out)
				}
			})
		}
	}
}

// BenchmarkSlidingLog does what a rate limiter's script does to a log in its
// steady state: one member leaves and one comes, under a savepoint.
func BenchmarkSlidingLog(b *testing.B) {
	for _, size := range []int{10, 50, 100, 300} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			h := enginetest.New(b)
			trim, count := h.Call("zremrangebyscore z -inf 1700000000000"), h.Call("zcard z")
			add := h.Call("zadd z 1700000000000 1700000000.000000:99")
			plan := func(p *engine.Plan) { p.Command(count) }
			script := func(tx *engine.Tx) error {
				defer tx.Release(tx.Savepoint())
				for _, call := range [...]*engine.Call{trim, count, add} {
					if err := tx.Invoke(call, engine.Discard); err != nil {
						return err
					}
				}
				return nil
			}
			for now := size; b.Loop(); now++ {
				setDigits(trim.Args[3], 9, now-size)
				setDigits(add.Args[2], 9, now)
				setDigits(add.Args[3][:17], 6, now)
				if err := h.Client.Do(plan, script); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
