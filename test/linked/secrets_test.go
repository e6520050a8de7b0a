package linked

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/runtime/settings"
)

func TestNoSecretIsShown(t *testing.T) {
	t.Parallel()
	const hidden = "hunter2"
	logPath := filepath.Join(t.TempDir(), "log")
	logFile := must(os.Create(logPath))(t)
	defer logFile.Close()
	s := settings.Default()
	for name, value := range map[string]string{
		"port": "0", "http-port": "0", "token": token, "upstream-token": hidden, "user": "ann on >" + hidden + " ~* +@all", "slowlog-log-slower-than": "0",
	} {
		must(0, s.Set(name, value))(t)
	}
	n := adopt(t, must(host.Start(s, slog.New(slog.NewTextHandler(logFile, &slog.HandlerOptions{Level: slog.LevelDebug}))))(t))
	defer n.Close()

	c, monitor, minted := n.connect(), n.connect("monitor"), mint(t, "+@all", time.Minute)
	for _, line := range []string{
		"auth ann %s", "auth %s", "auth %s ann", "auth ann %s extra", "hello 2 auth ann %s", "hello 2 auth ann x%s", "hello 2 auth %s",
		"acl setuser bob on >%s", "acl setuser bob <%s", "acl setuser bob %s", "acl dryrun ann auth %s", "command getkeys auth %s",
		"multi", "acl setuser bob >%s", "config set token %s", "exec", "config set requirepass %s", "config set token " + secret, "auth " + minted,
	} {
		c.do(strings.ReplaceAll(line, "%s", hidden))
	}
	for _, presented := range []string{hidden, "ann:x" + hidden, hidden + ":ann", minted + "x"} {
		n.expectREST("GET /ping", "", "401 ...", bearer(presented))
	}

	c = n.connectAs(secret)
	shown := map[string]string{}
	for _, line := range []string{"slowlog get 100", "acl log 100", "acl list", "config get *", "client list", "info everything", "echo last"} {
		if shown[line] = c.do(line); strings.HasPrefix(shown[line], "-") {
			t.Errorf("%s: %s", line, shown[line])
		}
	}
	for !strings.Contains(shown["monitor"], "last") {
		shown["monitor"] += monitor.read()
	}
	n.Close()
	shown["the log"] = string(must(os.ReadFile(logPath))(t))
	if !strings.Contains(shown["slowlog get 100"], "setuser") {
		t.Errorf("the slow log lacks the commands: %s", shown["slowlog get 100"])
	}
	for where, text := range shown {
		for _, word := range []string{hidden, token, secret, minted} {
			if at := strings.Index(text, word); at >= 0 {
				t.Errorf("%s shows %s", where, text[max(0, at-60):at+len(word)])
			}
		}
	}
}
