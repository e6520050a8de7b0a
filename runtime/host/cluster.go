package host

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"sync"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/runtime/clusterhost"
)

func (n *Node) buildCluster() error {
	n.owners = clusterhost.Register(clusterhost.Config{
		Engine: n.engine, Hub: n.hub, Admin: n.admin, Store: n.store, Annex: n.annex(), TLS: n.upstreamTLS, Log: n.log,
		Shelves: []engine.Shelf{n.scripts, n.hub.Access.Users},
	})
	return nil
}

func (n *Node) openCluster() error {
	s := n.settings.Get()
	address, addr := cmp.Or(s.Advertise, n.scheme("ws")+n.HTTPAddr()), n.Addr()
	if advertised, err := url.Parse(s.Advertise); err == nil && s.Advertise != "" {
		addr = net.JoinHostPort(advertised.Hostname(), strconv.Itoa(s.Port))
	}
	n.closeOwners = sync.OnceFunc(n.owners.Close)
	n.onClose(n.closeOwners)
	return n.owners.Open(address, cmp.Or(s.AdvertiseRESP, addr))
}

// startCluster follows startLinks, whose listeners must hear all of it and nothing once they are closed.
func (n *Node) startCluster() error {
	n.onClose(n.closeOwners)
	return n.owners.Start()
}

// Cluster returns the node's part in its cluster, or nil without the setting.
func (n *Node) Cluster() *cluster.Node { return n.owners.Cluster() }

// Retire has a cluster's primary make way for an in-sync replica, if it has one. Call it before Close, so that no command waits for a failover.
func (n *Node) Retire() { n.owners.Retire() }
