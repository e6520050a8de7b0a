//go:build interop

package javascript_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/browser"
	"github.com/brinkcache/brink/test/peer"
)

func checkout(t *testing.T) string {
	return strings.TrimSpace(run(t, ".", nil, "git", "rev-parse", "--show-toplevel"))
}

func TestTarballWorksOutsideTheCheckout(t *testing.T) {
	root, project := checkout(t), t.TempDir()
	if err := os.CopyFS(project, os.DirFS("testdata/project")); err != nil {
		t.Fatal(err)
	}
	tarball := strings.TrimSpace(run(t, root, nil, "npm", "pack", "--silent", "--pack-destination", project, "./edge/js"))
	run(t, project, nil, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", "./"+tarball)
	run(t, project, nil, filepath.Join(root, "node_modules/.bin/tsc"))

	site := httptest.NewServer(http.FileServer(http.Dir(project)))
	defer site.Close()
	node, err := host.Embed(host.Settings{"http-port": "0", "allowed-origins": site.URL}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	arguments := browser.Quote(node.WebSocketURL()) + "," + browser.Quote(node.Token())
	const want = "v 9007199254740993 255 true 1-0 42 ERR"

	// The second is what a worker runtime gets: the default entry, on the standard WebSocket.
	for entry, flags := range map[string][]string{"@brinkcache/client": nil, "./node_modules/@brinkcache/client/index.js": {"--experimental-websocket"}} {
		program := `import { use } from "./main.js"; import { connect } from "` + entry + `"; console.log(await use(connect, ` + arguments + `))`
		if got := run(t, project, nil, append([]string{"node", "--no-warnings", "--input-type=module", "-e", program}, flags...)...); got != want+"\n" {
			t.Errorf("%s printed %q", entry, got)
		}
	}
	tab := browser.Open(t, site.URL)
	if got := tab.Eval(`(await import("/main.js")).use((await import("@brinkcache/client")).connect, ` + arguments + `)`); got != want {
		t.Errorf("a browser got %q", got)
	}
}

// TestGoInstallGivesAWholeProduct installs what git tracks, so a file that is needed but ignored is missed here too.
func TestGoInstallGivesAWholeProduct(t *testing.T) {
	const module = "github.com/brinkcache/brink"
	root, dir := checkout(t), t.TempDir()
	origin := filepath.Join(dir, "origin")
	run(t, dir, nil, "git", "clone", "--quiet", "--bare", root, origin)
	commit := strings.TrimSpace(run(t, root, nil, "git", "rev-parse", "HEAD"))
	run(t, origin, nil, "git", "branch", "--force", "released", commit)
	run(t, root, nil, "go", "mod", "download") // A build alone may have left out some of the go.mod files that an install reads.
	downloads := filepath.Join(strings.TrimSpace(run(t, root, nil, "go", "env", "GOMODCACHE")), "cache/download")
	run(t, dir, []string{
		"GOBIN=" + dir, "GOMODCACHE=" + filepath.Join(dir, "modules"), "GOFLAGS=-modcacherw -trimpath -pgo=off",
		"GOPROXY=file://" + downloads, "GONOPROXY=" + module, "GOSUMDB=off", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/brink@released")

	port, err := peer.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	server, err := peer.Start(filepath.Join(dir, "brink"), "serve", "--token", "secret", "--http-port", strconv.Itoa(port))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	tab := browser.Open(t, "http://127.0.0.1:"+strconv.Itoa(port)+"/ui#token=secret")
	tab.See("Live", "Throughput")
	tab.Click("Scripts5")
	tab.Click("Run")
	tab.See(`1) "none" 2) -2`)
}
