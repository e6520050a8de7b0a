//go:build interop

package main

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/brinkcache/brink/test/browser"
)

func TestPageIsLiveAndItsTokenOnlyReads(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	origin := "http://" + server.Listener.Addr().String()
	node, err := startNode(origin)
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	server.Config.Handler = routes(node, origin)
	server.Start()
	defer server.Close()

	tab := browser.Open(t, strings.Replace(server.URL, "127.0.0.1", "localhost", 1))
	node.Do(t.Context(), "ZADD", board, 2, "Grace")
	tab.See("Grace 2")
	tab.Do(chromedp.Focus("input"))
	tab.Type("<i>Ada</i>", kb.Enter)
	tab.See("Grace 2 <i>Ada</i> 1")
	tab.Type(kb.Enter, kb.Enter)
	tab.See("<i>Ada</i> 3 Grace 2")
	tab.Type(strings.Repeat("a", maxNameBytes), kb.Enter)
	tab.See("a name has 1 to 40 bytes")

	refusals := tab.Eval(`(async () => {
		const { url, token } = await (await fetch("/access")).json();
		const brink = await (await import("/core/index.js")).connect(url, { token });
		return (await brink.pipeline([["ZADD", "leaderboard", 99, "cheat"], ["ZRANGE", "other", 0, 9]])).map((reply) => reply.code);
	})()`)
	if refusals != "NOPERM,NOPERM" {
		t.Errorf("the page's token got %s", refusals)
	}
}
