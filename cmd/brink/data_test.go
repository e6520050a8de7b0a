package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

func startNode(t *testing.T, dir string) (*host.Node, *redis.Client) {
	s := settings.Default()
	s.Port, s.HTTPPort, s.Dir, s.Token = 0, 0, dir, "sesame"
	node, err := host.Start(s, nil)
	if err != nil {
		t.Fatal(err)
	}
	client := redis.NewClient(&redis.Options{Addr: node.Addr(), Password: s.Token})
	t.Cleanup(func() {
		client.Close()
		node.Close()
	})
	return node, client
}

// expectRun wants each of some texts in what a command prints or fails with.
func expectRun(t *testing.T, line string, fails bool, wanted ...string) {
	t.Helper()
	var out strings.Builder
	err := command(&out, &out).Run(t.Context(), strings.Fields("brink "+line))
	for _, want := range wanted {
		if got := fmt.Sprint(&out, err); (err != nil) != fails || !strings.Contains(got, want) {
			t.Fatalf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

const savedLibrary = "#!lua name=lib\nredis.register_function('answer', function() return 42 end)"

func TestBackupRestoreAndCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx := t.Context()
	node, client := startNode(t, "")
	client.FunctionLoad(ctx, savedLibrary)
	client.Set(ctx, "dated", "v", time.Hour)
	client.SetRange(ctx, "long", 3<<20, "end")
	from := " --from " + node.Addr()
	expectRun(t, "backup b"+from, true, "NOAUTH")
	t.Setenv("BRINK_TOKEN", "sesame")
	expectRun(t, "backup b"+from, false, "Backed up 2 keys")
	expectRun(t, "backup b"+from, true, "already exists")
	expectRun(t, "restore b --dir new/store", false, "Restored")
	expectRun(t, "restore b --dir new/store", true, "already holds a store")
	expectRun(t, "check new/store", false, "sound, and has 2 keys")

	node, client = startNode(t, "new/store")
	if ttl, end, answer := client.TTL(ctx, "dated"), client.GetRange(ctx, "long", -3, -1), client.FCall(ctx, "answer", nil); ttl.Val() <= 0 || end.Val() != "end" || answer.Val() != int64(42) {
		t.Errorf("got %v, %v and %v", ttl, end, answer)
	}
	expectRun(t, "check new/store", true, "in use")
	client.Set(ctx, "first", 1, 0)
	client.Set(ctx, "second", 2, 0)
	node.Close()

	for path, from := range map[string]string{"b": "dated", filepath.Join("new", "store", "log-0000000001"): "second"} {
		data, _ := os.ReadFile(path)
		if err := os.WriteFile(path, []byte(strings.Replace(string(data), from, strings.ToUpper(from), 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expectRun(t, "restore b --dir other", true, "b is damaged at offset")
	expectRun(t, "check other", true, "holds no store")
	expectRun(t, "serve --port 0 --http-port 0 --dir new/store", true, "log-0000000001 is damaged at offset 87", "brink check")
	expectRun(t, "check new/store", true, "damaged at offset 87", "keeps 3 keys", "--repair")
	expectRun(t, "check --repair new/store", false, "log-0000000001.original")
	expectRun(t, "check new/store", false, "sound, and has 3 keys")
}

func TestImportReportsWhatItLeavesOut(t *testing.T) {
	ctx := t.Context()
	source, from := startNode(t, "")
	target, to := startNode(t, "")
	from.FunctionLoad(ctx, savedLibrary)
	from.MSet(ctx, "new", 1, "both", "theirs")
	to.Set(ctx, "both", "ours", 0)
	line := fmt.Sprintf("import redis://:sesame@%s --to %s --token sesame", source.Addr(), target.Addr())
	expectRun(t, line, true, `Not copied: key "both" of database 0`, "Copied 1 keys and 1 libraries", "incomplete")
	if got := to.MGet(ctx, "new", "both").Val(); fmt.Sprint(got) != "[1 ours]" {
		t.Errorf("got %v", got)
	}
	expectRun(t, line+" --replace", false, "Copied 2 keys and 1 libraries")
	if got := to.Get(ctx, "both").Val(); got != "theirs" {
		t.Errorf("got %v", got)
	}
	expectRun(t, strings.Replace(line, source.Addr(), target.Addr(), 1), true, "the same server")
	expectRun(t, strings.Replace(line, ":sesame", ":wrong", 1), true, "WRONGPASS")
	expectRun(t, "import", true, "usage: brink import")
}

func TestTransfersShowProgress(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("BRINK_TOKEN", "sesame")
	source, client := startNode(t, "")
	target, _ := startNode(t, "")
	client.MSet(t.Context(), "a", 1, "b", 2, "c", 3)
	expect := func(line, want string) {
		t.Helper()
		var out, progress strings.Builder
		if err := command(&out, &progress).Run(t.Context(), strings.Fields("brink "+line)); err != nil {
			t.Fatal(err)
		}
		if !strings.HasPrefix(progress.String(), want) || strings.Contains(out.String(), "%") {
			t.Errorf("%s printed %q, and on standard error %q, want %q there", line, &out, &progress, want)
		}
	}
	expect("backup b --from "+source.Addr(), "100%  3 of 3 keys\n")
	file, err := os.Stat("b")
	if err != nil {
		t.Fatal(err)
	}
	expect("restore b --dir store", fmt.Sprintf("100%%  %d of %[1]d bytes\n", file.Size()))
	expect("import redis://:sesame@"+source.Addr()+" --to "+target.Addr(), "100%  3 of 3 keys\n")
}

func TestProgressIsALineASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		progress := showProgress(command(&out, &out), "keys")
		for done := range int64(7) {
			progress(done, 5) // The total is an estimate.
			time.Sleep(time.Second / 2)
		}
		if want := "  0%  0 of 5 keys\n 40%  2 of 5 keys\n 80%  4 of 5 keys\n100%  6 of 6 keys\n"; out.String() != want {
			t.Errorf("got %q, want %q", &out, want)
		}
	})
}
