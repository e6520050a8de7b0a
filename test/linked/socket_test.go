package linked

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/brinkcache/brink/edge/wsdoor"
)

var subprotocols = []string{"brink.v1", "brink.v1.json"}

// A socket is a WebSocket client that shares no code with the node. Tests write
// its frames as JSON with ' for ", whatever the subprotocol.
type socket struct {
	t        *testing.T
	ws       *websocket.Conn
	frames   []string
	messages int
}

func (n *node) dial(subprotocol string) *socket {
	n.t.Helper()
	ws, _, err := websocket.Dial(n.t.Context(), n.WebSocketURL(), &websocket.DialOptions{Subprotocols: []string{subprotocol}})
	if err != nil {
		n.t.Fatal(err)
	}
	ws.SetReadLimit(-1)
	n.t.Cleanup(func() { _ = ws.CloseNow() })
	return &socket{t: n.t, ws: ws}
}

func (n *node) open(subprotocol string) *socket {
	n.t.Helper()
	s := n.dial(subprotocol)
	s.send(`['hello',0,{'token':'` + token + `'}]`)
	s.expect(`['ok',0,{'server':'brink'...`)
	return s
}

func (s *socket) isJSON() bool { return s.ws.Subprotocol() == "brink.v1.json" }

// send writes frames as one message.
func (s *socket) send(frames ...string) {
	s.t.Helper()
	text := strings.ReplaceAll(strings.Join(frames, "\n"), "'", `"`)
	if s.isJSON() {
		s.sendBytes([]byte(text))
		return
	}
	var message bytes.Buffer
	encoder := msgpack.NewEncoder(&message)
	encoder.UseCompactFloats(true) // Whole numbers become integers.
	for line := range strings.Lines(text) {
		var frame any
		if err := json.Unmarshal([]byte(line), &frame); err != nil {
			s.t.Fatal(err)
		}
		must(0, encoder.Encode(frame))(s.t)
	}
	s.sendBytes(message.Bytes())
}

func (s *socket) sendBytes(message []byte) {
	s.t.Helper()
	kind := websocket.MessageBinary
	if s.isJSON() {
		kind = websocket.MessageText
	}
	must(0, s.ws.Write(s.t.Context(), kind, message))(s.t)
}

func (s *socket) readMessage() ([]byte, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	_, message, err := s.ws.Read(ctx)
	s.messages++
	return message, err
}

func (s *socket) read() string {
	s.t.Helper()
	if len(s.frames) == 0 {
		message := must(s.readMessage())(s.t)
		if s.isJSON() {
			s.frames = strings.Split(strings.TrimSuffix(string(message), "\n"), "\n")
		}
		for source := bytes.NewReader(message); !s.isJSON() && source.Len() > 0; {
			frame := must(msgpack.NewDecoder(source).DecodeInterface())(s.t)
			s.frames = append(s.frames, string(must(json.Marshal(frame))(s.t)))
		}
	}
	frame := s.frames[0]
	s.frames = s.frames[1:]
	return strings.ReplaceAll(frame, `"`, "'")
}

func (s *socket) expect(wants ...string) {
	s.t.Helper()
	for _, want := range wants {
		if got := s.read(); !matches(got, want) {
			s.t.Fatalf("got %.200s\nwant %.200s", got, want)
		}
	}
}

// expectQuiet checks that nothing comes before the answer to a ping.
func (s *socket) expectQuiet() {
	s.t.Helper()
	s.send(`['call',999,['dbsize']]`)
	s.expect(`['ok',999,...`)
}

func (s *socket) expectClosed(status websocket.StatusCode) {
	s.t.Helper()
	if message, err := s.readMessage(); websocket.CloseStatus(err) != status {
		s.t.Fatalf("got %q and %v, want the status %v", message, err, status)
	}
}

// everywhere runs a test at an owner, an edge, and an edge's edge, in each subprotocol.
func everywhere(t *testing.T, test func(t *testing.T, owner, n *node, subprotocol string)) {
	t.Parallel()
	for depth := range 3 {
		for _, subprotocol := range subprotocols {
			t.Run(fmt.Sprint(depth, " hops, ", subprotocol), func(t *testing.T) {
				owner := startOwner(t)
				n := owner
				for range depth {
					n = n.startEdge()
				}
				test(t, owner, n, subprotocol)
			})
		}
	}
}

func TestCalls(t *testing.T) {
	everywhere(t, func(_ *testing.T, _, n *node, subprotocol string) {
		s := n.open(subprotocol)
		s.send(`['call',1,['SET','k',5]]`, `['call',2,['get','k'],'a later addition']`, `['call',3,['get','none']]`,
			`['call',4,['zadd','z',1.5,'m']]`, `['call',5,['zscore','z','m']]`, `['call',6,['hset','h','f','v']]`, `['call',7,['hgetall','h']]`,
			`['call',8,['incr','h']]`, `['call',9,['multi']]`, `['call',10,['incr','k']]`, `['call',11,['exec']]`,
			`['call',12,[]]`, `['call',13,['get',true]]`, `['shout',14]`, `['call',15,['subscribe','a']]`, `['call',16,['publish','a','b']]`)
		s.expect(`['ok',1,'OK']`, `['ok',2,'5']`, `['ok',3,null]`, `['ok',4,1]`, `['ok',5,1.5]`, `['ok',6,1]`, `['ok',7,{'f':'v'}]`,
			`['err',8,'WRONGTYPE...`, `['ok',9,'OK']`, `['ok',10,'QUEUED']`, `['ok',11,[6]]`,
			`['err',12,'ERR malformed call frame: the command is empty']`, `['err',13,'ERR malformed call frame: expected a string or a number']`,
			`['err',14,'ERR unknown frame...`, `['push',0,['subscribe','a',1]]`, `['ok',15,null]`)
		if got := s.read() + s.read(); !strings.Contains(got, `['ok',16,1]`) || !strings.Contains(got, `['push',0,['message','a','b']]`) {
			s.t.Errorf("got %s", got)
		}
	})
}

func TestCancelledCallTakesNothing(t *testing.T) {
	everywhere(t, func(_ *testing.T, owner, n *node, subprotocol string) {
		s := n.open(subprotocol)
		s.send(`['call',1,['blpop','jobs',0]]`, `['call',2,['ping']]`)
		owner.awaitFigure("blocked_clients", 1)
		s.send(`['cancel',1]`)
		s.expect(`['ok',2,'PONG']`)
		s.send(`['call',3,['blpop','jobs',0]]`)
		owner.awaitFigure("blocked_clients", 1)
		_ = s.ws.CloseNow()
		owner.awaitFigure("blocked_clients", 0)
		owner.connect("rpush jobs a").expect("llen jobs", "1")
	})
}

func TestMessagesThatQueueNothingAreNotHeldBehindAWait(t *testing.T) {
	t.Parallel()
	s := startOwner(t).open("brink.v1")
	s.send(`['call',1,['blpop','jobs',0]]`, `['call',2,['ping']]`)
	for range 4 { // Together they are more than may be queued.
		s.send(`['ping',3,'` + strings.Repeat("x", 400<<10) + `']`)
		s.expect(`['ok',3]`)
	}
	s.send(`['cancel',1]`)
	s.expect(`['ok',2,'PONG']`)
}

func TestCallsMayShareTheHellosMessage(t *testing.T) {
	t.Parallel()
	s := startOwner(t).dial("brink.v1")
	s.send(`['hello',1,{'token':'`+token+`','later':[1]}]`, `['call',2,['ping']]`, `['call',3,['ping']]`)
	s.expect(`['ok',1,...`, `['ok',2,'PONG']`, `['ok',3,'PONG']`)
	if s.messages != 2 {
		t.Errorf("the answers took %d messages", s.messages)
	}
}

func TestStrangersAreRefused(t *testing.T) {
	t.Parallel()
	n := startOwner(t, "token ")
	for _, subprotocol := range subprotocols {
		for frame, want := range map[string]string{
			`['hello',1,{'token':'wrong'}]`: `['err',1,'WRONGPASS...`,
			`['hello',1,{'token':''}]`:      `['err',1,'WRONGPASS...`,
			`['hello',1,{'edge':true}]`:     `['err',1,...`,
			`['call',1,['set','k','v']]`:    `['err',1,'NOAUTH...`,
			`['hello',1,'token']`:           `['err',1,'ERR malformed frame: expected a map']`,
			`['hello',1,{'token':'` + strings.Repeat("x", wsdoor.MaxHelloBytes) + `'}]`: `['err',0,'ERR the message is too large...`,
		} {
			s := n.dial(subprotocol)
			s.send(frame)
			s.expect(want)
			s.expectClosed(websocket.StatusPolicyViolation)
		}
	}
	s := n.dial("brink.v1")
	s.send(`['hello',1,{'token':'`+n.Token()+`'}]`, `['call',2,['dbsize']]`)
	s.expect(`['ok',1,...`, `['ok',2,0]`)
}

func TestMalformedMessageEndsOnlyItsSocket(t *testing.T) {
	t.Parallel()
	n := startOwner(t)
	for subprotocol, messages := range map[string][]string{
		"brink.v1":      {"\xdd\xff\xff\xff\xff", "\xc1", "\x01", strings.Repeat("\x91", 100), "\x92\xa4call\xff"},
		"brink.v1.json": {"[", "{}", "nonsense", `["call","1",[]]`},
	} {
		for _, message := range messages {
			s := n.open(subprotocol)
			s.send(`['call',1,['ping']]`)
			s.sendBytes([]byte(message))
			s.expect(`['ok',1,'PONG']`, `['err',0,'ERR malformed frame: ...`)
			s.expectClosed(websocket.StatusPolicyViolation)
		}
	}
	n.open("brink.v1").expectQuiet()
}

func TestOriginAndHealth(t *testing.T) {
	t.Parallel()
	n := startOwner(t)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for origin, want := range map[string]int{"http://" + n.HTTPAddr(): http.StatusSwitchingProtocols, "https://example.com": http.StatusForbidden} {
		ws, response, err := websocket.Dial(t.Context(), n.WebSocketURL(), &websocket.DialOptions{HTTPClient: client, HTTPHeader: http.Header{"Origin": {origin}}})
		if err == nil {
			_ = ws.CloseNow()
		}
		if response.StatusCode != want {
			t.Errorf("from %s: %s", origin, response.Status)
		}
	}
	response := must(client.Get("http://" + n.HTTPAddr() + "/healthz"))(t)
	defer response.Body.Close()
	if body := must(io.ReadAll(response.Body))(t); string(body) != "ok\n" {
		t.Errorf("/healthz says %q", body)
	}
}

func TestClientThatDoesNotReadIsHeldBack(t *testing.T) {
	t.Parallel()
	const calls = 200
	n := startOwner(t)
	n.connect("setrange big 1000000 x")
	s := n.open("brink.v1.json")
	s.send(strings.Repeat("['call',1,['get','big']]\n", calls) + "['call',2,['ping']]")
	eventually(t, "it has started", func() bool { return n.figure("cmdstat_get") > 0 })
	n.open("brink.v1").expectQuiet()
	if ran := n.figure("cmdstat_get"); ran > calls/4 {
		t.Errorf("%d calls have run", ran)
	}
}

func TestSubscriberThatDoesNotReadIsDisconnected(t *testing.T) {
	t.Parallel()
	n := startOwner(t)
	s := n.open("brink.v1")
	s.send(`['call',1,['subscribe','news']]`)
	s.expect(`['push',...`, `['ok',1,null]`)
	n.connect().await("publish news "+strings.Repeat("x", 1<<20), "0")
}

func TestResumedSessionRepeatsNoWrite(t *testing.T) {
	everywhere(t, func(t *testing.T, owner, n *node, subprotocol string) {
		hello := func(more string) (*socket, map[string]any) {
			s := n.dial(subprotocol)
			s.send(`['hello',0,{'token':'` + token + `',` + more + `}]`)
			var answer []any
			must(0, json.Unmarshal([]byte(strings.ReplaceAll(s.read(), "'", `"`)), &answer))(t)
			return s, answer[2].(map[string]any)
		}
		s, first := hello(`'resumable':true`)
		s.send(`['call',1,['incr','n']]`)
		s.expect(`['ok',1,1]`)
		s.send(`['call',2,['incr','n']]`)
		owner.connect().await("get n", `"2"`)
		_ = s.ws.CloseNow()

		s, second := hello(fmt.Sprintf(`'session':'%s','received':1`, first["session"]))
		if second["session"] != first["session"] || second["received"] != 2.0 {
			t.Fatalf("%v, then %v", first, second)
		}
		s.send(`['ack',2]`, `['call',3,['incr','n']]`)
		s.expect(`['ok',2,2]`, `['ok',3,3]`)

		// What was acknowledged is gone, so this cannot resume.
		if _, third := hello(fmt.Sprintf(`'session':'%s','received':0`, first["session"])); third["session"] == first["session"] {
			t.Errorf("resumed as %v", third)
		}
	})
}
