//go:build interop

package luadiff

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/scripts/lua"
	"github.com/brinkcache/brink/scripts/lua/lib"
	"github.com/brinkcache/brink/test/peer"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 40, "how many programs to try; each library gets a twentieth as many batches of calls")
	keep      = flag.String("keep", "", "a folder in which to save each program that differs")
)

const libraryTests = "../../scripts/lua/lib/testdata"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// An engine runs a script and returns the string that it returns, or its error.
type engine func(source string) string

func brink(t *testing.T, stress bool) engine {
	runtime := must(lua.NewRuntime(lua.Config{Libraries: lib.All(), StressCollector: stress}))
	t.Cleanup(func() { _ = runtime.Close() })
	return func(source string) (result string) {
		script, err := runtime.Compile("user_script", []byte(source))
		if err != nil {
			return "error: " + err.Error()
		}
		defer script.Release()
		s := must(runtime.Acquire())
		defer s.Release()
		err = s.Run(script, lua.Limits{Timeout: time.Minute}, func(chunk lua.Value) {
			if v := s.Call(chunk); v.IsString() {
				result = string(s.Bytes(v))
			}
		})
		if err != nil {
			return "error: " + err.Error()
		}
		return result
	}
}

func lua51(source string) string {
	cmd := exec.Command("lua5.1", "-e", `io.write(assert(loadstring(io.read('*a'), '@user_script'))() or '')`)
	cmd.Stdin = strings.NewReader(source)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Sprintf("%v: %s", err, out)
	}
	return string(out)
}

func valkey(t *testing.T) engine {
	server := must(peer.Start(peer.Command("valkey")...))
	t.Cleanup(server.Stop)
	client := redis.NewClient(&redis.Options{Addr: server.Address()})
	t.Cleanup(func() { _ = client.Close() })
	return func(source string) string {
		result, err := client.Eval(context.Background(), source, nil).Text()
		if err != nil && err.Error() != redis.Nil.Error() {
			return "error: " + err.Error()
		}
		return result
	}
}

// compare checks that Brink agrees with reference on each seed's script, also with the collector forced.
func compare(t *testing.T, reference engine, seeds uint64, script func(seed uint64) string) {
	engines := []engine{brink(t, false), brink(t, true)}
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		source := script(seed)
		want := reference(source)
		if strings.Count(want, "\n") == 0 && !strings.HasPrefix(want, "true") && !strings.HasPrefix(want, "false") {
			t.Fatalf("seed %d: the reference returned no log: %s", seed, want)
		}
		for stress, run := range engines {
			if got := run(source); got != want {
				t.Errorf("seed %d, collector forced %t: %s", seed, stress == 1, firstDifference(got, want))
				if *keep != "" {
					must(0, os.WriteFile(filepath.Join(*keep, fmt.Sprint(seed, ".lua")), []byte(source), 0o644))
				}
				break
			}
		}
	}
}

func firstDifference(got, want string) string {
	a, b := strings.Split(got+"\n(end)", "\n"), strings.Split(want+"\n(end)", "\n")
	i := 0
	for i < min(len(a), len(b))-1 && a[i] == b[i] {
		i++
	}
	return fmt.Sprintf("line %d of the log\n got %q\nwant %q", i+1, a[i], b[i])
}

func TestRandomPrograms(t *testing.T) { compare(t, lua51, *seeds, Program) }

// Each file in testdata feeds random input to a library, and returns a log of the results.
func TestRandomLibraryCalls(t *testing.T) {
	reference, prelude := valkey(t), must(os.ReadFile("testdata/prelude.txt"))
	for _, path := range must(filepath.Glob("testdata/*.lua")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			body := must(os.ReadFile(path))
			compare(t, reference, max(*seeds/20, 1), func(seed uint64) string {
				return fmt.Sprintf("local seed = %d\n%s%sreturn table.concat(log, '\\n')", seed, prelude, body)
			})
		})
	}
}

// The libraries' own tests state what Valkey does, and lua5.1 where it has the library.
func TestLibraryTestsPassOnPeers(t *testing.T) {
	peers := map[string]engine{"valkey": valkey(t), "lua5.1": lua51}
	prelude := strings.ReplaceAll(string(must(os.ReadFile(libraryTests+"/prelude.txt"))), "\n", " ")
	for _, path := range must(filepath.Glob(libraryTests + "/*.lua")) {
		for name, run := range peers {
			library := strings.TrimSuffix(filepath.Base(path), ".lua")
			if name == "lua5.1" && strings.Contains("bit cjson cmsgpack struct os", library) {
				continue
			}
			if failure := run(prelude + string(must(os.ReadFile(path)))); failure != "" {
				t.Errorf("%s on %s: %s", library, name, failure)
			}
		}
	}
}
