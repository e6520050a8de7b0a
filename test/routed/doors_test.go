// Package routed tests edges, and the doors that never redirect, against clusters whose slots move and whose nodes fail.
package routed

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/brinkcache/brink/edge/client"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/command"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // The tests mostly wait for elections and leases.
	goleak.VerifyTestMain(m)
}

// patience ends a test that would otherwise hang. Nothing should come near it.
const patience = 30 * time.Second

// With two groups, the keys with the first tag start in the first group, and those with the second in the other.
const low, high = "{b}", "{a}"

func slotOf(key string) engine.Slot { return engine.SlotOf([]byte(key)) }

func slotsOf(key string) topology.Slots {
	return topology.Slots{First: slotOf(key), End: slotOf(key) + 1}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func startCluster(t *testing.T, options clustertest.Options) *clustertest.Cluster {
	t.Parallel()
	return clustertest.Start(t, options)
}

func startNode(t *testing.T, settings host.Settings) *host.Node {
	t.Helper()
	named := host.Settings{"port": "0", "http-port": "0", "token": clustertest.Token}
	maps.Copy(named, settings)
	n := must(host.Embed(named, slog.New(slog.NewTextHandler(t.Output(), nil)).With("upstream", settings["upstream"])))(t)
	t.Cleanup(n.Close)
	return n
}

// startEdge returns an edge that has reached all its owners, and has their max-staleness.
func startEdge(t *testing.T, upstream string) *host.Node {
	t.Helper()
	edge := startNode(t, host.Settings{"upstream": upstream, "max-staleness": "1h"})
	eventually(t, "the edge is linked", func() bool { return edge.Do(t.Context(), "dbsize").Err() == nil })
	return edge
}

func figure(t *testing.T, n *host.Node, name string) int {
	t.Helper()
	info := must(n.Do(t.Context(), "info", "edge").Text())(t)
	return must(strconv.Atoi(regexp.MustCompile(`(?m)^` + name + `:(\d+)`).FindStringSubmatch(info)[1]))(t)
}

// A door runs pipelines, with · for a space inside a word and ¶ for a new line. It shows replies as fmt does, and an error behind a dash.
type door struct {
	t    *testing.T
	name string
	run  func(commands [][]any) []string
}

func (d door) pipeline(lines ...string) []string {
	var commands [][]any
	for _, line := range lines {
		var words []any
		for word := range strings.FieldsSeq(line) {
			words = append(words, strings.NewReplacer("·", " ", "¶", "\n").Replace(word))
		}
		commands = append(commands, words)
	}
	return d.run(commands)
}

func (d door) do(line string) string { return d.pipeline(line)[0] }

// matches takes a want that ends in ... as a prefix.
func matches(got, want string) bool {
	prefix, open := strings.CutSuffix(want, "...")
	return got == want || open && strings.HasPrefix(got, prefix)
}

func (d door) expect(line, want string) {
	d.t.Helper()
	if got := d.do(line); !matches(got, want) {
		d.t.Fatalf("%s: %.80s\n got %.300s\nwant %.300s", d.name, line, got, want)
	}
}

func (d door) await(line, want string) {
	d.t.Helper()
	eventually(d.t, d.name+" answers "+line+" with "+want, func() bool { return matches(d.do(line), want) })
}

func show(value any, err error) string {
	if err != nil && err != redis.Nil { //nolint:errorlint // It is never wrapped.
		return "-" + err.Error()
	}
	return fmt.Sprint(value)
}

func dialRESP(t *testing.T, n *host.Node) *redis.Client {
	c := redis.NewClient(&redis.Options{Addr: n.Addr(), Password: clustertest.Token, Protocol: 2, MaxRetries: -1, PoolSize: 1, ReadTimeout: patience})
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func overRESP(t *testing.T, n *host.Node) door {
	c := dialRESP(t, n)
	return door{t, "RESP", func(commands [][]any) (replies []string) {
		p := c.Pipeline()
		var sent []*redis.Cmd
		for _, words := range commands {
			sent = append(sent, p.Do(t.Context(), words...))
		}
		_, _ = p.Exec(t.Context())
		for _, cmd := range sent {
			replies = append(replies, show(cmd.Result()))
		}
		return replies
	}}
}

func showValue(v command.Value) string {
	if list, err := v.List(); err == nil {
		var shown []string
		for _, item := range list {
			shown = append(shown, showValue(item))
		}
		return fmt.Sprint(shown)
	}
	if number, err := v.Int(); err == nil {
		return show(number, nil)
	}
	if v.Kind() == command.Null {
		return show(nil, nil)
	}
	return show(v.Text())
}

func over(t *testing.T, name string, pipeline func(context.Context, ...[]any) []command.Value) door {
	return door{t, name, func(commands [][]any) (replies []string) {
		for _, v := range pipeline(t.Context(), commands...) {
			replies = append(replies, showValue(v))
		}
		return replies
	}}
}

func dialSocket(t *testing.T, n *host.Node) *client.Client {
	c := must(client.Dial(t.Context(), n.WebSocketURL(), client.Options{Token: clustertest.Token}))(t)
	t.Cleanup(c.Close)
	return c
}

func overSocket(t *testing.T, n *host.Node) door {
	return over(t, "WebSocket", dialSocket(t, n).Pipeline)
}
func embedded(t *testing.T, n *host.Node) door { return over(t, "embedded", n.Pipeline) }

// overREST sends the headers with each request, and keeps the latest sync token among them.
func overREST(t *testing.T, n *host.Node, headers http.Header) door {
	const syncToken = "Upstash-Sync-Token"
	c := &http.Client{Transport: &http.Transport{}}
	t.Cleanup(c.CloseIdleConnections)
	headers.Set("Authorization", "Bearer "+clustertest.Token)
	return door{t, "REST", func(commands [][]any) (replies []string) {
		body, _ := json.Marshal(commands)
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+n.HTTPAddr()+"/pipeline", bytes.NewReader(body))
		request.Header = headers.Clone()
		results := make([]struct {
			Result any
			Error  string
		}, len(commands))
		response, err := c.Do(request)
		if err == nil {
			defer response.Body.Close()
			headers.Set(syncToken, response.Header.Get(syncToken))
			decoder := json.NewDecoder(response.Body)
			decoder.UseNumber()
			err = decoder.Decode(&results)
		}
		for _, r := range results {
			if r.Error != "" {
				replies = append(replies, "-"+r.Error)
			} else {
				replies = append(replies, show(r.Result, err))
			}
		}
		return replies
	}}
}

func (d door) at(place string) door {
	d.name += " at " + place
	return d
}

// allDoors returns those that never redirect: of two nodes of a cluster, of an edge, and of an edge below that.
func allDoors(t *testing.T, first, second *clustertest.Node) []door {
	edge := startEdge(t, first.URL)
	far := startEdge(t, edge.WebSocketURL())
	return []door{
		overRESP(t, edge).at("an edge"), overREST(t, edge, http.Header{}).at("an edge"), overRESP(t, far).at("a far edge"),
		overREST(t, first.Node, http.Header{}).at("the first node"), overSocket(t, first.Node).at("the first node"),
		overSocket(t, second.Node).at("the second node"), embedded(t, second.Node).at("the second node"),
	}
}
