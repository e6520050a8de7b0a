//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/brinkcache/brink/edge/cluster/operate"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/test/peer"
)

const clusterToken = "bench-token"

// A testCluster is nodes of Brink or Valkey. The first has the servers' core, and the rest share the load's.
type testCluster struct {
	nodes    []subject
	operator *operate.Operator // of Brink's
}

// startCluster starts groups of a primary and some replicas. The first primary has all slots.
func (st *storage) startCluster(name string, groups, replicas int, settings ...string) (*testCluster, error) {
	c := &testCluster{operator: &operate.Operator{Client: mesh.NewClient("", func() string { return clusterToken }, nil)}}
	var peerPorts []string
	for i := range groups * (1 + replicas) {
		dir, err := os.MkdirTemp(st.root, name)
		port, portErr := peer.FreePort()
		if err := errors.Join(err, portErr); err != nil {
			return nil, err
		}
		peerPorts = append(peerPorts, strconv.Itoa(port))
		command := append(peer.Command(name), "--cluster-enabled", "yes", "--cluster-port", peerPorts[i], "--dir", dir,
			"--masterauth", clusterToken, "--repl-diskless-sync-delay", "0")
		if name == "brink" {
			command = []string{st.brink, "serve", "--cluster", "yes", "--http-port", peerPorts[i], "--cluster-dir", dir}
			c.operator.URLs = append(c.operator.URLs, "ws://127.0.0.1:"+peerPorts[i])
			if slices.Contains(settings, "--appendfsync") {
				command = append(command, "--dir", dir)
			}
		}
		node, err := st.startGuarded(map[bool]string{true: serverCore, false: loadCore}[i == 0], append(command, settings...))
		if err != nil {
			return nil, err
		}
		c.nodes = append(c.nodes, node)
	}
	if name == "brink" {
		return c, c.createBrink(replicas)
	}
	return c, c.createValkey(peerPorts, replicas)
}

// startGuarded starts a server that wants the cluster's token.
func (st *storage) startGuarded(core string, command []string) (subject, error) {
	process, err := peer.Start(slices.Concat([]string{"taskset", "-c", core}, command, []string{"--requirepass", clusterToken})...)
	if err != nil {
		return subject{}, err
	}
	s := &server{port: process.Port, pid: process.PID(), token: clusterToken, Stop: process.Stop}
	st.ends = append(st.ends, s.Stop)
	c, err := s.dial()
	return subject{s, c}, err
}

func (c *testCluster) createBrink(replicas int) error {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	m, err := c.operator.Create(ctx, replicas)
	for err == nil && len(m.Ranges) > 1 {
		m, err = c.operator.Move(ctx, topology.Move{Slots: m.Ranges[1].Slots, From: m.Ranges[1].Group, To: m.Ranges[0].Group})
	}
	return err
}

func (c *testCluster) createValkey(peerPorts []string, replicas int) error {
	first := c.nodes[0]
	first.do("cluster addslotsrange 0 16383")
	id := first.do("cluster myid")
	for _, node := range c.nodes[1:] {
		node.do(fmt.Sprint("cluster meet 127.0.0.1 ", first.port, " ", peerPorts[0]))
		node.await("cluster nodes", id)
		if first.await("cluster nodes", node.do("cluster myid")); replicas > 0 {
			node.do("cluster replicate " + id)
			node.await("info replication", "master_link_status:up")
		}
		if node.await("cluster info", "cluster_state:ok"); node.err != nil {
			return node.err
		}
	}
	first.await("cluster info", "cluster_state:ok")
	return first.err
}

// await repeats a command until its reply has some text.
func (c *client) await(line, text string) {
	for !strings.Contains(c.do(line), text) && c.err == nil {
		time.Sleep(10 * time.Millisecond)
	}
}
