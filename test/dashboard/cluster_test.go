//go:build interop

package dashboard_test

import (
	"testing"

	"github.com/brinkcache/brink/test/clustertest"
	"github.com/brinkcache/brink/test/peer"
)

func TestNodesShowsACluster(t *testing.T) {
	c := clustertest.Start(t, clustertest.Options{Groups: 2, Replicas: 1})
	first, second, replica := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	do(t, second.Node, "SET", "a", "in the second shard")
	do(t, first.Node, "SET", "b", "in the first")
	tab := open(t, first.Node, first.Token())
	visit(tab, "2", "Nodes")
	tab.See(
		"This node primary", "Cluster 16,384 of 16,384 slots served ok",
		"0–8191 "+first.Addr()+" this node primary online – "+replica.Addr()+" replica online 0 8192–16383 "+second.Addr()+" primary online – "+c.Nodes[3].Addr()+" replica online see its primary",
		"Replicas Address State Offset behind Lag "+replica.Addr()+" online",
	)
	atReplica := open(t, replica.Node, replica.Token())
	visit(atReplica, "2", "Nodes")
	atReplica.See("This node replica", "Primary link up Address "+first.Addr())

	gone, successor := second.Addr(), c.Nodes[3].Addr()
	second.Stop()
	tab.See("8192–16383 " + successor + " primary online")
	tab.Await(`[...document.querySelectorAll("tr")].some((row) => row.innerText.includes("` + gone + `") && !row.innerText.includes("online"))`)

	visit(tab, "3", "Keys")
	tab.Click("a")
	tab.See("in the second shard")
}

// troubledCluster gives the view Redis's replies for states that are slow to bring about.
const troubledCluster = `(async () => {
	const { nodesView } = await import("/ui/dashboard/page/views/nodes.js");
	const { Info } = await import("/ui/dashboard/page/figures.js");
	const member = (id, port, role, offset, health) =>
		new Map(Object.entries({ id, port, ip: "10.0.0.1", endpoint: "10.0.0.1", role, "replication-offset": offset, health }));
	const shard = (slots, ...nodes) => new Map(Object.entries({ slots, nodes }));
	const replies = {
		SHARDS: [
			shard([8000, 15999, 16001, 16001], member("c", 7003, "master", 5, "fail"), member("d", 7004, "replica", 5, "online")),
			shard([0, 7999], member("b", 7002, "replica", 700, "loading"), member("a", 7001, "master", 2000, "online")),
		],
		NODES: "a 10.0.0.1:7001@17001 myself,master - 0 0 1 connected 0-7999\nb 10.0.0.1:7002@17002 slave a 0 1 1 connected\n" +
			"c 10.0.0.1:7003@17003 master,fail - 1 1 2 disconnected 8000-15999 16001\nd 10.0.0.1:7004@17004 slave,fail? c 1 1 2 connected\n",
		INFO: "cluster_state:fail\r\ncluster_slots_ok:8000\r\n",
	};
	const views = [
		"role:master\r\ncluster_enabled:1\r\nslave0:ip=10.0.0.1,port=7002,state=online,offset=700,lag=3\r\nmaster_repl_offset:2000\r\n",
		"role:slave\r\nmaster_host:10.0.0.1\r\nmaster_port:7001\r\nmaster_link_status:down\r\nslave_repl_offset:700\r\n",
	].map((text) => nodesView({ info: new Info(text), poll: async (_, name) => replies[name] }));
	await Promise.all(views.map((view) => view.refresh()));
	document.querySelector("main").replaceChildren(...views.map((view) => view.element));
})()`

func TestNodesShowsATroubledCluster(t *testing.T) {
	node := peer.Embed(t, nil)
	tab := open(t, node, node.Token())
	tab.See("Throughput")
	tab.Eval(troubledCluster)
	tab.See(
		"This node primary", "Cluster 8,000 of 16,384 slots served fail",
		"0–7999 10.0.0.1:7001 this node primary online – 10.0.0.1:7002 replica out of sync 1,300 8000–15999, 16001 10.0.0.1:7003 primary fail – 10.0.0.1:7004 replica suspect 0",
		"10.0.0.1:7002 online 1,300 3 s", "This node replica", "Primary link down Address 10.0.0.1:7001",
	)
}
