//go:build unix

package chaos_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	socket "github.com/brinkcache/brink/edge/client"
)

const (
	// staleness is the edge's bound. It is short, so that faults outlast it.
	staleness = 400 * time.Millisecond
	// doorPatience outlasts a door's own wait for a successor, so its clients see what becomes of the writes that it sends again.
	doorPatience = 6 * time.Second
)

// A door is a way in that is never redirected. It runs a command, and returns the reply as text.
type door func(words ...any) (string, outcome)

// visitors returns the clients of the doors, each to be run once.
func (w *world) visitors() []func(*client, context.Context) {
	visit := func(name string, lag time.Duration, open func(*client, context.Context) door) func(*client, context.Context) {
		w.unanswered.Add(1)
		return func(c *client, ctx context.Context) {
			c.patience, c.lag = doorPatience, lag
			c.visit(ctx, name, open(c, ctx))
		}
	}
	return []func(*client, context.Context){
		func(c *client, ctx context.Context) {
			c.lag = staleness
			c.haunt(ctx, w.edge)
		},
		visit("RESP-at-the-edge", staleness, func(c *client, _ context.Context) door { return c.overRESP(w.edge) }),
		visit("WebSocket-at-the-edge", staleness, func(c *client, ctx context.Context) door { return c.overSocket(ctx, w.edge) }),
		visit("WebSocket-at-a-node", 0, func(c *client, ctx context.Context) door { return c.overSocket(ctx, w.nodes...) }),
		visit("REST", staleness, func(c *client, ctx context.Context) door {
			return c.overREST(ctx, append(slices.Clone(w.nodes), w.edge))
		}),
	}
}

// visit reads and writes through a door.
func (c *client) visit(ctx context.Context, name string, through door) {
	answered := sync.OnceFunc(func() { c.unanswered.Add(-1) })
	for count := 0; ctx.Err() == nil; count++ {
		tag, value, called := c.dice.IntN(tags), fmt.Sprint(name, "-", count), c.history.clock()
		switch c.dice.IntN(3) {
		case 0:
			read, how := through("GET", register(tag))
			c.history.noteAccess(access{key: register(tag), value: read}, called-int64(c.lag), how)
		case 1:
			_, how := through("RPUSH", list(tag), value)
			if c.history.notePush(list(tag), value, how); how == acknowledged {
				answered()
			}
		default:
			_, how := through("EVAL", setAndPush, 2, register(tag), list(tag), value)
			c.history.noteAccess(access{register(tag), value, true}, called, how)
			c.history.notePush(list(tag), value, how)
		}
		time.Sleep(pace)
	}
}

// strandEdge leaves the edge with a primary that is replaced, and with no one to tell it so. The other
// clients stop first: a write that the primary could never release would hold up its leases too.
func (w *world) strandEdge() {
	const tag, value = 0, "from-the-successor"
	w.stopClients()
	s, c, ctx := w.sceneOf(w.recover(), tag), w.newClient(0), w.within(recoveryLimit)
	defer c.close()
	c.lag = staleness
	read := func() outcome {
		time.Sleep(staleness / 4) // The checker tries every order of the reads that overlap.
		called := w.history.clock()
		reply, how := c.send(w.edge, "GET", register(tag))
		c.noteRead(tag, called, reply, how)
		return how
	}
	for read() != acknowledged && ctx.Err() == nil {
	}
	w.block([]*node{w.linkers}, s.others)
	w.block(s.others, []*node{w.linkers})
	isolation.strike(w, s)
	defer w.heal()
	for i, how := 0, refused; how != acknowledged; i++ {
		if time.Sleep(pace); ctx.Err() != nil {
			w.t.Fatal("no successor has taken a write")
		}
		called, write := w.history.clock(), access{register(tag), fmt.Sprint(value, i), true}
		_, how = c.send(s.group[1+i%replicas], "SET", write.key, write.value)
		w.history.noteAccess(write, called, how)
	}
	for end := time.Now().Add(2 * staleness); time.Now().Before(end); {
		read()
	}
}

func (c *client) overRESP(n *node) door {
	return func(words ...any) (string, outcome) {
		reply, how := c.send(n, words...)
		text, _ := reply.Text()
		return text, how
	}
}

// judge says what an error of a door means. One that a client has made itself has no code.
func (c *client) judge(words []any, err error) outcome {
	code, _, _ := strings.Cut(err.Error(), " ")
	switch {
	case code == "TRYAGAIN" || code == "STALE" || code == "CLUSTERDOWN":
		return refused
	case code != "UNKNOWN" && code == strings.ToUpper(code):
		c.t.Errorf("%v: %v", words, err)
	}
	return unknown
}

func (c *client) overSocket(ctx context.Context, nodes ...*node) door {
	var urls []string
	for _, n := range nodes {
		urls = append(urls, n.url)
	}
	conn, err := socket.Dial(ctx, strings.Join(urls, ","), socket.Options{Token: token})
	if err != nil && ctx.Err() != nil {
		return func(...any) (string, outcome) { return "", refused }
	} else if err != nil { // The first fault may strike at once.
		time.Sleep(patience)
		return c.overSocket(ctx, nodes...)
	}
	c.t.Cleanup(conn.Close)
	return func(words ...any) (string, outcome) {
		call, cancel := context.WithTimeout(ctx, c.patience)
		defer cancel()
		reply := conn.Do(call, words...)
		if reply.Err() != nil {
			return "", c.judge(words, reply.Err())
		}
		text, _ := reply.Text()
		return text, acknowledged
	}
}

// overREST sends each write under an Idempotency-Key to any of the nodes, until two have answered. They must agree.
func (c *client) overREST(ctx context.Context, nodes []*node) door {
	web := &http.Client{Transport: &http.Transport{}, Timeout: patience}
	c.t.Cleanup(web.CloseIdleConnections)
	post := func(key string, words []any) (string, outcome) {
		body, _ := json.Marshal(words)
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http"+strings.TrimPrefix(nodes[c.dice.IntN(len(nodes))].url, "ws"), bytes.NewReader(body))
		if request.Header.Set("Authorization", "Bearer "+token); key != "" {
			request.Header.Set("Idempotency-Key", key)
		}
		response, err := web.Do(request)
		if err != nil {
			return "", unknown
		}
		defer response.Body.Close()
		reply := struct {
			Result any
			Error  string
		}{}
		switch {
		case json.NewDecoder(response.Body).Decode(&reply) != nil:
			return "", unknown
		case reply.Error != "":
			return "", c.judge(words, errors.New(reply.Error))
		case reply.Result == nil:
			return "", acknowledged
		}
		return fmt.Sprint(reply.Result), acknowledged
	}
	return func(words ...any) (first string, how outcome) {
		if words[0] == "GET" {
			return post("", words)
		}
		for key := fmt.Sprint(words[len(words)-1]); ctx.Err() == nil; time.Sleep(pace) {
			switch reply, now := post(key, words); {
			case how != acknowledged:
				first, how = reply, max(how, now)
			case now == acknowledged:
				if reply != first {
					c.t.Errorf("%v got %s, and its retry %s", words, first, reply)
				}
				return first, how
			}
		}
		return first, how
	}
}
