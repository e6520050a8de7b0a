package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestFlagsOverrideTheEnvironmentWhichOverridesTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "brink.conf")
	if err := os.WriteFile(path, []byte("maxclients 11\ndatabases 11\nhz 11\nspace 1 local\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BRINK_CONFIG", path)
	t.Setenv("BRINK_DATABASES", "12")
	t.Setenv("BRINK_HZ", "12")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	banner, stdout := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		defer stdout.Close()
		ended <- command(stdout, io.Discard).Run(ctx, []string{
			"brink", "serve", "--port", "0", "--http-port=0", "--hz", "13", "--requirepass", " a, b ", "--space", "2", "--space", "3 name c",
		})
	}()

	address, found := "", false
	for lines := bufio.NewScanner(banner); !found; _, address, found = strings.Cut(lines.Text(), "redis://") {
		if !lines.Scan() {
			t.Fatal(<-ended)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, banner) }()
	client := redis.NewClient(&redis.Options{Addr: address, Password: " a, b "})
	defer client.Close()
	got, err := client.ConfigGet(ctx, "*").Result()
	for name, want := range map[string]string{"maxclients": "11", "databases": "12", "hz": "13", "space": "1 local, 2, 3 name c"} {
		if got[name] != want {
			t.Errorf("%s = %q, %v; want %q", name, got[name], err, want)
		}
	}
	interrupt()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for line, want := range map[string]string{
		"serve --prot 1":               `flag --prot: unknown setting "prot"; did you mean port?`,
		"serve --port x":               "flag --port: bad value for port",
		"serve --port":                 "port",
		"serve brink.conf":             "--config",
		"serve --config none.conf":     "none.conf",
		"serve --port 7379":            "port and http-port are the same",
		"serve --token --cluster":      "flag --token has no value: --cluster follows it",
		"serve --serve-stale --port 1": "flag --serve-stale has no value",
		"call --bogus":                 "`brink call --help` lists the flags",
		"cluster status --bogus":       "`brink cluster status --help` lists the flags",
		"sevre":                        `unknown command "sevre"`,
	} {
		err := command(io.Discard, io.Discard).Run(t.Context(), strings.Fields("brink "+line))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestLogFormats(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for format, want := range map[string]string{"logfmt": "level=INFO msg=stopped", "legacy": "msg=stopped", "json": `"level":"INFO","msg":"stopped"}`} {
		var log strings.Builder
		err := command(io.Discard, &log).Run(stopped, strings.Fields("brink serve --port 0 --http-port 0 --log-format "+format))
		if err != nil || !strings.Contains(log.String(), want) {
			t.Errorf("%s: got %q, %v; want %q", format, log.String(), err, want)
		}
	}
}

func TestVersion(t *testing.T) {
	expectRun(t, "version", false, runtime.Version())
	expectRun(t, "--version", false, runtime.Version())
}
