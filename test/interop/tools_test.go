//go:build interop

package interop

import (
	"fmt"
	"strings"
	"testing"
)

func TestCommandLineClients(t *testing.T) {
	for _, program := range []string{"redis-cli", "valkey-cli"} {
		t.Run(program, func(t *testing.T) {
			port := startNode(t)
			expect := func(input, args, want string) {
				t.Helper()
				if got := run(t, input, program, strings.Fields("-h 127.0.0.1 -p "+port+" "+args)...); !strings.Contains(got, want) {
					t.Errorf("%s: got %q, want it to have %q", args, got, want)
				}
			}
			var load strings.Builder
			for i := range 5000 {
				fmt.Fprintf(&load, "SET key:%d %d\r\n", i, i)
			}
			expect(load.String(), "--pipe", "errors: 0, replies: 5000")
			expect("multi\nrpush list a b c\nhset hash f v\nexec\n", "", "OK\nQUEUED\nQUEUED\n3\n1\n")
			expect("", "-3 --json hgetall hash", `{"f":"v"}`)
			expect("two\nlines", "-n 2 -x set text", "OK")
			expect("", "-n 2 strlen text", "9")
			expect("", "--scan --pattern key:4999", "key:4999\n")
			expect("", "--bigkeys", "Sampled 5002 keys")
			expect("", "--memkeys", "Sampled 5002 keys")
			expect("return redis.call('get', KEYS[1]) .. ARGV[1]", "--eval /dev/stdin key:7 , up", "7up")
		})
	}
}

func TestBenchmarkRunsItsWholeSuite(t *testing.T) {
	for _, protocol := range []string{"", "-3"} {
		args := strings.Fields("-h 127.0.0.1 -p " + startNode(t) + " -n 400 -c 4 -P 4 -r 100 --csv " + protocol)
		output := run(t, "", "valkey-benchmark", args...)
		if !strings.Contains(output, `"XADD"`) || strings.Contains(output, "WARNING") || strings.Contains(output, "Error") {
			t.Errorf("%v:\n%s", args, output)
		}
	}
}
