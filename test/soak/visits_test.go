//go:build linux

package soak_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/client"
	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

// keys bounds the data, so that whatever else grows is a leak. Other names are never used twice.
const keys = 200

func anyKey(kind string) string { return fmt.Sprint(kind, ":", rand.N(keys)) }
func newName() string           { return fmt.Sprint("once:", rand.Uint64()) }

func anyCommand() []any {
	value := strings.Repeat("v", 1<<rand.N(12))
	all := [][]any{
		{"GET", anyKey("string")}, {"SET", anyKey("string"), value}, {"DEL", anyKey("string")},
		{"SET", newName(), value, "PX", 500}, {"INCR", anyKey("count")},
		{"HSET", anyKey("hash"), rand.N(4), value}, {"HGETALL", anyKey("hash")},
		{"ZADD", anyKey("zset"), rand.N(100), rand.N(4)}, {"ZRANGE", anyKey("zset"), 0, -1},
		{"XADD", fmt.Sprint("stream:", rand.N(4)), "MAXLEN", 100, "*", "f", value},
		{"PUBLISH", fmt.Sprint("channel:", rand.N(4)), value},
		{"QUOTA", fmt.Sprint("quota:", rand.N(4)), 1000, 2000}, {"QUOTA", newName(), 5, 500}, {"CLAIM", newName(), 50, 1},
		{"EVAL", "local t = cjson.decode(ARGV[1]) return redis.call('INCRBY', KEYS[1], t.n)", 1, anyKey("count"), `{"n":2}`},
	}
	return all[rand.N(len(all))]
}

// A visit is one client's whole life. It returns how many commands were answered without an error.
type visit func(ctx context.Context, at address) int

type address struct{ resp, http string }

func addressOf(n *host.Node) address { return address{n.Addr(), n.HTTPAddr()} }

var visits = []visit{overRESP, overWebSocket, overREST}

// overRESP hangs up in the middle of whatever it does last.
func overRESP(ctx context.Context, at address) int {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", at.resp)
	if err != nil {
		return 0
	}
	defer conn.Close()
	requests := []byte("HELLO 3 AUTH default " + clustertest.Token + "\r\nCLIENT TRACKING ON\r\n")
	for range 50 {
		words := anyCommand()
		requests = fmt.Appendf(requests, "*%d\r\n", len(words))
		for _, word := range words {
			requests = fmt.Appendf(requests, "$%d\r\n%v\r\n", len(fmt.Sprint(word)), word)
		}
	}
	endings := []string{
		"BLPOP %s 0", "XREAD BLOCK 0 STREAMS %s $", "SUBSCRIBE channel:0 %s", "PSUBSCRIBE %s*", "WATCH %s\r\nMULTI", "MONITOR\r\nECHO %s",
		"EVAL \"return '%s'\" 0", "WAIT 5 0\r\nECHO %s", "*2\r\n$4\r\nECHO\r\n$9000\r\n%s",
	}
	_, _ = conn.Write(fmt.Appendf(requests, endings[rand.N(len(endings))]+"\r\n", newName()))
	_ = conn.SetDeadline(time.Now().Add(100 * time.Millisecond))
	replies, _ := io.ReadAll(conn)
	return strings.Count(string(replies), "\r\n:") + strings.Count(string(replies), "\r\n+OK")
}

func overWebSocket(ctx context.Context, at address) (answered int) {
	c, err := client.Dial(ctx, "ws://"+at.http, client.Options{Token: clustertest.Token, NearCacheBytes: rand.N(2) << 20})
	if err != nil {
		return 0
	}
	defer c.Close()
	for range 20 {
		answered += count(c.Do(ctx, anyCommand()...))
	}
	ctx, leave := context.WithTimeout(ctx, 100*time.Millisecond)
	defer leave()
	switch rand.N(4) {
	case 0:
		for range c.Follow(ctx, []string{"stream:0", newName()}[rand.N(2)], "$") {
			answered++
		}
	case 1:
		for value := range c.Watch(ctx, "HGETALL", anyKey("hash")) {
			answered += count(value)
		}
	case 2:
		if s, err := c.Subscribe(ctx, "channel:0", newName()); err == nil {
			_, _ = s.Next(ctx)
		}
	default:
		c.Do(ctx, "BLPOP", newName(), 0)
	}
	return answered
}

func count(reply command.Value) int {
	if reply.Err() != nil {
		return 0
	}
	return 1
}

func overREST(ctx context.Context, at address) (answered int) {
	web := &http.Client{Transport: new(http.Transport)}
	defer web.CloseIdleConnections()
	for _, path := range []string{"/get/" + anyKey("string"), "/set/" + anyKey("string") + "/v", "/incr/" + anyKey("count"), "/metrics", "/ui/"} {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+at.http+path, nil)
		request.Header.Set("Authorization", "Bearer "+clustertest.Token)
		if response, err := web.Do(request); err == nil {
			if _, _ = io.Copy(io.Discard, response.Body); response.StatusCode == http.StatusOK {
				answered++
			}
			_ = response.Body.Close()
		}
	}
	return answered
}
