package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/runtime/host"
	"github.com/brinkcache/brink/test/clustertest"
	"github.com/brinkcache/brink/test/proxy"
)

var slotOfB = topology.Slots{First: slotB, End: slotB + 1}

func goRedis(t *testing.T, addr string) *redis.ClusterClient {
	client := redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: []string{addr}, Password: clustertest.Token, DialerRetries: 1, ReadTimeout: time.Minute, ClusterStateReloadInterval: 200 * time.Millisecond,
	})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestClusterClientsFollowMovesAndFailovers(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1, Settings: host.Settings{"replication": "sync"}})
	first := goRedis(t, c.Nodes[0].Addr())
	second, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{c.Nodes[0].Addr()}, Password: clustertest.Token})
	if err != nil || second.Mode() != rueidis.ClientModeCluster {
		t.Fatal("rueidis is not in cluster mode: ", err)
	}
	defer second.Close()
	counters := map[string]func() (int64, error){
		"go-redis": func() (int64, error) { return first.Incr(t.Context(), "{b}go-redis").Result() },
		"rueidis": func() (int64, error) {
			return second.Do(t.Context(), second.B().Incr().Key("{b}rueidis").Build()).AsInt64()
		},
	}
	cached := func(want string) {
		t.Helper()
		eventually(t, func() error {
			if got, err := second.DoCache(t.Context(), second.B().Get().Key("b").Cache(), time.Hour).ToString(); got != want {
				return fmt.Errorf("rueidis has cached %q, want %q: %w", got, want, err)
			}
			return nil
		})
	}
	first.Set(t.Context(), "b", "before", 0)
	cached("before")

	var counting sync.WaitGroup
	var done atomic.Bool
	counts := map[string]*int64{}
	for name, incr := range counters {
		count := new(int64)
		counts[name] = count
		counting.Go(func() {
			for ; !done.Load(); time.Sleep(time.Millisecond) {
				got, err := incr()
				if code, _, _ := strings.Cut(fmt.Sprint(err), " "); code == "TRYAGAIN" || code == "CLUSTERDOWN" { // The machine has stalled.
					continue
				}
				if *count++; got != *count {
					t.Errorf("%s counted %d, want %d: %v", name, got, *count, err)
					return
				}
			}
		})
	}
	func() {
		defer counting.Wait()
		defer done.Store(true)
		c.MoveTo(slotOfB, c.Nodes[1])
		c.HandOver(c.Nodes[3])
		c.Settle()
	}()
	first.Set(t.Context(), "b", "after", 0)
	cached("after")

	c.Nodes[3].Stop()
	for name, incr := range counters {
		var got int64
		eventually(t, func() (err error) { got, err = incr(); return err })
		if got != *counts[name]+1 {
			t.Errorf("after a crash, %s counted %d, want %d", name, got, *counts[name]+1)
		}
	}
}

func TestAClientThatSendsAskingIsServedByTheOwnerAlone(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 2})
	source, target := dial(t, c.Nodes[0].Node), dial(t, c.Nodes[1].Node)
	source.fill("{b}", 200)
	source.expect("SET b 0", "OK")
	ask := func() string {
		target.expect("ASKING", "OK")
		return target.say("INCR", "b")
	}
	m, moved := c.Map(), make(chan error, 1)
	go func(ctx context.Context) {
		_, err := c.Move(ctx, topology.Move{Slots: slotOfB, From: m.Groups[0].ID, To: m.Groups[1].ID})
		moved <- err
	}(c.Context())
	count := 0
	eventually(t, func() error {
		reply := ask()
		if strings.HasPrefix(reply, "-MOVED") {
			if source.say("INCR", "b") == fmt.Sprint(count+1) {
				count++
			}
			return errors.New(reply)
		} else if reply != fmt.Sprint(count+1) {
			t.Errorf("the target counted %s, want %d", reply, count+1)
		}
		return nil
	})
	if err := <-moved; err != nil {
		t.Fatal(err)
	}
}

func TestClientsAreSentToAdvertisedAddresses(t *testing.T) {
	t.Parallel()
	outside, err := proxy.Start("", 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(outside.Close)
	c := clustertest.Start(t, clustertest.Options{Groups: 1})
	door, err := proxy.Start("", 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(door.Close)
	hidden, err := host.Embed(host.Settings{
		"port": "0", "http-port": "0", "token": clustertest.Token, "cluster": "yes", "cluster-dir": t.TempDir(),
		"advertise": "ws://" + door.Addr(), "advertise-resp": outside.Addr(),
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hidden.Close)
	outside.Retarget(hidden.Addr())
	own := "ws://" + hidden.HTTPAddr()
	if err := c.Add(c.Context(), own, ""); err == nil || !strings.Contains(err.Error(), "cannot reach ws://"+door.Addr()) {
		t.Fatalf("with its advertised URL closed: %v", err)
	}
	door.Retarget(hidden.HTTPAddr())
	if err := c.Add(c.Context(), own, ""); err != nil {
		t.Fatal(err)
	}
	steps, err := c.PlanMove(c.Context(), slotOfB, own)
	if err = errors.Join(err, c.Take(c.Context(), steps)); err != nil {
		t.Fatal(err)
	}
	first := dial(t, c.Nodes[0].Node)
	first.await("GET b", "-MOVED 3300 "+outside.Addr())
	first.expect("CLUSTER NODES", "*"+outside.Addr()+"@*")
	if err := goRedis(t, c.Nodes[0].Addr()).Set(t.Context(), "b", "through NAT", 0).Err(); err != nil {
		t.Fatal(err)
	}
	dial(t, hidden).expect("GET b", "through NAT")
}

func TestMetricsDescribeTheCluster(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, clustertest.Options{Groups: 1, Replicas: 1})
	eventually(t, func() error {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+c.Nodes[0].HTTPAddr()+"/metrics", nil)
		request.Header.Set("Authorization", "Bearer "+clustertest.Token)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		for _, line := range []string{"cluster_ok 1", "cluster_nodes 2", "cluster_group_slots 16384", "cluster_serving 1", "cluster_slots_down 0", "replicas 1"} {
			if !strings.Contains(string(text), "\nbrink_"+line+"\n") {
				return fmt.Errorf("the metrics lack %s", line)
			}
		}
		return nil
	})
}
