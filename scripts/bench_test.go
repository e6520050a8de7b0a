package scripts_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
	"github.com/brinkcache/brink/engine/resp"
)

// BenchmarkScripts runs the scripts of make bench without the network, on one key.
func BenchmarkScripts(b *testing.B) {
	paths, _ := filepath.Glob("../test/bench/scripts/*.lua")
	for _, path := range paths {
		b.Run(filepath.Base(path), func(b *testing.B) {
			source, err := os.ReadFile(path)
			if err != nil {
				b.Fatal(err)
			}
			header, _, _ := strings.Cut(string(source), "\n")
			_, arguments, _ := strings.Cut(header, ": ")
			n, out := newNode(b, generous), new(resp.Writer)
			n.Client.Run(&engine.Call{Spec: n.Call("script load x").Spec, Args: append(enginetest.Args(b, "script load"), source)}, out)
			call := n.Call("evalsha " + enginetest.Decode(b, out.Buffer).Text + " 0")
			call.Args = append(call.Args[:2], bytes.Fields([]byte(strings.ReplaceAll(arguments, "__rand_int__", "000000001234")))...)
			n.Client.Run(call, out) // The first run makes a worker.
			for b.Loop() {
				out.Buffer = out.Buffer[:0]
				n.Advance(20*time.Millisecond + time.Microsecond)
				n.Client.Run(call, out)
			}
			if reply := enginetest.Decode(b, out.Buffer); reply.Kind == '-' {
				b.Fatal(reply)
			}
		})
	}
}

// BenchmarkLibrary calls one small function of a library of fifty.
func BenchmarkLibrary(b *testing.B) {
	source := "#!lua name=many\n"
	for i := range 50 {
		source += fmt.Sprintf("redis.register_function('f%d', function(keys) return redis.call('INCR', keys[1]) end)\n", i)
	}
	n, out := newNode(b, generous), new(resp.Writer)
	n.on(n.Client, "function load "+strconv.Quote(source))
	call := n.Call("fcall f7 1 counter")
	n.Client.Run(call, out)
	for b.Loop() {
		out.Buffer = out.Buffer[:0]
		n.Client.Run(call, out)
	}
	if reply := enginetest.Decode(b, out.Buffer); reply.Kind == '-' {
		b.Fatal(reply)
	}
}
