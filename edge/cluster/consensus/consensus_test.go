package consensus

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
)

// A voter is a Node whose disk hangs while it is locked, and that can lose its answer to a proposal.
type voter struct {
	*Node
	raft.LogStore
	disk        sync.RWMutex
	losesAnswer atomic.Bool
}

func (v *voter) StoreLogs(logs []*raft.Log) error {
	v.disk.RLock()
	defer v.disk.RUnlock()
	return v.LogStore.StoreLogs(logs)
}

func startVoter(t *testing.T, id string) *voter {
	v, server := new(voter), mesh.NewServer(id, func(string) bool { return true })
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, string(commit)) && v.losesAnswer.Swap(false) {
			w = httptest.NewRecorder()
		}
		server.ServeHTTP(w, r)
	}))
	config := Config{
		Self: mesh.Peer{ID: id, URL: strings.Replace(web.URL, "http", "ws", 1)}, Dir: t.TempDir(), Server: server,
		Client: mesh.NewClient(id, func() string { return "" }, nil), Log: slog.New(slog.DiscardHandler), OnChange: func() {},
	}
	var err error
	if v.Node, err = open(config, func(store raft.LogStore) raft.LogStore { v.LogStore = store; return v }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Close()
		v.Close()
		web.Close()
	})
	return v
}

func (v *voter) propose(t *testing.T, change topology.Change) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := v.Propose(ctx, change); err != nil {
		t.Fatal(err)
	}
}

// startVoters returns the nodes of a map in which only the first has slots. It is also Raft's only server so far.
func startVoters(t *testing.T, count int) (voters []*voter) {
	t.Parallel()
	m := &topology.Map{Ranges: []topology.Range{{Slots: topology.Slots{End: engine.Slots}, Group: "0"}}}
	for i := range count {
		id := fmt.Sprint(i)
		voters = append(voters, startVoter(t, id))
		m.Nodes = append(m.Nodes, topology.Node{ID: id, URL: voters[i].config.Self.URL, Group: id})
		m.Groups = append(m.Groups, topology.Group{ID: id, InSync: []topology.Member{{ID: id}}})
	}
	if err := voters[0].Bootstrap(); err != nil {
		t.Fatal(err)
	}
	voters[0].propose(t, topology.Change{Create: m})
	return voters
}

// reconcile returns the leader, once just the nodes of a map vote.
func reconcile(t *testing.T, voters []*voter, m *topology.Map) *voter {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		for _, v := range voters {
			if v.Leader() != v.config.Self.ID {
				continue
			}
			if more, _ := v.Reconcile(t.Context(), m, func(string) bool { return true }); !more {
				return v
			}
		}
	}
	t.Fatal("Raft's servers never became the map's nodes")
	return nil
}

func otherThan(voters []*voter, v *voter) *voter {
	return voters[(slices.Index(voters, v)+1)%len(voters)]
}

func TestLostAnswerIsNoRefusal(t *testing.T) {
	voters := startVoters(t, 2)
	leader := reconcile(t, voters, voters[0].Map())
	leader.losesAnswer.Store(true)
	otherThan(voters, leader).propose(t, topology.Change{Remove: "1"})
}

func TestLeaderWhoseDiskHangsIsReplaced(t *testing.T) {
	voters := startVoters(t, 3)
	leader := reconcile(t, voters, voters[0].Map())
	leader.disk.Lock()
	defer leader.disk.Unlock()
	otherThan(voters, leader).propose(t, topology.Change{Remove: "1"})
}

func TestLastVoterLeavesOnceAnotherVotes(t *testing.T) {
	voters := startVoters(t, 2)
	if got := reconcile(t, voters, &topology.Map{Nodes: voters[0].Map().Nodes[1:]}).Voters(); !slices.Equal(got, []string{"1"}) {
		t.Errorf("the voters are %v", got)
	}
}
