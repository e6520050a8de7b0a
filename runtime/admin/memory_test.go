package admin_test

import (
	"log/slog"
	"regexp"
	"testing"
	"time"

	"github.com/brinkcache/brink/runtime/internal/nodetest"
)

// logLines takes a log's lines, one in each Write.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

// Spaces are checked in order, so a wrong or repeated warning would come before the expected one.
func TestLogWarnsOnceOfASpaceThatCannotEvict(t *testing.T) {
	lines := make(logLines, 100)
	log := slog.New(slog.NewTextHandler(lines, &slog.HandlerOptions{Level: slog.LevelWarn}))
	c := nodetest.Dial(t, nodetest.StartLogging(t, log,
		"space 1 name cache maxmemory 1mb maxmemory-policy allkeys-lfu",
		"space 2 name roomy maxmemory 1mb maxmemory-policy noeviction",
		"space 3 name sessions maxmemory 1mb maxmemory-policy noeviction",
		"space 4 maxmemory 1mb maxmemory-policy volatile-lru"))
	fill := func(space, bytes string) {
		c.Expect("SELECT "+space, "+OK")
		c.Expect("SETRANGE k "+bytes+" x", "...")
	}
	expectWarning := func(pattern string) {
		t.Helper()
		select {
		case line := <-lines:
			if !regexp.MustCompile("level=WARN .*will refuse writes.* " + pattern).MatchString(line) {
				t.Errorf("got %q, want %s", line, pattern)
			}
		case <-time.After(time.Minute):
			t.Fatalf("no warning with %s", pattern)
		}
	}
	fill("1", "900000")
	fill("2", "690000")
	fill("3", "740000")
	expectWarning(`space=sessions percent=7\d policy=noeviction`)
	fill("4", "740000")
	expectWarning(`space=4 percent=7\d policy=volatile-lru`)
}
