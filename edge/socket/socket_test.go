package socket

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/brinkcache/brink/engine/spare"
	"github.com/coder/websocket"
)

func echo(w http.ResponseWriter, r *http.Request) {
	s, err := Accept(w, r)
	if err != nil {
		return
	}
	defer s.Close()
	for {
		message, err := s.Read()
		if err != nil || s.Send(message) != nil {
			return
		}
		spare.Give(message)
	}
}

func TestMessagesOfAnyLengthAndFragmentsCrossWhole(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		server, ctx := start(http.HandlerFunc(echo)), t.Context()
		defer server.Close()
		ws, _, err := websocket.Dial(ctx, server.URL, &websocket.DialOptions{HTTPClient: server.Client()})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = ws.CloseNow() }()
		ws.SetReadLimit(-1)
		var messages [][]byte
		random := rand.NewChaCha8([32]byte{})
		for range 4 {
			for _, length := range []int{0, 1, 7, 8, 15, 16, 17, 125, 126, 127, 250, 256, 4000, maxReadBytes, joinBytes + 1, 65535, 65536, 3, 1 << 20} {
				messages = append(messages, make([]byte, length))
				_, _ = random.Read(messages[len(messages)-1])
			}
		}
		go func() { // A failure shows as a missing echo.
			for i, message := range messages {
				if i%3 > 0 {
					_ = ws.Write(ctx, websocket.MessageBinary, message)
				} else if w, err := ws.Writer(ctx, websocket.MessageBinary); err == nil {
					_, _ = w.Write(message[:len(message)/2])
					_ = ws.Ping(ctx)
					_, _ = w.Write(message[len(message)/2:])
					_ = w.Close()
				}
			}
			_ = ws.Ping(ctx)
		}()
		for i, want := range messages {
			if _, got, err := ws.Read(ctx); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("message %d, of %d bytes, came back with %d: %v", i, len(want), len(got), err)
			}
		}
	}
}
