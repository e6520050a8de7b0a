//go:build linux

package limits

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func httpLimits() []excess {
	const hello = `["hello",1,{"token":"` + token + `"}]`
	return []excess{
		{"URL and headers", "", post("/get/"+times(64<<10, "k"), ""), "431"},
		{"A REST body", "", post("/set/k", times(10<<20+1, "x")), "over the limit of 10485760 bytes"},
		{"A REST body", "", post("/", times(10<<20, "[")), "malformed JSON"},
		{"Replies to a REST pipeline", "", post("/pipeline", `[["set","k","`+times(1<<20, "x")+`"]`+times(10_000, `,["get","k"]`)+"]"), "413"},
		{"The first WebSocket message", "", messages(`["hello",1,{"token":"` + times(16<<10, "x") + `"}]`), "16384"},
		{"A frame", "", messages(hello, times(1<<20, "[")), "deep"},
		{"A frame", "", messages(hello, `["call",2,[1`+times(2<<20, ",1")+"]]"), "values"},
		{"Follows and watches of a socket", "", messages(hello, times(4100, `["follow",1#,"s","$"]`+"\n")), "4096"},
	}
}

func post(path, body string) sender {
	return func(t *testing.T, n *node) string {
		request, err := http.NewRequest(http.MethodPost, "http://"+n.http+path, strings.NewReader(body))
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := (&http.Client{Timeout: patience}).Do(request)
		must(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(io.LimitReader(response.Body, 1000))
		must(t, err)
		return fmt.Sprintf("%d %s", response.StatusCode, text)
	}
}

// messages sends JSON frames, and returns the first refusal.
func messages(all ...string) sender {
	return func(t *testing.T, n *node) string {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		socket, _, err := websocket.Dial(ctx, "ws://"+n.http+"/ws", &websocket.DialOptions{Subprotocols: []string{"brink.v1.json"}})
		must(t, err)
		defer func() { _ = socket.CloseNow() }()
		socket.SetReadLimit(-1)
		for _, message := range all {
			must(t, socket.Write(ctx, websocket.MessageText, []byte(message)))
		}
		for {
			_, answer, err := socket.Read(ctx)
			must(t, err)
			if _, refusal, found := strings.Cut(string(answer), `["err",`); found {
				return refusal
			}
		}
	}
}
