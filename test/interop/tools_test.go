//go:build interop

package interop

import (
	"fmt"
	"regexp"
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
			expect("return redis.call('get', KEYS[1]) .. ARGV[1]", "--eval /dev/stdin key:7 , up", "7up")
		})
	}
}

func TestCommandLineClientsFindHotAndBigKeys(t *testing.T) {
	port := startNode(t)
	var load strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&load, "SET key:%d v\r\nGET key:0\r\n", i)
		for _, write := range []string{"RPUSH list:%d", "SADD set:%d", "HSET hash:%d %[2]d", "ZADD zset:%d 1", "XADD stream:%d * f"} {
			// Key 0 of each type gets 600 elements, and key 1 the other 400.
			fmt.Fprintf(&load, write+" %[2]d\r\n", i/600, i)
		}
	}
	load.WriteString("SETRANGE long 4999 x\r\n")
	cli := func(program, input string, args ...string) string {
		return run(t, input, program, append([]string{"-h", "127.0.0.1", "-p", port}, args...)...)
	}
	cli("valkey-cli", load.String(), "--pipe")
	weight := func(key string) string {
		return key + `\W+ has ` + strings.TrimSpace(cli("valkey-cli", "", "memory", "usage", key)) + " bytes"
	}
	for option, patterns := range map[string][]string{
		"--hotkeys": {`hot key found with counter: \d+\s+keyname: "?key:0\b`},
		"--bigkeys": {
			`long\W+ has 5000 bytes`, `list:0\W+ has 600 items`, `\bset:0\W+ has 600 members`,
			`hash:0\W+ has 600 fields`, `zset:0\W+ has 600 members`, `stream:0\W+ has 600 entries`,
		},
		"--memkeys": {weight("long"), weight("list:0"), weight("set:0"), weight("hash:0"), weight("zset:0"), weight("stream:0")},
	} {
		for _, program := range []string{"redis-cli", "valkey-cli"} {
			output := cli(program, "", option)
			_, summary, _ := strings.Cut(output, "Sampled 1011 keys")
			for _, pattern := range patterns {
				if !regexp.MustCompile(pattern).MatchString(summary) {
					t.Errorf("%s %s: the summary of 1011 keys lacks %s:\n%s", program, option, pattern, output)
				}
			}
		}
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
