package respdoor

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/family"
	"github.com/brinkcache/brink/runtime/session"
	"github.com/brinkcache/brink/runtime/settings"
)

// BenchmarkPipeline is the cost of a command from its bytes to those of its reply, without the kernel's share.
func BenchmarkPipeline(b *testing.B) {
	const (
		keys, depth = 1 << 20, 64
		get         = "*2\r\n$3\r\nGET\r\n$16\r\nkey:%012d\r\n"
		set         = "*3\r\n$3\r\nSET\r\n$16\r\nkey:%012d\r\n$3\r\nabc\r\n"
	)
	defaults, log := settings.Default(), slog.New(slog.DiscardHandler)
	live, _ := settings.NewLive(&defaults)
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1, Families: family.All()})
	defer e.Close()
	hub := session.NewHub(e, live, log)
	c := &conn{server: NewServer(hub, log, func() {})}
	c.parser.MaxBulk = defaults.MaxBulk
	c.session, _ = hub.Open(session.Options{Door: c, Out: &c.out})

	for _, command := range [][2]string{{"SET", set}, {"GET", get}} {
		batches := make([][]byte, keys/depth)
		for i, key := range rand.Perm(keys) {
			batches[i/depth] = fmt.Appendf(batches[i/depth], command[1], key)
		}
		run := func(batch []byte) {
			n := copy(c.room(), batch)
			c.work.extend(n)
			c.runBatch()
			_ = c.session.Flush()
			c.out.Buffer = c.out.Buffer[:0]
			c.rest()
		}
		for _, batch := range batches {
			run(batch)
		}
		b.Run(command[0], func(b *testing.B) {
			for i := 0; i < b.N; i += depth {
				run(batches[i/depth%len(batches)])
			}
		})
	}
}
