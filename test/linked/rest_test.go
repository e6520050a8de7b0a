package linked

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/brinkcache/brink/edge/rest"
	"github.com/brinkcache/brink/test/proxy"
)

// request sends "METHOD /path" with the token, and with headers written "Name: value".
func (n *node) request(line string, body io.Reader, headers ...string) *http.Response {
	n.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	r := must(http.NewRequestWithContext(n.t.Context(), method, "http://"+n.HTTPAddr()+path, body))(n.t)
	for _, header := range append([]string{"Authorization: Bearer " + token}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	response := must((&http.Transport{DisableKeepAlives: true}).RoundTrip(r))(n.t)
	n.t.Cleanup(func() { response.Body.Close() })
	return response
}

// expectREST compares "status body" with what is wanted, or with its start if that ends in "...".
func (n *node) expectREST(line, body, want string, headers ...string) http.Header {
	n.t.Helper()
	response := n.request(line, strings.NewReader(body), headers...)
	text := must(io.ReadAll(response.Body))(n.t)
	got := response.Status[:4] + string(text)
	if start, open := strings.CutSuffix(want, "..."); got != want && (!open || !strings.HasPrefix(got, start)) {
		n.t.Errorf("%s %.80s\n got %.300s\nwant %s", line, body, got, want)
	}
	if response.Header.Get("Content-Type") == "application/json" && len(text) > 0 && !json.Valid(text) {
		n.t.Errorf("%s: not JSON: %.300s", line, text)
	}
	return response.Header
}

func onOwnerAndEdge(t *testing.T, test func(t *testing.T, n *node)) {
	t.Parallel()
	t.Run("owner", func(t *testing.T) { test(t, startOwner(t)) })
	t.Run("edge", func(t *testing.T) { test(t, startOwner(t).startEdge()) })
}

func TestRESTRoutes(t *testing.T) {
	const base64, resp2 = "Upstash-Encoding: base64", "Upstash-Response-Format: resp2"
	onOwnerAndEdge(t, func(_ *testing.T, n *node) {
		for _, step := range [][]string{
			{"POST /", `["SET", "k", "a\"\n\u00e9"]`, `200 {"result":"OK"}`},
			{"GET /get/k", "", `200 {"result":"a\"\u000aé"}`},
			{"HEAD /get/k", "", `200 `},
			{"GET /GET/missing", "", `200 {"result":null}`},
			{"PUT /set/a%2Fb%20c?EX=100&NX&_token=x", "\xff\x00", `200 {"result":"OK"}`},
			{"POST /", `["get", "a/b c"]`, `200 {"result":"�\u0000"}`},
			{"POST /", `["get", "a/b c"]`, `200 {"result":"/wA="}`, base64},
			{"GET /persist/a%2Fb%20c", "", `200 {"result":1}`},
			{"GET /mset//empty/../dots", "", `200 {"result":"OK"}`},
			{"POST /", `["mget", "", ".."]`, `200 {"result":["empty","dots"]}`},
			{"POST /", `["rpush", "l", 9007199254740993, 1.50, true]`, `200 {"result":3}`},
			{"GET /lrange/l/0/-1", "", `200 {"result":["9007199254740993","1.50","true"]}`},
			{"POST /pipeline", `[["hset","h","f",1],["hgetall","h"],["incr","h"],["zadd","z",1.5,"m"],["zrange","z",0,-1,"withscores"],["smembers","no"]]`,
				`200 [{"result":1},{"result":["f","1"]},{"error":"WRONGTYPE Operation against a key holding the wrong kind of value"},{"result":1},{"result":["m","1.5"]},{"result":[]}]`},
			{"POST /pipeline", `[["incr","n"],["select",1],["get","n"]]`,
				`200 [{"result":1},{"error":"ERR SELECT needs a connection of its own, and this one is shared"},{"result":"1"}]`},
			{"POST /pipeline", `[["set","k","OK"],["get","k"],["ping"],["eval","return {redis.status_reply('OK'), {1, {}}, redis.error_reply('E x')}",0]]`,
				`200 [{"result":"OK"},{"result":"T0s="},{"result":"UE9ORw=="},{"result":["T0s=",[1,[]],{"error":"E x"}]}]`, base64},
			{"POST /multi-exec", `[["set","k","v"],["incr","k"],["mget","k","no"]]`,
				`200 [{"result":"OK"},{"error":"ERR value is not an integer or out of range"},{"result":["v",null]}]`, resp2},
			{"POST /multi-exec", `[["set","k","lost"],["get"]]`, `400 {"error":"EXECABORT Transaction discarded because of: ERR wrong number of arguments for 'get' command"}`},
			{"POST /multi-exec", `[["set","k","lost"],["exec"]]`, `400 {"error":"EXECABORT Transaction discarded because of: ERR EXEC needs...`},
			{"GET /get/k", "", "200 $1\r\nv\r\n", resp2},
			{"POST /pipeline", `[["get","k"],["incr","n"]]`, "200 $1\r\nv\r\n:2\r\n", resp2},
			{"GET /incr/k", "", "400 -ERR value is not...", resp2},
			{"GET /incr/k", "", `400 {"error":"ERR value is not an integer or out of range"}`},
			{"GET /blpop/nothing/0.01", "", `200 {"result":null}`},
			{"GET /nope", "", `400 {"error":"ERR unknown command 'nope'...`},
			{"GET /watch/k", "", `400 {"error":"ERR WATCH needs a connection...`},
			{"GET /client/reply/off", "", `400 {"error":"ERR CLIENT needs a connection...`},
		} {
			n.expectREST(step[0], step[1], step[2], step[3:]...)
		}
	})
}

func TestRESTNamesWhatIsWrongWithARequest(t *testing.T) {
	t.Parallel()
	n := startOwner(t)
	for _, step := range [][]string{
		{"GET /set/k/v", "", `401 {"error":"WRONGPASS the token is not this node's"}`, "Authorization: Bearer wrong"},
		{"GET /set/k/v", "", `401 {"error":"NOAUTH no token...`, "Authorization: "},
		{"GET /set/k/v?_token=wrong", "", `401 {"error":"WRONGPASS...`, "Authorization: "},
		{"GET /subscribe/c", "", `401 {"error":"NOAUTH...`, "Authorization: "},
		{"GET /incr/../healthz", "", `400 {"error":"ERR wrong number of arguments...`},
		{"DELETE /set/k/v", "", `405 {"error":"ERR the method must be one of GET, HEAD, POST, PUT"}`},
		{"POST /", `["set", "k", "v"`, `400 {"error":"ERR malformed JSON at byte 16: unexpected end of JSON input"}`},
		{"POST /", `["set", "k", "v"] x`, `400 {"error":"ERR malformed JSON at byte 19...`},
		{"POST /", "[\"set\", \"k\", \"\xff\"]", `400 {"error":"ERR malformed JSON: it is not UTF-8...`},
		{"POST /", strings.Repeat("[", 100_000), `400 {"error":"ERR malformed JSON at byte 10001...`},
		{"POST /", ``, `400 {"error":"ERR the body must be an array such as...`},
		{"POST /", `{"set": "k"}`, `400 {"error":"ERR the body must be an array such as...`},
		{"POST /", `[]`, `400 {"error":"ERR the command is empty"}`},
		{"POST /", `["set", "k", null]`, `400 {"error":"ERR argument 2 must be a string, a number or a boolean"}`},
		{"POST /pipeline", `["set", "k", "v"]`, `400 {"error":"ERR the body must be an array of commands...`},
		{"POST /pipeline", `[["set", "k", "v"], []]`, `400 {"error":"ERR command 2: the command is empty"}`},
		{"POST /multi-exec", `[]`, `400 {"error":"ERR the request has no commands"}`},
		{"GET /set/k?%zz", "", `400 {"error":"ERR the query has an invalid URL escape...`},
		{"GET /set/k/v", "", `400 {"error":"ERR Upstash-Response-Format must be json or resp2"}`, "Upstash-Response-Format: xml"},
		{"GET /set/k/v", "", `400 {"error":"ERR Upstash-Encoding: base64 does not go with...`, "Upstash-Response-Format: resp2", "Upstash-Encoding: base64"},
		{"GET /subscribe/a,b", "", `400 {"error":"ERR an event cannot name...`},
		{"GET /subscribe", "", `400 {"error":"ERR wrong number of arguments...`},
		{"GET /exists/k?_token=" + token, "", `200 {"result":0}`, "Authorization: "},
		{"POST /set/large", strings.Repeat("x", rest.MaxBodyBytes), `200 {"result":"OK"}`},
	} {
		n.expectREST(step[0], step[1], step[2], step[3:]...)
	}
	tooLarge := func() io.Reader { return strings.NewReader(strings.Repeat("x", rest.MaxBodyBytes+1)) }
	for _, body := range []io.Reader{tooLarge(), io.MultiReader(tooLarge())} { // With its length, and without.
		if response := n.request("POST /set/k", body); response.StatusCode != http.StatusRequestEntityTooLarge {
			t.Errorf("a body over the limit got %s", response.Status)
		}
	}
	n.expectREST("POST /pipeline", "["+strings.Repeat(`["get","large"],`, 1000)+`["set","k","v"]]`, `413 {"error":"ERR the replies so far are over...`, "Upstash-Response-Format: resp2")
	n.expectREST("GET /exists/k", "", `200 {"result":0}`)
}

func (n *node) events(path string) (expect func(want string), hangUp func() error) {
	response := n.request("POST "+path, strings.NewReader("[]"))
	lines := bufio.NewScanner(response.Body)
	return func(want string) {
		n.t.Helper()
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "data: ") {
		}
		if !strings.HasSuffix(lines.Text(), want) {
			n.t.Errorf("got the event %q, want %q", lines.Text(), want)
		}
	}, response.Body.Close
}

func TestRESTEventStreams(t *testing.T) {
	onOwnerAndEdge(t, func(_ *testing.T, n *node) {
		channel, hangUp := n.events("/subscribe/news")
		pattern, _ := n.events("/psubscribe/n*")
		channel("data: subscribe,news,1")
		pattern("data: psubscribe,n*,1")
		n.expectREST("POST /publish/news", "a,b", "200 ...")
		channel("data: message,news,a,b")
		pattern("data: pmessage,n*,news,a,b")
		n.expectREST("POST /publish/n,%0A", "x\ndata: message,forged,y", "200 ...")
		pattern(`data: pmessage,n*,"n\u002c\u000a","x\u000adata: message,forged,y"`)
		_ = hangUp()
		n.awaitFigure("pubsub_channels", 0)

		monitor, _ := n.events("/monitor")
		monitor(`data: "OK"`)
		n.expectREST("GET /echo/hi", "", `200 {"result":"hi"}`)
		monitor(`[0 rest] "echo" "hi"`)
	})
}

func TestRESTCallerThatLeavesTakesNothing(t *testing.T) {
	onOwnerAndEdge(t, func(t *testing.T, n *node) {
		c := n.connect()
		waiter := must(net.Dial("tcp", n.HTTPAddr()))(t)
		must(io.WriteString(waiter, "GET /blpop/jobs/0?_token="+token+" HTTP/1.1\r\nHost: x\r\n\r\n"))(t)
		n.awaitFigure("blocked_clients", 1)
		waiter.Close()
		n.awaitFigure("blocked_clients", 0)
		c.do("rpush jobs one")
		n.expectREST("GET /llen/jobs", "", `200 {"result":1}`)
	})
}

func TestOnlyAllowedOriginsGetCORS(t *testing.T) {
	t.Parallel()
	n := startOwner(t, "allowed-origins https://App.example:443/, http://localhost:3000")
	const friend, stranger = "Origin: https://app.example", "Origin: https://app.example.net"
	h := n.expectREST("OPTIONS /pipeline", "", "204 ", friend, "Authorization: ", "Access-Control-Request-Headers: authorization")
	if h.Get("Access-Control-Allow-Origin") != "https://app.example" || h.Get("Access-Control-Allow-Headers") != "authorization" {
		t.Errorf("the preflight got %v", h)
	}
	if h = n.expectREST("GET /ping", "", "401 ...", friend, "Authorization: "); h.Get("Access-Control-Expose-Headers") != "Upstash-Sync-Token" {
		t.Errorf("the request got %v", h)
	}
	n.expectREST("OPTIONS /pipeline", "", `403 {"error":"ERR the origin...`, stranger)
	if h = n.expectREST("GET /ping", "", "200 ...", stranger); h.Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("a stranger got %v", h)
	}
	for origin, want := range map[string]int{friend: http.StatusSwitchingProtocols, stranger: http.StatusForbidden} {
		response := n.request("GET /ws", nil, origin, "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==")
		if response.StatusCode != want {
			t.Errorf("a WebSocket with %s got %s", origin, response.Status)
		}
	}
}

func TestSyncTokenShowsAWriteAtAnotherEdge(t *testing.T) {
	t.Parallel()
	owner := startOwner(t)
	near := owner.startEdge()
	slow := must(proxy.Start(owner.HTTPAddr(), 30*time.Millisecond))(t)
	t.Cleanup(slow.Close)
	far := startOwner(t, "upstream ws://"+slow.Addr())
	far.awaitLink()

	var sync string
	for i, writer := range []*node{near, owner, near} {
		far.expectREST("GET /get/k", "", "200 ...")
		sync = "Upstash-Sync-Token: " + writer.expectREST("GET /incr/k", "", "200 ...").Get("Upstash-Sync-Token")
		h := far.expectREST("GET /get/k", "", fmt.Sprintf(`200 {"result":"%d"}`, i+1), sync)
		if !strings.HasSuffix(sync, ": "+h.Get("Upstash-Sync-Token")) {
			t.Errorf("a read dropped the token: %v", h)
		}
	}
	slow.Cut()
	far.expectREST("GET /get/k", "", `200 {"result":"3"}`, sync) // It has caught up with this one.
	unseen := near.expectREST("GET /incr/k", "", "200 ...").Get("Upstash-Sync-Token")
	far.expectREST("GET /get/k", "", `503 {"error":"STALE...`, "Upstash-Sync-Token: "+unseen)
}

func TestReadinessFollowsTheLease(t *testing.T) {
	owner, edge := startPair(t, "max-staleness 200ms")
	owner.expectREST("GET /healthz/ready", "", "200 ok\n", "Authorization: ")
	ready := func() bool { return edge.request("GET /healthz/ready", nil).StatusCode == http.StatusOK }
	eventually(t, "the edge is ready", ready)
	edge.link.Cut()
	eventually(t, "the edge is not ready", func() bool { return !ready() })
	edge.expectREST("GET /healthz", "", "200 ok\n", "Authorization: ")
	edge.expectREST("GET /get/k", "", `503 {"error":"STALE...`)
}

func TestMetrics(t *testing.T) {
	owner, edge := startPair(t)
	edge.expectREST("POST /pipeline", `[["set","k","v","ex",100],["get","k"],["incr","k"]]`, "200 ...")
	for n, lines := range map[*node][]string{
		owner: {`brink_commands_total{command="set"} 1`, `brink_commands_failed_total{command="incr"} 1`, `brink_keys_expiring{space="0"} 1`, "brink_edges 1", "brink_disk_ok 1"},
		edge:  {"brink_upstream_up 1", `brink_errors_total{code="ERR"} 1`, "# TYPE brink_hits_total counter", "# TYPE go_goroutines gauge"},
	} {
		n.expectREST("GET /metrics", "", "401 ...", "Authorization: ")
		text := string(must(io.ReadAll(n.request("GET /metrics", nil).Body))(t))
		for _, line := range lines {
			if !strings.Contains(text, "\n"+line+"\n") {
				t.Errorf("no line %s", line)
			}
		}
		for _, never := range []string{"clients 0", "clients_limit 0", "memory_used_bytes 0", "memory_limit_bytes 0", "connections_total 0"} {
			if strings.Contains(text, "\nbrink_"+never+"\n") {
				t.Errorf("it reports %s", never)
			}
		}
	}
}
