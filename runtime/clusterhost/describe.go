package clusterhost

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/admin"
)

// shownMap returns the node's map. Until it has one, it shows itself alone and with no slots, as a new Redis node does.
func (h *Host) shownMap() *topology.Map {
	if m := h.cluster.Map(); m != nil {
		return m
	}
	id := h.cluster.ID()
	return &topology.Map{
		Nodes:  []topology.Node{{ID: id, URL: h.url, Addr: h.addr, Group: id}},
		Groups: []topology.Group{{ID: id, InSync: []topology.Member{{ID: id}}}},
	}
}

func (h *Host) myID(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.BulkString(h.cluster.ID())
	return nil
}

func (h *Host) myShardID(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	g := h.shownMap().GroupOf(h.cluster.ID())
	if g == nil {
		return engine.Error("ERR this node is not in the cluster's map")
	}
	out.BulkString(g.ID)
	return nil
}

// health is a node's, in the words of CLUSTER SHARDS.
func health(g *topology.Group, n topology.Node) string {
	return either(n.Down, "fail", either(g.Member(n.ID) == nil, "loading", "online"))
}

// clusterSlots leaves out the replicas that clients should not read from.
func (h *Host) clusterSlots(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	m := h.shownMap()
	out.Array(len(m.Ranges))
	for _, r := range m.Ranges {
		g := m.Group(r.Group)
		nodes := slices.DeleteFunc(m.NodesOf(g), func(n topology.Node) bool { return n.ID != g.Primary().ID && health(g, n) != "online" })
		out.Array(2 + len(nodes))
		out.Int(int64(r.First))
		out.Int(int64(r.End) - 1)
		for _, n := range nodes {
			host, port := splitAddress(n.Addr)
			out.Array(4)
			out.BulkString(host)
			out.Int(int64(port))
			out.BulkString(n.ID)
			out.Map(0)
		}
	}
	return nil
}

// clusterShards knows the offsets of this node and of its own replicas.
func (h *Host) clusterShards(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	m, offsets := h.shownMap(), map[string]uint64{}
	for _, r := range h.replicas.Replicas() {
		offsets[r.ID] = r.Offset
	}
	_, offsets[h.cluster.ID()] = h.replicas.Position()
	portName := either(h.settings.Get().CertFile != "", "tls-port", "port")
	out.Array(len(m.Groups))
	for _, g := range m.Groups {
		owned, nodes := m.SlotsOf(g.ID), m.NodesOf(&g)
		out.Map(3)
		out.BulkString("slots")
		out.Array(2 * len(owned))
		for _, slots := range owned {
			out.Int(int64(slots.First))
			out.Int(int64(slots.End) - 1)
		}
		out.BulkString("nodes")
		out.Array(len(nodes))
		for i, n := range nodes {
			host, port := splitAddress(n.Addr)
			out.Map(7)
			texts(out, "id", n.ID, portName)
			out.Int(int64(port))
			texts(out, "ip", host, "endpoint", host, "role", either(i == 0, "master", "replica"), "replication-offset")
			out.Int(int64(offsets[n.ID]))
			texts(out, "health", health(&g, n))
		}
		texts(out, "id", g.ID)
	}
	return nil
}

// appendNode writes a line of CLUSTER NODES, without its end. The HTTP port stands for Redis's bus port, and the term for its epoch.
func (h *Host) appendNode(line []byte, m *topology.Map, n topology.Node) []byte {
	g, bus := m.Group(n.Group), 0
	if u, err := url.Parse(n.URL); err == nil {
		bus, _ = strconv.Atoi(u.Port())
	}
	host, port := splitAddress(n.Addr)
	primary := g.Primary().ID == n.ID
	flags := either(n.ID == h.cluster.ID(), "myself,", "") + either(primary, "master", "slave") + either(n.Down, ",fail", "")
	line = fmt.Appendf(line, "%s %s:%d@%d %s %s 0 0 %d %s",
		n.ID, host, port, bus, flags, either(primary, "-", g.Primary().ID), g.Term, either(n.Down, "disconnected", "connected"))
	if primary {
		for _, slots := range m.SlotsOf(g.ID) {
			line = fmt.Append(line, " ", slots)
		}
	}
	return line
}

func (h *Host) clusterNodes(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	var text []byte
	m := h.shownMap()
	for _, n := range m.Nodes {
		text = append(h.appendNode(text, m, n), '\n')
	}
	out.Verbatim("txt", text)
	return nil
}

func (h *Host) clusterReplicas(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	m, id := h.shownMap(), string(args[2])
	g := m.GroupOf(id)
	if g == nil {
		return engine.Errorf("ERR Unknown node %.128s", id)
	} else if g.Primary().ID != id {
		return engine.Error("ERR The specified node is not a master")
	}
	replicas := m.NodesOf(g)[1:]
	out.Array(len(replicas))
	for _, n := range replicas {
		out.Bulk(h.appendNode(nil, m, n))
	}
	return nil
}

func (h *Host) clusterInfo(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	var text []byte
	h.describeCluster(func(name string, value any) { text = fmt.Appendf(text, "%s:%v\r\n", name, value) })
	out.Verbatim("txt", text)
	return nil
}

func (h *Host) reportCluster(r *admin.Report) {
	if r.Add("cluster_enabled", engine.OneIf(h.cluster != nil)); h.cluster != nil {
		h.describeCluster(r.Add)
	}
}

// describeCluster says ok while any slot is served, as Redis does without cluster-require-full-coverage: clients refuse a cluster that says fail.
func (h *Host) describeCluster(add func(name string, value any)) {
	m, status := h.shownMap(), h.cluster.Status()
	var assigned, failed, size, down, behind int
	for _, n := range m.Nodes {
		down += int(engine.OneIf(n.Down))
		behind += int(engine.OneIf(m.Group(n.Group).Member(n.ID) == nil))
	}
	owned := map[string]int{}
	for _, r := range m.Ranges {
		size += int(engine.OneIf(owned[r.Group] == 0))
		assigned, owned[r.Group] = assigned+r.Len(), owned[r.Group]+r.Len()
		if m.Node(m.Group(r.Group).Primary().ID).Down {
			failed += r.Len()
		}
	}
	own := m.GroupOf(status.ID)
	add("cluster_state", either(own != nil && failed < assigned, "ok", "fail"))
	add("cluster_slots_assigned", assigned)
	add("cluster_slots_ok", assigned-failed)
	add("cluster_slots_pfail", 0)
	add("cluster_slots_fail", failed)
	add("cluster_nodes_fail", down)
	add("cluster_known_nodes", len(m.Nodes))
	add("cluster_size", size)
	add("cluster_current_epoch", int64(m.Version))
	if own == nil {
		own = new(topology.Group)
	}
	add("cluster_my_epoch", int64(own.Term))
	add("cluster_my_slots", owned[own.ID])
	add("cluster_serving", engine.OneIf(status.Serving))
	add("cluster_replicas_out_of_sync", behind)
	add("cluster_moves", len(m.Moves))
	add("cluster_has_leader", engine.OneIf(status.Leader != ""))
	add("cluster_leader", status.Leader)
}
