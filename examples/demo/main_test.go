package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var anyPorts = []string{"--port", "0", "--http-port", "0", "--edge-port", "0", "--edge-http-port", "0"}

// A screen calls ready once the demo has said how to stop it.
type screen struct {
	text  strings.Builder
	ready func()
}

func (s *screen) Write(p []byte) (int, error) {
	if s.text.Write(p); bytes.Contains(p, []byte("Ctrl-C")) {
		s.ready()
	}
	return len(p), nil
}

func TestDemo(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	out := &screen{}
	out.ready = func() {
		defer interrupt()
		port := regexp.MustCompile(`edge +redis-cli -p (\d+)`).FindStringSubmatch(out.text.String())[1]
		client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + port})
		defer client.Close()
		if price, err := client.Get(ctx, "price").Result(); price != "12" {
			t.Errorf("at the address shown, price is %q: %v", price, err)
		}
	}
	if err := run(ctx, anyPorts, out); err != nil {
		t.Fatal(err)
	}
	rest := out.text.String()
	for _, want := range []string{
		"request 5 at the edge: admitted", "request 6 at the edge: refused", "5 admitted, 3 refused", "request 1 at the owner: refused",
		"local to the edge", "5 admitted, 3 refused",
		"GET price is 10, 100 times over, with 1 fetch", "invalidated", "GET price is 12, 100 times over, with 1 fetch",
		"[item tea]", "[item bread]", "[item plums]", "owner  http://127.0.0.1:", "/ui#token=", "Stopping",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", want, out.text.String())
		}
	}
}

func TestPortInUseNamesItsFlag(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	for pair := range slices.Chunk(anyPorts, 2) {
		err := run(t.Context(), slices.Concat(anyPorts, []string{pair[0], port}), io.Discard)
		if err == nil || !strings.Contains(err.Error(), "another port with "+pair[0]+",") {
			t.Errorf("%s: %v", pair[0], err)
		}
	}
}
