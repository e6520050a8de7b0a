package enginetest

import (
	"testing"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/resp"
)

// runner returns a function that runs the lines, without checks, as a connection would.
func (h *Harness) runner(lines ...string) func() {
	h.t.Helper()
	var (
		calls []*engine.Call
		out   resp.Writer
	)
	for _, line := range lines {
		calls = append(calls, h.Call(line))
	}
	return func() {
		for _, call := range calls {
			out.Buffer = out.Buffer[:0]
			if h.Client.Run(call, &out); out.Buffer[0] == '-' {
				h.t.Fatalf("%.80q: %s", call.Args, out.Buffer)
			}
		}
	}
}

// Load runs lines that must succeed, without the checks of Do and without starting the log.
func (h *Harness) Load(lines ...string) { h.runner(lines...)() }

// ExpectNoAllocations fails the test if running one of the lines again and again allocates.
func (h *Harness) ExpectNoAllocations(lines ...string) {
	h.t.Helper()
	for _, line := range lines {
		if allocations := testing.AllocsPerRun(100, h.runner(line)); allocations > 0 {
			h.t.Errorf("%s allocates %v times", line, allocations)
		}
	}
}

// Benchmark times each of the lines.
func (h *Harness) Benchmark(b *testing.B, lines ...string) {
	for _, line := range lines {
		run := h.runner(line)
		b.Run(line, func(b *testing.B) {
			for b.Loop() {
				run()
			}
		})
	}
}
