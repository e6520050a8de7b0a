//go:build interop

// Package dashboard_test uses the dashboard in Chromium, as an operator would.
package dashboard_test

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/brinkcache/brink/edge/client"
	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/runtime/access"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/browser"
	"github.com/brinkcache/brink/test/peer"
	"github.com/brinkcache/brink/test/proxy"
)

func do(t *testing.T, node command.Runner, args ...any) command.Value {
	t.Helper()
	reply := node.Do(t.Context(), args...)
	if command.Code(reply.Err()) != "" {
		t.Fatal(args, reply.Err())
	}
	return reply
}

// keepBusy runs commands again and again, until the test ends.
func keepBusy(t *testing.T, node *host.Node, commands ...[]any) {
	remote, err := client.Dial(t.Context(), node.WebSocketURL(), client.Options{Token: node.Token()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(remote.Close)
	var busy sync.WaitGroup
	busy.Go(func() {
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			remote.Pipeline(t.Context(), commands...)
		}
	})
	t.Cleanup(busy.Wait)
}

func open(t *testing.T, node *host.Node, token string) *browser.Tab {
	tab := browser.Open(t, "http://"+node.HTTPAddr()+"/ui#token="+url.PathEscape(token))
	tab.See("Live", "Slow log")
	return tab
}

// visit goes to a view by its key, from outside any field.
func visit(tab *browser.Tab, key, title string) {
	tab.Type(kb.Escape, key)
	tab.Await(`document.querySelector("#title").textContent === ` + browser.Quote(title))
}

func TestOverviewShowsTheLoad(t *testing.T) {
	node := peer.Embed(t, nil)
	do(t, node, "CONFIG", "SET", "maxmemory", "64mb")
	do(t, node, "SET", "foo", "v")
	keepBusy(t, node, []any{"GET", "foo"}, []any{"GET", "foo"}, []any{"GET", "foo"}, []any{"GET", "missing"})
	tab := browser.Open(t, node.DashboardURL())
	tab.See("Hit rate 75.0%", "limit 64 MiB", "99% within", "Busiest: slots 12,160–12,191", "owner")
	tab.Await(`/Throughput\s+[1-9]/.test(document.body.innerText) && document.querySelector("path.line").getAttribute("d")`)
	tab.Await(`document.querySelector("td a").textContent === "foo"`)
	if address := tab.Eval("location.href"); strings.Contains(address, node.Token()) {
		t.Errorf("the token is still in %s", address)
	}

	tab.Do(chromedp.Focus(".heat"))
	tab.Type(kb.ArrowRight, kb.ArrowRight, kb.ArrowDown)
	tab.See("Slots 1,056–1,087")

	// The table changes under the focus, which must stay.
	tab.Type(kb.Tab)
	before := tab.Eval(`document.querySelector("tbody").innerText`)
	tab.Await(`document.querySelector("tbody").innerText !== ` + browser.Quote(before))
	tab.Type(kb.Enter)
	tab.See("Type string TTL none Length 1")

	colour := `getComputedStyle(document.documentElement).backgroundColor`
	tab.Click("Theme: system")
	light := tab.Eval(colour)
	tab.Click("Theme: light")
	tab.Do(chromedp.Reload())
	tab.See("Theme: dark", "Type string")
	if dark := tab.Eval(colour); dark == light {
		t.Errorf("both themes are %s", dark)
	}
}

func TestSigningInAndLosingTheNode(t *testing.T) {
	node := peer.Embed(t, nil)
	link, err := proxy.Start(node.HTTPAddr(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	tab := browser.Open(t, "http://"+link.Addr()+"/ui/")
	tab.See("Sign in")
	tab.Type("wrong", kb.Enter)
	tab.See("WRONGPASS")
	tab.Type(node.Token(), kb.Enter)
	tab.See("Live", "Throughput")

	for _, fault := range []func(){link.Cut, link.BlackHole} {
		fault()
		tab.See("Disconnected", "No connection to the node since", "Throughput")
		link.Mend()
		tab.Await(`document.querySelector("#alarm").textContent === ""`)
		tab.See("Live")
	}
	keepBusy(t, node, []any{"INCR", "n"})
	tab.See("INCR")

	tab.Click("Sign out")
	tab.See("Sign in")
	if kept := tab.Eval("JSON.stringify([sessionStorage, localStorage])"); strings.Contains(kept, node.Token()) {
		t.Errorf("the token is still in %s", kept)
	}
}

func TestKeysOfEveryTypeAPageAtATime(t *testing.T) {
	node := peer.Embed(t, nil)
	for i := range 150 {
		item := fmt.Sprint("item-", i)
		do(t, node, "SET", fmt.Sprint("many:", i), 1)
		do(t, node, "RPUSH", "a:list", item)
		do(t, node, "ZADD", "a:zset", float64(i)+0.5, item)
		do(t, node, "XADD", "a:stream", fmt.Sprint(i+1, "-0"), "f", item)
	}
	do(t, node, "SET", "a:string", strings.Repeat("x", 8192)+"the end", "EX", 7230)
	do(t, node, "HSET", "a:hash", "__proto__", "value")
	do(t, node, "SADD", "a:set", "member")
	elsewhere, _ := node.Space(3)
	do(t, elsewhere, "SET", "in-three", 1)

	tab := open(t, node, node.Token())
	visit(tab, "3", "Keys")
	tab.See("Keys 100 so far")
	tab.Click("More keys")
	tab.See("Keys 156")
	tab.Type("/", "a:", kb.Enter)
	tab.See("Keys 6", "a:string 2 h")
	tab.Type(kb.Tab, kb.Tab, kb.Tab, kb.ArrowDown, kb.Enter)
	tab.See("Type list")
	for _, c := range [][]string{
		{"a:hash", "__proto__ value"},
		{"a:set", "Member member"},
		{"a:string", "TTL 2 h Length 8,199", "8,192 the end"},
		{"a:list", "99 item-99 Previous", "100 item-100"},
		{"a:zset", "99 item-99 99.5 Previous", "100 item-100 100.5"},
		{"a:stream", "51-0 f item-50 Previous", "Fields 50-0 f item-49"},
	} {
		tab.Click(c[0])
		if tab.See(c[1]); len(c) > 2 {
			tab.Click("Next")
			tab.See(c[2], "Page 2, the last")
		}
	}

	tab.Click("Tail")
	tab.See("150-0 f item-149")
	do(t, node, "XADD", "a:stream", "151-0", "f", "live")
	tab.See("1 new", "151-0 f live")
	do(t, node, "DEL", "a:stream")
	do(t, node, "XADD", "a:stream", "1-0", "f", "again")
	tab.See("f again the stream started over here")
	tab.Type("/", kb.End, ":new", kb.Enter)
	tab.See("Waiting for the first entry")
	tab.Click("Pause")
	do(t, node, "XADD", "a:stream:new", "1-0", "f", "first")
	tab.See("1 new", "Waiting for the first entry")
	tab.Click("Resume")
	tab.See("1-0 f first")

	visit(tab, "3", "Keys")
	tab.Type(kb.Tab, "3", kb.Enter)
	tab.See("No key matches")
	tab.Do(chromedp.Focus("main input"), chromedp.KeyEvent(kb.End+kb.Backspace+kb.Backspace+kb.Enter))
	tab.Click("in-three")
	tab.See("Length 1")
	tab.Eval("window.confirm = () => true")
	tab.Click("Delete")
	tab.See("There is no such key")
	if left, _ := do(t, elsewhere, "DBSIZE").Int(); left != 0 {
		t.Error("the key was not deleted")
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	const key, shown = markup + "#&%\\\xff\x00\u202e", markup + `#&%\\xff\x00\xe2\x80\xae`
	node := peer.Embed(t, nil)
	do(t, node, "CONFIG", "SET", "slowlog-log-slower-than", 0)
	do(t, node, "XADD", key, "1-0", markup, "é\xc3\n")
	keepBusy(t, node, []any{"XLEN", key}, []any{"FCALL", markup, 0})
	tab := open(t, node, node.Token())
	inert := func(texts ...string) {
		t.Helper()
		tab.See(texts...)
		if found := tab.Eval(`document.querySelector("main img, main script") ?? window.ran`); found != "undefined" {
			t.Fatal("the page made markup of it: ", found)
		}
	}
	inert(shown)
	tab.Click(shown)
	inert("1-0 " + markup + ` é\xc3\n`)
	tab.Click("Tail")
	inert("0 new", "1-0 "+markup+` é\xc3\n`)
	visit(tab, "5", "Scripts")
	inert(markup)
	visit(tab, "6", "Slow log")
	inert(`XLEN "<img src=x onerror=\"window.ran=1\">`)
	visit(tab, "7", "Console")
	tab.Type("KEYS *", kb.Enter, "<b>x</b>", kb.Enter)
	inert(`1) "<img src=x`, `#&%\\\xff\x00\xe2\x80\xae"`, "unknown command '<b>x</b>'")
}

func TestScriptsAndConsole(t *testing.T) {
	const source = "return 'the busy one'"
	node := peer.Embed(t, nil)
	do(t, node, "HSET", "user:1", "name", "Ada")
	digest := do(t, node, "SCRIPT", "LOAD", source).String()
	keepBusy(t, node, []any{"EVALSHA", digest, 0})
	tab := open(t, node, node.Token())

	visit(tab, "5", "Scripts")
	runScript := chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl))
	tab.Type("/")
	tab.Do(runScript)
	tab.See(`1) "hash" 2) -1`)
	tab.Click(digest[:12])
	tab.Await(`document.querySelector("textarea").value === ` + browser.Quote(source))
	tab.Type(kb.End, " .. redis.call('INCR', KEYS[1])")
	tab.Do(runScript)
	tab.See("not allowed from read-only scripts")

	visit(tab, "7", "Console")
	enter := func(line string, replies ...string) {
		t.Helper()
		tab.Type(line, kb.Enter)
		tab.See(replies...)
	}
	enter(`SET "a b" "\xff\n"`, `"OK"`)
	if stored := do(t, node, "GET", "a b").String(); stored != "\xff\n" {
		t.Errorf("it stored %q", stored)
	}
	enter("INCRBY n 9007199254740993", "n 9007199254740993 9007199254740993")
	enter(kb.ArrowUp, "18014398509481986")
	enter("HGETALL user:1", `1# "name" => "Ada"`)
	enter(`GET "open`, "A quote is not closed")
	enter("BLPOP q 0", "BLPOP q 0 …")
	tab.Type(kb.Escape)
	tab.See("Stopped waiting")
	enter("SUBSCRIBE news", "Listening")
	do(t, node, "PUBLISH", "news", "hello")
	tab.See(`"news" "hello"`)
	tab.Type(kb.Escape)
	enter("SELECT 2", `SELECT 2 "OK"`)
	enter("MULTI"+kb.Enter+"INCR n"+kb.Enter+"EXEC", `2> INCR n "QUEUED" 2> EXEC 1) 1`)
	tab.Eval("window.confirm = () => false")
	enter("FLUSHALL", "Not run")
	enter("DBSIZE", "DBSIZE 1")
}

func TestRestrictedTokenSeesWhatItMay(t *testing.T) {
	const secret = "sixteen bytes or more"
	node, err := host.Embed(host.Settings{"http-port": "0", "token": secret}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	space, _ := node.Space(1)
	do(t, space, "MSET", "cart:1", "tea", "private", "x")
	mint := func(lifetime time.Duration) string {
		token, err := access.Mint(secret, access.Grant{Rules: "%R~cart:* +@read db=1", Lifetime: lifetime}, time.Now())
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	if strings.Contains(node.DashboardURL(), "token") {
		t.Error("a configured token would be printed: ", node.DashboardURL())
	}
	tab := open(t, node, mint(time.Minute))
	tab.See("Figures This token may not see this", "Slots and hot keys This token may not see this")
	visit(tab, "6", "Slow log")
	tab.See("This token may not see this")
	visit(tab, "3", "Keys")
	tab.See("Keys 1")
	tab.Click("cart:1")
	tab.See("0 tea")

	tab.Eval(`location.hash = "token=` + mint(3*time.Second) + `"`)
	tab.See("Sign in", "expired")
}

func TestNodesShowsLinksAndLag(t *testing.T) {
	owner := peer.Embed(t, nil)
	link, err := proxy.Start(owner.HTTPAddr(), 0)
	if err != nil {
		t.Fatal(err)
	}
	defer link.Close()
	edge, err := host.Embed(host.Settings{"http-port": "0", "upstream": "ws://" + link.Addr(), "upstream-token": owner.Token()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer edge.Close()
	do(t, owner, "SET", "k", "through the edge")

	atEdge, atOwner := open(t, edge, edge.Token()), open(t, owner, owner.Token())
	visit(atEdge, "3", "Keys")
	atEdge.Click("k")
	atEdge.See("through the edge")
	visit(atEdge, "2", "Nodes")
	visit(atOwner, "2", "Nodes")
	atEdge.See("This node edge", "Upstream link up fresh", "Lag allowed 2 s")
	atOwner.See("This node owner", " leased ", "Space 0 allkeys-lfu 1")
	link.BlackHole()
	atEdge.See("Upstream link down stale", "Live")
	atOwner.See("no lease")
}
