package scripts_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/scripts"
)

func TestReplayedLibraryHasNoTimeLimit(t *testing.T) {
	e := engine.New(engine.Config{Clock: time.Now, Spaces: 1})
	defer e.Close()
	s, err := scripts.New(e, scripts.Limits{Timeout: time.Second, Memory: 16 << 20}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	const slow = "#!lua name=slow\nlocal n = 1 for i = 1, 1.5e8 do n = (n + i) / 3 end redis.register_function('f', function() return n end)"
	if err := e.NewClient(nil).Load(engine.Effects(nil).AppendKeyless(0, "@function-load", []byte(slow)).Each); err != nil {
		t.Fatal(err)
	}
	if len(s.AppendLibraries(nil, 0, 0)) == 0 {
		t.Error("the library is missing")
	}
}
