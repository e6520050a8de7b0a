// Command probe is a module with a function for each thing that the tests try.
package main

import (
	"os"
	"time"

	"github.com/brinkcache/brink/wasm/guest"
)

var (
	calls = map[string]int{"initial": 1}
	kept  [][]byte
)

func init() {
	guest.Library("probe")
	guest.Flags("relay_ro", "no-writes")
	guest.Flags("relay_wide", "allow-cross-slot-keys")
}

func main() {}

//go:wasmexport relay
func relay() {
	guest.Handle(func(_, args []string) (any, error) { return guest.Call(args[0], args[1:]...) })
}

//go:wasmexport relay_ro
func relayReadOnly() { relay() }

//go:wasmexport relay_wide
func relayWide() { relay() }

func recurse(n int) int {
	if n < 0 {
		return 0
	}
	return recurse(n+1) + 1
}

// try writes to its key, and then does what its argument says.
//
//go:wasmexport try
func try() {
	guest.Handle(func(keys, args []string) (any, error) {
		if _, err := guest.Call("INCR", keys[0]); err != nil {
			return nil, err
		}
		switch args[0] {
		case "spin":
			for {
			}
		case "hoard":
			for {
				kept = append(kept, make([]byte, 1<<20))
			}
		case "recurse":
			return recurse(0), nil
		case "panic":
			panic("no luck")
		case "garbage":
			for range 200 {
				kept = [][]byte{make([]byte, 1<<20)}
			}
		case "outside":
			println("dropped")
			time.Sleep(time.Second)
			_, err := os.ReadFile("main.go")
			return []any{err != nil, os.Environ(), os.Args, time.Now().Year()}, nil
		case "values":
			return []any{nil, true, 1.5, "", []byte("\x00\xff"), guest.Status("FINE"), guest.Error("OOPS no"), []any{int64(-1)}}, nil
		}
		calls["initial"]++
		return calls["initial"], nil
	})
}
