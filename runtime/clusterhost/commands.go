package clusterhost

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
)

// errNoCluster is how clients find out that a server is in none.
const errNoCluster engine.Error = "ERR This instance has cluster support disabled"

// changeLimit is how long a command waits for the cluster to make a change.
const changeLimit = 5 * time.Second

// replaced are Redis's commands that change one node's idea of its cluster, by what does their work here.
var replaced = map[string]string{
	"addslots addslotsrange delslots delslotsrange flushslots setslot migrateslots": "`brink cluster create`, `move` and `rebalance` assign slots",
	"meet replicate":                        "`brink cluster create` and `add` bring in nodes",
	"forget reset":                          "`brink cluster remove` takes out a node",
	"bumpepoch set-config-epoch saveconfig": "Raft numbers and saves each change that `brink cluster` makes",
	"links count-failure-reports":           "`brink cluster status` shows who answers",
}

// clusterCommands are in every node's table, so that all nodes understand the same ACL rules.
func (h *Host) clusterCommands() engine.Family {
	const (
		asks     = engine.Local
		controls = engine.Local | engine.NoScript | engine.Admin
	)
	lockSpace := func(plan *engine.Plan, _ [][]byte) { plan.Space(plan.Current()) }
	rows := []engine.Spec{
		{Name: "asking", Arity: 1, Flags: asks | engine.Fast, Run: asking},
		{Name: "cluster|info", Arity: 2, Flags: asks, Run: h.clusterInfo},
		{Name: "cluster|myid", Arity: 2, Flags: asks, Run: h.myID},
		{Name: "cluster|myshardid", Arity: 2, Flags: asks, Run: h.myShardID},
		{Name: "cluster|nodes", Arity: 2, Flags: asks, Run: h.clusterNodes},
		{Name: "cluster|shards", Arity: 2, Flags: asks, Run: h.clusterShards},
		{Name: "cluster|slots", Arity: 2, Flags: asks, Run: h.clusterSlots},
		{Name: "cluster|replicas", Usage: "node-id", Arity: 3, Flags: controls, Run: h.clusterReplicas},
		{Name: "cluster|slaves", Usage: "node-id", Arity: 3, Flags: controls, Run: h.clusterReplicas},
		{Name: "cluster|countkeysinslot", Usage: "slot", Arity: 3, Flags: asks | engine.OwnLocks, Locks: lockSpace, Run: h.countKeysInSlot},
		{Name: "cluster|getkeysinslot", Usage: "slot count", Arity: 4, Flags: asks | engine.OwnLocks, Locks: lockSpace, Run: h.getKeysInSlot},
		{
			Name: "cluster|slot-stats", Usage: "SLOTSRANGE first last | ORDERBY key-count [LIMIT count] [ASC|DESC]", Arity: -4,
			Flags: asks | engine.NoScript | engine.NoMulti, Run: h.slotStats,
		},
		{Name: "cluster|failover", Arity: -2, Flags: controls | engine.NoMulti, Run: h.failover},
	}
	for _, names := range slices.Sorted(maps.Keys(replaced)) {
		for name := range strings.FieldsSeq(names) {
			refusal := engine.Errorf("ERR CLUSTER %s is not for a Brink cluster: %s", strings.ToUpper(name), replaced[names])
			rows = append(rows, engine.Spec{Name: "cluster|" + name, Arity: -2, Flags: controls, Run: refuse(refusal)})
		}
	}
	if !h.settings.Get().Cluster {
		for i := range rows {
			rows[i].Run = refuse(errNoCluster)
		}
	}
	return engine.Family{Name: "cluster", Commands: append(rows, engine.Spec{Name: "cluster|keyslot", Usage: "key", Arity: 3, Flags: asks, Run: keySlot})}
}

func refuse(reason error) engine.Handler {
	return func(*engine.Tx, [][]byte, engine.Reply) error { return reason }
}

// asking has nothing to do. A move's source answers until the target has all of the slot, and the target makes commands wait for the flip.
func asking(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Status("OK")
	return nil
}

// failover replies once the node has taken over.
func (h *Host) failover(tx *engine.Tx, args [][]byte, out engine.Reply) error {
	m, id := h.cluster.Map(), h.cluster.ID()
	switch g := m.GroupOf(id); {
	case len(args) == 3 && (arg.Is(args[2], "force") || arg.Is(args[2], "takeover")):
		return engine.Error("ERR an in-sync replica takes over from a silent primary by itself. For any other, which loses writes, use `brink cluster failover --force`")
	case len(args) > 2:
		return engine.ErrSyntax
	case g == nil || g.Primary().ID == id:
		return engine.Error("ERR You should send CLUSTER FAILOVER to a replica")
	}
	primary := m.Node(m.GroupOf(id).Primary().ID)
	return await(tx, out, func(ctx context.Context, out engine.Reply) error {
		if _, err := cluster.HandOver.Call(ctx, h.client, mesh.Peer{ID: primary.ID, URL: primary.URL}, id); err != nil {
			return engine.Errorf("ERR the primary did not hand over: %v", err)
		}
		out.Status("OK")
		return nil
	})
}

// await ends a handler whose work waits for other nodes. The work runs outside the transaction, for at most changeLimit.
func await(tx *engine.Tx, out engine.Reply, work func(ctx context.Context, out engine.Reply) error) error {
	var (
		reply   engine.Tape
		working sync.WaitGroup
	)
	return tx.Block(engine.Wait{
		Until: func(done func()) func() {
			ctx, cancel := context.WithTimeout(context.Background(), changeLimit)
			working.Go(func() {
				if err := work(ctx, &reply); err != nil {
					reply.Error(engine.Message(err))
				}
				done()
			})
			return func() {
				cancel()
				working.Wait()
			}
		},
		Otherwise: func(out engine.Reply) {
			working.Wait()
			reply.Play(out)
		},
	}, out)
}

func texts(out engine.Reply, values ...string) {
	for _, value := range values {
		out.BulkString(value)
	}
}
