package clustertest

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
)

// Retries are enough for any stall, and too few for a command that mostly fails.
const Retries = 4

var passing = regexp.MustCompile(`could not be changed|not the leader|leadership|leads Raft|deadline exceeded|no answer within|timeout|in another move|catch up|cancelled`)

// Passing reports whether a failure is one that a stall of the machine causes in a sound cluster.
// That can cancel a move with any error of a socket.
func Passing(err error) bool {
	return err != nil && passing.MatchString(err.Error()) && !strings.Contains(err.Error(), "no room") && !strings.Contains(err.Error(), "flushed")
}

// persist runs a command again after such a failure, as an operator would.
func (c *Cluster) persist(ctx context.Context, command func(context.Context) error) error {
	for spare := Retries; ; spare-- {
		err := command(ctx)
		if spare == 0 || ctx.Err() != nil || !Passing(err) {
			return err
		}
		c.t.Log(err)
		time.Sleep(time.Second)
	}
}

// Create is the Operator's, and outlasts a stall.
func (c *Cluster) Create(ctx context.Context, replicas int) (m *topology.Map, err error) {
	err = c.persist(ctx, func(ctx context.Context) error { m, err = c.Operator.Create(ctx, replicas); return err })
	return m, err
}

// Add is the Operator's, and outlasts a stall.
func (c *Cluster) Add(ctx context.Context, url, replicaOf string) error {
	return c.persist(ctx, func(ctx context.Context) error { return c.Operator.Add(ctx, url, replicaOf) })
}

// Remove is the Operator's, and outlasts a stall.
func (c *Cluster) Remove(ctx context.Context, name string) error {
	return c.persist(ctx, func(ctx context.Context) error { return c.Operator.Remove(ctx, name) })
}

// Move is the Operator's, and outlasts a stall.
func (c *Cluster) Move(ctx context.Context, move topology.Move) (m *topology.Map, err error) {
	err = c.persist(ctx, func(ctx context.Context) error {
		if m, err = c.Propose(ctx, topology.Change{}); err == nil && m.Owner(move.First).ID != move.To { // An earlier try may have gone on.
			m, err = c.Operator.Move(ctx, move)
		}
		return err
	})
	return m, err
}

// MoveTo gives slots of one group to the group of a node.
func (c *Cluster) MoveTo(slots topology.Slots, to *Node) {
	c.t.Helper()
	m := c.Map()
	_, err := c.Move(c.Context(), topology.Move{Slots: slots, From: m.Owner(slots.First).ID, To: m.Node(to.Cluster().ID()).Group})
	c.check(err)
}

// HandOver makes a replica the primary of its group, whatever refusals come first.
func (c *Cluster) HandOver(to *Node) {
	c.t.Helper()
	for ctx, id := c.Context(), to.Cluster().ID(); ; time.Sleep(100 * time.Millisecond) {
		c.check(ctx.Err())
		m := c.Map()
		_, err := cluster.HandOver.Call(ctx, c.Client, mesh.Peer{URL: m.Node(m.GroupOf(id).Primary().ID).URL}, id)
		if err == nil {
			return
		}
		c.t.Log(err)
	}
}
