package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
)

const (
	// surveyInterval is how often Raft's leader asks every node how it is, and surveyLimit how long it waits for them.
	surveyInterval = 250 * time.Millisecond
	surveyLimit    = 500 * time.Millisecond
	// downAfter is longer than a failover takes.
	downAfter = 3 * time.Second
)

// supervise does, while the node leads Raft, what no group can do for itself.
func (n *Node) supervise() {
	raft, heardAt := n.raft.Load(), map[string]time.Time{}
	ticker := time.NewTicker(surveyInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-n.ctx.Done():
			return
		}
		m := raft.Map()
		if m == nil || raft.Leader() != n.ID() {
			clear(heardAt)
			continue
		}
		heard := n.survey(n.ctx, m)
		for _, change := range repairs(m, heard, heardAt, time.Now()) {
			n.repair(change)
		}
		_ = n.reconcile(n.ctx, raft.Map(), heard)
	}
}

// survey returns, by the ID of each node of a map, the status of whichever is at its address.
func (n *Node) survey(ctx context.Context, m *topology.Map) map[string]topology.Status {
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	return n.ask(ctx, m.Nodes)
}

func (n *Node) ask(ctx context.Context, nodes []topology.Node) map[string]topology.Status {
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
		heard  = map[string]topology.Status{}
	)
	for _, node := range nodes {
		asking.Go(func() {
			status, err := n.Status(), error(nil)
			if node.ID != n.ID() {
				status, err = AskStatus.Call(ctx, n.config.Client, mesh.Peer{URL: node.URL}, struct{}{})
			}
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				heard[node.ID] = status
			}
		})
	}
	asking.Wait()
	return heard
}

// repairs returns the changes that a survey calls for. It takes out of heard those who are not the node that was asked.
func repairs(m *topology.Map, heard map[string]topology.Status, heardAt map[string]time.Time, now time.Time) (changes []topology.Change) {
	for _, node := range m.Nodes {
		status, answers := heard[node.ID]
		if answers && status.ID != node.ID {
			if mayReplace(m, node, status) {
				heir := topology.Node{ID: status.ID, URL: status.URL, Addr: status.Addr}
				changes = append(changes, topology.Change{Add: &topology.Addition{Node: heir, Replaces: node.ID}})
			}
			answers = false
			delete(heard, node.ID)
		}
		if _, known := heardAt[node.ID]; answers || !known {
			heardAt[node.ID] = now
		}
		if down := !answers && (node.Down || now.Sub(heardAt[node.ID]) > downAfter); down != node.Down {
			// Without addresses: the node may be announcing new ones just now.
			changes = append(changes, topology.Change{Describe: &topology.Node{ID: node.ID, Down: down}})
		}
	}
	for i := range m.Groups {
		if change, needed := m.Revive(&m.Groups[i], heard); needed {
			changes = append(changes, change)
		}
	}
	return changes
}

// mayReplace reports whether a stranger at a node's address is that node after a loss of its directories:
// it is empty, or it has the node's data, and that is in sync. Other data is never wiped.
func mayReplace(m *topology.Map, node topology.Node, stranger topology.Status) bool {
	if stranger.URL != node.URL || m.Node(stranger.ID) != nil {
		return false
	}
	member := m.Group(node.Group).Member(node.ID)
	return stranger.Cluster == "" && stranger.Keys == 0 ||
		stranger.Cluster == m.Cluster && (stranger.Keys == 0 || member != nil && member.Origin == stranger.Origin)
}

func (n *Node) repair(change topology.Change) {
	ctx, cancel := context.WithTimeout(n.ctx, proposalLimit)
	defer cancel()
	if add := change.Add; add != nil {
		if _, err := Enlist.Call(ctx, n.config.Client, peerOf(&add.Node), *n.cluster.Load()); err != nil {
			return
		}
		n.config.Log.Warn("a node has come back with another identity, and takes its old place", "url", add.Node.URL)
	}
	_, _ = n.Propose(ctx, change) // The next survey shows whether it is still needed.
}

// reconcile makes Raft's servers the nodes of the map.
func (n *Node) reconcile(ctx context.Context, m *topology.Map, heard map[string]topology.Status) error {
	for {
		more, err := n.raft.Load().Reconcile(ctx, m, func(id string) bool { return heard[id].ID == id })
		if !more || err != nil {
			return err
		}
	}
}
